#pragma once

#include <memory>

#include "catalog/lake.h"

// A new catalog in the place of one that is lost.

namespace fluvial::catalog {

/// As Catalog::Restore.
std::vector<std::string> RestoreCatalog(const std::shared_ptr<Lake>& lake,
                                        const std::string& backup);

/// Where a table that no catalog has watched over does not fit the others.
std::vector<Problem> ProblemsOfTakenOver(const std::shared_ptr<Lake>& lake, const Name& name,
                                         const Control& control);

}  // namespace fluvial::catalog

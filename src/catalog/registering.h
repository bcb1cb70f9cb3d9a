#pragma once

#include <memory>

#include "catalog/lake.h"

// Bringing tables that exist into a catalog, and taking tables out of it.

namespace fluvial::catalog {

/// Enters the table at a location, or brings back the one that was dropped there. Returns false if
/// it has this name already, and then brings what the catalog knows of it up to date.
bool RegisterTable(const std::shared_ptr<Lake>& lake, const Name& name, const std::string& location,
                   bool takes_over, const Control& control);

/// As Catalog::Register.
RegisterResult RegisterFolder(const std::shared_ptr<Lake>& lake, const std::string& folder,
                              const RegisterOptions& options);

/// Forgets the names, all at once. If it purges, it then deletes the tables' files.
void DropTables(const std::shared_ptr<Lake>& lake, const Drop& drop, const Control& control);

}  // namespace fluvial::catalog

#pragma once

#include <memory>

#include "catalog/lake.h"

// Bringing tables that exist into a catalog, and taking tables out of it.

namespace fluvial::catalog {

/// As Service::Register. If it has this name already, it is refreshed.
bool RegisterTable(const std::shared_ptr<Lake>& lake, const Name& name, const std::string& location,
                   bool takes_over, const Control& control);

/// As Catalog::Register.
RegisterResult RegisterFolder(const std::shared_ptr<Lake>& lake, const std::string& folder,
                              const RegisterOptions& options);

/// As Service::DropAll.
void DropTables(const std::shared_ptr<Lake>& lake, const Drop& drop, const Control& control);

}  // namespace fluvial::catalog

#pragma once

#include <optional>
#include <string_view>

#include "base/arrow.h"
#include "catalog/registry/registry.h"

namespace fluvial::catalog {

std::vector<std::string> InformationTableNames();

/// The rows of a table of information_schema, from the registry alone. Throws kTableNotFound.
BatchPtr ReadInformation(Registry& registry, std::string_view table, std::optional<LakeVersion> at);

}  // namespace fluvial::catalog

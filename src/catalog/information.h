#pragma once

#include <optional>
#include <string_view>

#include "base/arrow.h"
#include "catalog/registry/directory.h"

namespace fluvial::catalog {

std::vector<std::string> InformationTableNames();

/// The rows of a table of information_schema, from the directory alone. Throws kTableNotFound.
BatchPtr ReadInformation(Directory& directory, std::string_view table,
                         std::optional<LakeVersion> at);

// Of its tables `columns` and `table_constraints`, from rows of Report::kDefinitions.
std::vector<Json> ColumnRows(const std::vector<Json>& definitions);
std::vector<Json> ConstraintRows(const std::vector<Json>& definitions);

}  // namespace fluvial::catalog

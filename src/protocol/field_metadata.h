#pragma once

#include <memory>
#include <string_view>

#include "base/arrow.h"
#include "protocol/schema.h"

// Fields that a user gives or takes with all their metadata.

namespace fluvial {

/// What Spark reads where a file lacks the column.
inline constexpr const char* kOldRowsDefaultKey = "EXISTS_DEFAULT";
inline constexpr const char* kCollationsKey = "__COLLATIONS";

/// Whether this key of a field's metadata changes how some engine reads or writes the field.
bool IsRuleOfField(std::string_view key);

/// As FromArrowField, with the metadata of each struct field as texts. Left out is what describes
/// only the way that the rows came, or the table that they came from.
Field FromArrowFieldWithMetadata(const arrow::Field& field);
Schema FromArrowSchemaWithMetadata(const arrow::Schema& schema);

/// As ToArrowField, with all metadata. `large` chooses the types with 64-bit offsets.
std::shared_ptr<arrow::Field> ToArrowFieldWithMetadata(const Field& field, bool large);

/// Read the protocol's JSON. They throw kInvalidSchema or kLimitExceeded.
Field ParseGivenField(std::string_view json);
/// Checks the names, and leaves out what was true only of another table's files and rows.
Schema ParseGivenSchema(std::string_view json);

}  // namespace fluvial

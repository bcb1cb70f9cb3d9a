#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/actions.h"
#include "protocol/value.h"

namespace fluvial {

/// Empty text is null. Throws kCorruptLog for text that is no value of the column's type.
Value ParsePartitionValue(std::optional<std::string_view> text, const Field& column);

/// Absent for null and for an empty string, which the protocol cannot tell from null.
/// Throws kConstraintViolated if the column is NOT NULL then.
std::optional<std::string> FormatPartitionValue(const Value& value, const Field& column);

/// Hive's folders for a partition, as in "year=2024/city=S%2FF/". Not escaped for the log.
std::string PartitionFolder(const NullableStringMap& partition_values);

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/arrow.h"
#include "base/numbers.h"
#include "protocol/schema.h"

namespace fluvial {

/// One value of a type without children, as partition values and statistics need them. The type
/// is known from elsewhere. Booleans, integers, dates and timestamps are int64; floats are double;
/// decimals are unscaled; binary is a string. The first alternative is null.
using Value = std::variant<std::monostate, std::int64_t, double, Int128, std::string>;

inline bool IsNull(const Value& value) { return value.index() == 0; }

/// Reads the text of a partition value or a statistic. Absent if it is no value of the type.
std::optional<Value> ParseValue(std::string_view text, const Type& type);

/// The text of a value that is not null, as the protocol writes partition values.
std::string FormatValue(const Value& value, const Type& type);

/// Whether a date or timestamp is in the years 1 to 9999, beyond which not every engine reads it.
bool IsPortableTime(std::int64_t value, TypeKind kind);

/// A timestamp from the log's milliseconds. Null if it is out of range.
Value MicrosOfMillis(std::int64_t millis);

/// `array` has the type ToArrowType(type).
Value ValueAt(const arrow::Array& array, std::int64_t row, const Type& type);

ArrayPtr ArrayOfValues(std::span<const Value> values, const Type& type);

}  // namespace fluvial

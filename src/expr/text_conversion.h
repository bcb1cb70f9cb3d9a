#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "expr/values.h"

// Values to and from strings, as CAST converts them. A result is absent if the text is malformed
// or out of range. White space and control characters at either end are ignored.

namespace fluvial::expr {

std::optional<std::int64_t> TextToBoolean(std::string_view text);
std::optional<std::int64_t> TextToInteger(std::string_view text, TypeKind kind);
std::optional<double> TextToFloating(std::string_view text, TypeKind kind);
std::optional<Int128> TextToDecimal(std::string_view text, const Type& type);
std::optional<std::int64_t> TextToDate(std::string_view text);
std::optional<DateTime> TextToDateTime(std::string_view text);
std::optional<std::int64_t> TextToTimestamp(std::string_view text, TypeKind kind);

/// For text that the functions above do not read as `type`: whether Spark might.
bool OnlySparkMayRead(std::string_view text, const Type& type);

/// `value` is not null.
std::string ValueToText(const Type& type, const Constant& value);

/// For messages: a quoted string that converts to this primitive type.
std::string_view ExampleText(const Type& type);

}  // namespace fluvial::expr

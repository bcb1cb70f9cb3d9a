#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The spellings that exports give to values.

namespace fluvial::formats {

void AppendInteger(std::int64_t value, std::string& out);

/// The shortest digits that read back, always with a point or an exponent; or NaN or [-]Infinity.
void AppendFloat(double value, std::string& out);
void AppendFloat(float value, std::string& out);

/// As AppendFloat, but the values that JSON lacks become strings.
void AppendJsonFloat(double value, std::string& out);
void AppendJsonFloat(float value, std::string& out);

/// ISO 8601, ending in Z if `zoned`.
void AppendTimestamp(std::int64_t micros, bool zoned, char separator, std::string& out);

void AppendBase64(std::string_view bytes, std::string& out);
void AppendHex(std::string_view bytes, std::string& out);

/// Absent unless `text` is padded base64.
std::optional<std::string> ParseBase64(std::string_view text);

}  // namespace fluvial::formats

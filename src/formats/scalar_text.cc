#include "formats/scalar_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include <arrow/result.h>
#include <arrow/util/base64.h>

#include "base/calendar.h"

namespace fluvial::formats {
namespace {

template <typename Float>
void AppendShortest(Float value, bool as_json, std::string& out) {
  if (!std::isfinite(value)) {
    const std::string_view quote = as_json ? "\"" : "";
    const std::string_view infinity = value < 0 ? "-Infinity" : "Infinity";
    out.append(quote).append(std::isnan(value) ? "NaN" : infinity).append(quote);
    return;
  }
  const double magnitude = std::abs(value);
  const bool plain = magnitude == 0 || (magnitude >= 1e-5 && magnitude < 1e15);
  std::array<char, 48> buffer{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view digits(buffer.data(),
                                std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  out += digits;
  if (plain && !digits.contains('.')) out += ".0";
}

}  // namespace

void AppendInteger(std::int64_t value, std::string& out) {
  std::array<char, 20> buffer{};
  out.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
}

void AppendFloat(double value, std::string& out) { AppendShortest(value, false, out); }
void AppendFloat(float value, std::string& out) { AppendShortest(value, false, out); }
void AppendJsonFloat(double value, std::string& out) { AppendShortest(value, true, out); }
void AppendJsonFloat(float value, std::string& out) { AppendShortest(value, true, out); }

void AppendTimestamp(std::int64_t micros, bool zoned, char separator, std::string& out) {
  // Whole groups of three digits, which every reader of ISO 8601 takes.
  const int millis_digits = micros % kMicrosPerSecond == 0 ? 0 : 3;
  out += FormatDateTime(micros, separator, micros % kMicrosPerMilli == 0 ? millis_digits : 6);
  if (zoned) out += 'Z';
}

void AppendBase64(std::string_view bytes, std::string& out) {
  out += arrow::util::base64_encode(bytes);
}

void AppendHex(std::string_view bytes, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    out += kDigits[(byte >> 4) & 0xF];
    out += kDigits[byte & 0xF];
  }
}

std::optional<std::string> ParseBase64(std::string_view text) {
  arrow::Result<std::string> bytes = arrow::util::base64_decode(text);
  // Only the spelling that we would write counts, so that other text is not taken for bytes.
  if (!bytes.ok() || arrow::util::base64_encode(*bytes) != text) return std::nullopt;
  return std::move(bytes).ValueUnsafe();
}

}  // namespace fluvial::formats

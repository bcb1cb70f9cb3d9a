#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fluvial {

/// Lower case by Unicode's simple mapping: the form in which column names are compared.
std::string FoldCase(std::string_view text);

bool EqualsIgnoringCase(std::string_view a, std::string_view b);

bool IsValidUtf8(std::string_view text);

/// Whether this byte is the second or a later one of a UTF-8 character.
inline bool IsUtf8Continuation(char byte) { return (byte & 0xC0) == 0x80; }

/// The first `characters` characters of valid UTF-8.
std::string_view Utf8Prefix(std::string_view text, std::size_t characters);

/// Without ASCII white space at either end.
std::string_view Trim(std::string_view text);

std::string Join(std::span<const std::string> parts, std::string_view separator = ", ");

/// Users' text for a message: in single quotes, shortened, control characters and bytes that are
/// not UTF-8 escaped.
std::string Quoted(std::string_view text);

/// Appends valid UTF-8 as a JSON string, with its quotes.
void AppendJsonString(std::string_view text, std::string& out);

/// The number that all of `text` spells, if it fits. No plus sign and no spaces.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace fluvial

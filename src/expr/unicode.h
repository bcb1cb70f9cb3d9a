#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// All text here is valid UTF-8.

namespace fluvial::expr {

/// Removes the first character of text that is not empty, and returns its code point.
std::int32_t TakeCharacter(std::string_view& text);

void AppendCharacter(std::int32_t code_point, std::string& out);

std::int64_t CountCharacters(std::string_view text);

/// By Unicode's full mapping, as in Java: the upper case of "ß" is "SS".
std::string ToUpperCase(std::string_view text);
std::string ToLowerCase(std::string_view text);

}  // namespace fluvial::expr

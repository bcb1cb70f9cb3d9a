#include "base/text.h"

#include <algorithm>
#include <array>
#include <format>

#include <utf8proc.h>

// Declared here because <simdjson.h> takes seconds to compile.
namespace simdjson {
bool validate_utf8(const char* buf, std::size_t len) noexcept;
}

namespace fluvial {
namespace {

constexpr std::size_t kMaxQuotedCharacters = 120;

struct Character {
  utf8proc_int32_t code_point;  // Negative for a byte that is not UTF-8.
  std::size_t bytes;
};

Character FirstCharacter(std::string_view text) {
  utf8proc_int32_t code_point = -1;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                      std::ssize(text), &code_point);
  return bytes > 0 ? Character{code_point, static_cast<std::size_t>(bytes)} : Character{-1, 1};
}

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }
char LowerAscii(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }

}  // namespace

std::string FoldCase(std::string_view text) {
  std::string folded;
  folded.reserve(text.size());
  while (!text.empty()) {
    const Character character = IsAscii(text[0]) ? Character{-1, 1} : FirstCharacter(text);
    if (character.code_point < 0) {
      folded += LowerAscii(text[0]);
    } else {
      std::array<utf8proc_uint8_t, 4> bytes{};
      const auto size = utf8proc_encode_char(utf8proc_tolower(character.code_point), bytes.data());
      folded.append(bytes.begin(), bytes.begin() + size);
    }
    text.remove_prefix(character.bytes);
  }
  return folded;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (!IsAscii(a[i]) || !IsAscii(b[i])) return FoldCase(a.substr(i)) == FoldCase(b.substr(i));
    if (LowerAscii(a[i]) != LowerAscii(b[i])) return false;
  }
  return a.size() == b.size();
}

bool IsValidUtf8(std::string_view text) {
  return text.empty() || simdjson::validate_utf8(text.data(), text.size());
}

std::string_view Utf8Prefix(std::string_view text, std::size_t characters) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!IsUtf8Continuation(text[i]) && characters-- == 0) return text.substr(0, i);
  }
  return text;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string Quoted(std::string_view text) {
  std::string quoted = "'";
  for (std::size_t shown = 0; !text.empty() && shown < kMaxQuotedCharacters; ++shown) {
    const auto [code_point, bytes] = FirstCharacter(text);
    const bool reorders_line = (code_point >= 0x2028 && code_point <= 0x202E) ||
                               (code_point >= 0x2066 && code_point <= 0x2069);
    if (code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0) || reorders_line) {
      for (const char byte : text.substr(0, bytes)) {
        quoted += std::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    } else {
      quoted += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return quoted + (text.empty() ? "'" : "...'");
}

void AppendJsonString(std::string_view text, std::string& out) {
  const auto needs_escape = [](char c) {
    return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\';
  };
  out += '"';
  while (true) {
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if(text, needs_escape) - text.begin());
    out += text.substr(0, plain);
    if (plain == text.size()) break;
    const char c = text[plain];
    if (const std::size_t known = std::string_view("\"\\\n\r\t").find(c);
        known != std::string_view::npos) {
      out += '\\';
      out += "\"\\nrt"[known];
    } else {
      out += std::format("\\u{:04x}", static_cast<int>(c));
    }
    text.remove_prefix(plain + 1);
  }
  out += '"';
}

}  // namespace fluvial

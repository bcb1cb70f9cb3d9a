#include "expr/unicode.h"

#include <algorithm>
#include <array>
#include <span>

#include <utf8proc.h>

#include "base/text.h"

namespace fluvial::expr {
namespace {

constexpr std::int32_t kFirstNonAscii = 0x80;
constexpr std::int32_t kCapitalIWithDot = 0x130;
constexpr std::int32_t kCapitalSigma = 0x3A3;

bool IsCased(std::int32_t code_point) {
  const auto category = utf8proc_category(code_point);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

/// Whether a word goes on across this character.
bool IsCaseIgnorable(std::int32_t code_point) {
  const auto category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
         category == UTF8PROC_CATEGORY_SK || code_point == '\'' || code_point == '.' ||
         code_point == ':' || code_point == U'’';
}

bool StartsWithCasedLetter(std::string_view text) {
  while (!text.empty()) {
    const std::int32_t code_point = TakeCharacter(text);
    if (!IsCaseIgnorable(code_point)) return IsCased(code_point);
  }
  return false;
}

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < kFirstNonAscii; });
}

std::string SwapAsciiCase(std::string_view text, char first, char last) {
  std::string swapped(text);
  for (char& c : swapped) {
    if (c >= first && c <= last) c ^= 'a' ^ 'A';
  }
  return swapped;
}

}  // namespace

std::int32_t TakeCharacter(std::string_view& text) {
  std::int32_t code_point = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                      std::ssize(text), &code_point);
  // Another writer's file may hold bytes that are not UTF-8.
  text.remove_prefix(bytes > 0 ? bytes : 1);
  return bytes > 0 ? code_point : 0xFFFD;
}

void AppendCharacter(std::int32_t code_point, std::string& out) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(code_point, bytes.data());
  out.append(reinterpret_cast<const char*>(bytes.data()), size);
}

std::int64_t CountCharacters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, IsUtf8Continuation);
}

std::string ToUpperCase(std::string_view text) {
  if (IsAscii(text)) return SwapAsciiCase(text, 'a', 'z');
  std::string upper;
  while (!text.empty()) {
    const std::int32_t code_point = TakeCharacter(text);
    // The letters that become several capitals are those that fold to several letters.
    std::array<std::int32_t, 4> folded{};
    const auto count = utf8proc_decompose_char(code_point, folded.data(), folded.size(),
                                               UTF8PROC_CASEFOLD, nullptr);
    if (count > 1 && utf8proc_category(code_point) != UTF8PROC_CATEGORY_LU) {
      for (const std::int32_t part : std::span(folded).first(count)) {
        AppendCharacter(utf8proc_toupper(part), upper);
      }
    } else {
      AppendCharacter(utf8proc_toupper(code_point), upper);
    }
  }
  return upper;
}

std::string ToLowerCase(std::string_view text) {
  if (IsAscii(text)) return SwapAsciiCase(text, 'A', 'Z');
  std::string lower;
  bool in_word = false;
  while (!text.empty()) {
    const std::int32_t code_point = TakeCharacter(text);
    if (code_point == kCapitalIWithDot) {
      lower += "i\u0307";
    } else if (code_point == kCapitalSigma && in_word && !StartsWithCasedLetter(text)) {
      lower += "ς";
    } else {
      AppendCharacter(utf8proc_tolower(code_point), lower);
    }
    if (!IsCaseIgnorable(code_point)) in_word = IsCased(code_point);
  }
  return lower;
}

}  // namespace fluvial::expr

#include "formats/write/display_text.h"

#include <algorithm>
#include <format>
#include <utility>

#include <utf8proc.h>

namespace fluvial::formats {
namespace {

constexpr utf8proc_int32_t kEmojiPresentation = 0xFE0F;

bool IsHarmful(utf8proc_int32_t code_point) {
  const bool control = code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0);
  const bool separates_or_reorders = (code_point >= 0x2028 && code_point <= 0x202E) ||
                                     (code_point >= 0x2066 && code_point <= 0x2069);
  return control || separates_or_reorders;
}

std::string Escape(utf8proc_int32_t code_point) {
  if (code_point == '\n') return "\\n";
  if (code_point == '\r') return "\\r";
  if (code_point == '\t') return "\\t";
  return code_point <= 0xFF ? std::format("\\x{:02x}", code_point)
                            : std::format("\\u{:04x}", code_point);
}

std::size_t WidthOf(utf8proc_int32_t code_point) {
  const bool is_half_of_flag = code_point >= 0x1F1E6 && code_point <= 0x1F1FF;
  if (code_point == kEmojiPresentation || is_half_of_flag) return 2;
  return utf8proc_charwidth(code_point);
}

}  // namespace

DisplayText ForDisplay(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return {std::string(text), text.size()};
  }
  DisplayText shown;
  // A grapheme, such as a family of joined emoji, is as wide as its widest part.
  std::size_t grapheme_width = 0;
  utf8proc_int32_t previous = ' ';
  utf8proc_int32_t break_state = 0;
  while (!text.empty()) {
    utf8proc_int32_t code_point = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                        std::ssize(text), &code_point);
    if (bytes <= 0) code_point = static_cast<unsigned char>(text[0]);
    if (utf8proc_grapheme_break_stateful(previous, code_point, &break_state)) {
      shown.width += std::exchange(grapheme_width, 0);
    }
    if (bytes <= 0 || IsHarmful(code_point)) {
      const std::string escape = Escape(code_point);
      shown.text += escape;
      shown.width += escape.size();
    } else {
      shown.text += text.substr(0, bytes);
      grapheme_width = std::max(grapheme_width, WidthOf(code_point));
    }
    previous = code_point;
    text.remove_prefix(bytes > 0 ? bytes : 1);
  }
  shown.width += grapheme_width;
  return shown;
}

}  // namespace fluvial::formats

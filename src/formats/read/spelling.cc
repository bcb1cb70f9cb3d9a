#include "formats/read/spelling.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace fluvial::formats {
namespace {

template <std::size_t Size>
bool IsOneOf(std::string_view text, const std::array<std::string_view, Size>& words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == text.size() && EqualsIgnoringCase(word, text);
  });
}

}  // namespace

Spelling SpellingOfOptions(const ReadFileOptions& options, DecimalMark mark,
                           bool may_detect_comma) {
  if (options.decimal_mark) {
    mark = options.decimal_mark == ',' ? DecimalMark::kComma : DecimalMark::kPoint;
  }
  return {mark, options.date_order, options.date_order.has_value(), may_detect_comma};
}

Spelling RunningSpelling::Learn(const SpellingEvidence& evidence, Spelling given) {
  if (!date_order && evidence.orders.size() == 1) date_order = *evidence.orders.begin();
  has_seen_comma |= evidence.marks.contains(DecimalMark::kComma);
  if (mark < DecimalMark::kPoint && evidence.marks == std::set{DecimalMark::kPoint}) {
    mark = DecimalMark::kPoint;
  } else if (mark == DecimalMark::kUnknown) {
    if (evidence.marks == std::set{DecimalMark::kComma} && given.may_detect_comma) {
      mark = DecimalMark::kComma;
    } else if (evidence.has_fractions && !has_seen_comma &&
               given.mark == DecimalMark::kProbablyPoint) {
      mark = DecimalMark::kProbablyPoint;
    }
  }
  given.mark = mark;
  given.date_order = date_order;
  return given;
}

bool IsNullMarker(std::string_view text) {
  static constexpr auto kMarkers = std::to_array<std::string_view>(
      {"NA", "N/A", "#N/A", "<NA>", "NULL", "(null)", "\\N", "NaT"});
  return text == "None" || IsOneOf(text, kMarkers);
}

std::optional<bool> ReadBoolean(std::string_view text) {
  if (text == "true" || text == "false") return text.size() == 4;
  if (IsOneOf(text, std::to_array<std::string_view>({"true", "false"}))) return text.size() == 4;
  return std::nullopt;
}

std::optional<bool> ReadAnyBoolean(std::string_view text) {
  if (const auto value = ReadBoolean(text)) return value;
  if (IsOneOf(text, std::to_array<std::string_view>({"1", "t", "y", "yes"}))) return true;
  if (IsOneOf(text, std::to_array<std::string_view>({"0", "f", "n", "no"}))) return false;
  return std::nullopt;
}

std::string_view TrimValue(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  while (true) {
    text = Trim(text);
    if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      return text;
    }
  }
}

}  // namespace fluvial::formats

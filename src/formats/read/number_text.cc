#include "formats/read/number_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "base/text.h"
#include "formats/read/spelling.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kMaxNumberBytes = 1100;  // Every digit of any double.
constexpr int kMaxExponent = 9999;

std::size_t SkipDigits(std::string_view text, std::size_t position) {
  while (position < text.size() && IsDigit(text[position])) ++position;
  return position;
}

std::optional<NumberText> ReadPlain(std::string_view text) {
  const std::size_t begin = text.starts_with('-') ? 1 : 0;
  const std::size_t point = SkipDigits(text, begin);
  const bool has_point = point < text.size() && text[point] == '.';
  const std::size_t end = has_point ? SkipDigits(text, point + 1) : point;
  const auto whole = static_cast<int>(point - begin);
  const int fraction = has_point ? static_cast<int>(end - point - 1) : 0;
  if (whole + fraction == 0) return std::nullopt;

  std::int64_t exponent = 0;
  if (end < text.size()) {
    if (text[end] != 'e' && text[end] != 'E') return std::nullopt;
    std::string_view digits = text.substr(end + 1);
    if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
    exponent = ParseShortInteger(digits).value_or(kMaxExponent + 1);
    if (std::abs(exponent) > kMaxExponent) return std::nullopt;
  }
  // Zeros at either end of the digits say nothing about the precision that they need.
  std::size_t first = begin;
  std::size_t last = end;
  while (first < last && (text[first] == '0' || text[first] == '.')) ++first;
  while (first < last && (text[last - 1] == '0' || text[last - 1] == '.')) --last;
  const bool has_bare_exponent =
      begin == 0 && !has_point && end < text.size() && IsDigit(text[end + 1]);
  return NumberText{
      .plain = text,
      .whole_digits = whole + static_cast<int>(exponent),
      .scale = fraction - static_cast<int>(exponent),
      .significant_digits =
          static_cast<int>(last - first) - (first < point && point < last ? 1 : 0),
      .has_fraction = fraction > 0 || end < text.size(),
      .has_leading_zero = whole > 1 && text[begin] == '0',
      .could_be_code = (has_point && fraction == 0) || has_bare_exponent,
      .has_bare_exponent = has_bare_exponent,
  };
}

/// Spells minus signs, full-width characters and typographic group separators in ASCII; the last
/// as '_'. Returns false if `text` has other characters.
bool ToAscii(std::string_view text, std::string& out, bool& is_full_width) {
  static constexpr auto kSpellings = std::to_array<std::pair<std::string_view, char>>({
      {"\u2212", '-'},
      {"\u00A0", '_'},
      {"\u202F", '_'},
      {"\u2009", '_'},
      {"\u2019", '_'},
      {"'", '_'},
      {"\uFF0D", '-'},
      {"\uFF0E", '.'},
      {"\uFF0C", ','},
      {"\uFF0B", '+'},
  });
  out.clear();
  while (!text.empty()) {
    if (IsDigit(text[0]) || std::string_view("+-.,() eE").contains(text[0])) {
      out += text[0];
      text.remove_prefix(1);
    } else if (const auto first = text.substr(0, 3); first >= "\uFF10" && first <= "\uFF19") {
      out += static_cast<char>('0' + (first[2] & 0xF));
      is_full_width = true;
      text.remove_prefix(3);
    } else {
      const auto* spelling = std::ranges::find_if(
          kSpellings, [&](const auto& entry) { return text.starts_with(entry.first); });
      if (spelling == kSpellings.end()) return false;
      out += spelling->second;
      text.remove_prefix(spelling->first.size());
    }
  }
  return true;
}

/// Rewrites +5, (5) and 5- with a leading minus or none. Returns whether it did.
bool NormalizeSign(std::string& text) {
  if (text.size() < 2) return false;
  if (text.front() == '+' && text[1] != '-') {
    text.erase(0, 1);
  } else if (text.front() == '(' && text.back() == ')') {
    text.front() = '-';
    text.pop_back();
  } else if (text.back() == '-') {
    std::ranges::rotate(text, text.end() - 1);
  } else {
    return false;
  }
  return true;
}

/// Removes the separators of well-formed groups: 1,234,567, or the Indian 12,34,567. Returns
/// whether codes are grouped like that too.
bool RemoveGrouping(std::string& text, char mark) {
  const std::size_t begin = text.starts_with('-') ? 1 : 0;
  const std::size_t first = SkipDigits(text, begin);
  if (first == begin || first - begin > 3 || first == text.size() || text[begin] == '0')
    return false;
  const char separator = text[first];
  if (separator == mark || !std::string_view(".,_ ").contains(separator)) return false;

  std::size_t end = first;
  std::array<int, 4> groups_of_size{};
  std::size_t size = 0;
  while (end < text.size() && text[end] == separator) {
    size = SkipDigits(text, end + 1) - end - 1;
    if (size != 2 && size != 3) return false;
    ++groups_of_size[size];
    end += size + 1;
  }
  const bool is_indian = groups_of_size[2] > 0;
  if (size != 3 || (is_indian && (separator != ',' || groups_of_size[3] > 1))) return false;
  const auto stop = text.begin() + static_cast<std::ptrdiff_t>(end);
  text.erase(std::remove(text.begin(), stop, separator), stop);
  return is_indian || separator == ' ' || (separator == '.' && groups_of_size[3] > 2);
}

/// The digits from the first to the last that is not zero.
std::string SignificantDigits(std::string_view plain) {
  std::string digits;
  for (const char c : plain) {
    if (c == 'e' || c == 'E') break;
    if (IsDigit(c) && (c != '0' || !digits.empty())) digits += c;
  }
  digits.resize(digits.find_last_not_of('0') + 1);
  return digits;
}

}  // namespace

std::optional<NumberText> ReadNumber(std::string_view text, char mark, std::string& scratch) {
  if (text.size() > kMaxNumberBytes) return std::nullopt;
  if (mark == '.') {
    if (const auto number = ReadPlain(text)) return number;
  }
  bool could_be_code = false;
  if (!ToAscii(text, scratch, could_be_code)) return std::nullopt;
  could_be_code |= NormalizeSign(scratch);
  could_be_code |= RemoveGrouping(scratch, mark);
  if (mark == ',') {
    if (scratch.contains('.')) return std::nullopt;
    std::ranges::replace(scratch, ',', '.');
  }
  auto number = ReadPlain(scratch);
  if (number) number->could_be_code |= could_be_code;
  return number;
}

bool ReadsWithEitherMark(std::string_view text) {
  // Only a mark with three digits after it, and no other, can also be a group separator.
  const std::size_t size = text.size();
  if (size == 0 || (IsDigit(text.back()) && (size < 5 || IsDigit(text[size - 4])))) return false;
  std::string point_scratch;
  std::string comma_scratch;
  const auto with_point = ReadNumber(text, '.', point_scratch);
  const auto with_comma = ReadNumber(text, ',', comma_scratch);
  return with_point && with_comma && with_point->has_fraction != with_comma->has_fraction;
}

bool IsAmount(std::string_view text) {
  std::string scratch;
  for (const std::string_view sign : {"$", "€", "£", "¥", "₹", "%"}) {
    const std::size_t position = text.find(sign);
    if (position == std::string_view::npos) continue;
    const std::string rest = std::string(text).erase(position, sign.size());
    return ReadNumber(TrimValue(rest), '.', scratch) || ReadNumber(TrimValue(rest), ',', scratch);
  }
  return false;
}

std::optional<double> ReadNonFinite(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (EqualsIgnoringCase(text, "nan")) return std::numeric_limits<double>::quiet_NaN();
  if (!EqualsIgnoringCase(text, "inf") && !EqualsIgnoringCase(text, "infinity"))
    return std::nullopt;
  return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
}

bool FitsDouble(const NumberText& number) {
  using Limits = std::numeric_limits<double>;
  const bool is_normal =
      number.whole_digits < Limits::max_exponent10 && -number.scale > Limits::min_exponent10;
  if (is_normal && number.significant_digits <= Limits::digits10) return true;
  const auto value = ParseNumber<double>(number.plain);
  if (!value) return false;
  // Programs print a double with its shortest digits, or rounded to a fixed number of them.
  const std::string digits = SignificantDigits(number.plain);
  std::array<char, kMaxNumberBytes + 16> buffer;  // NOLINT(*-member-init): too hot to clear.
  constexpr auto kFormat = std::chars_format::scientific;
  const char* end = std::to_chars(buffer.begin(), buffer.end(), *value, kFormat).ptr;
  if (SignificantDigits({buffer.data(), end}) == digits) return true;
  end = std::to_chars(buffer.begin(), buffer.end(), *value, kFormat, number.significant_digits - 1)
            .ptr;
  return SignificantDigits({buffer.data(), end}) == digits;
}

}  // namespace fluvial::formats

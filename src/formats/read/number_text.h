#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers as people and spreadsheets write them.

namespace fluvial::formats {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

/// The value of `[-]digits`, if that is all of `text` and there are at most 18. Most numbers are
/// like this, and need nothing else here.
inline std::optional<std::int64_t> ParseShortInteger(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || text.size() > 18) return std::nullopt;
  std::int64_t value = 0;
  for (const char c : text) {
    if (!IsDigit(c)) return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return negative ? -value : value;
}

struct NumberText {
  /// `[-]digits[.digits][e[+-]digits]`, in which one side of the point may be empty.
  std::string_view plain;
  int whole_digits = 0;  ///< With the exponent applied, so possibly negative.
  int scale = 0;         ///< Likewise.
  int significant_digits = 0;
  bool has_fraction = false;      ///< Written with digits after its mark, or with an exponent.
  bool has_leading_zero = false;  ///< As in 007.
  /// Written in a way that codes are too: +44, 12E3, (1), 5-, 5., 123 456 789 or 192.168.100.200.
  bool could_be_code = false;
  bool has_bare_exponent = false;  ///< As in 12E3, without a point or a sign.

  /// As in 1.23457E+15, which is what a spreadsheet makes of a long id.
  bool IsShortened() const {
    return whole_digits > 11 && significant_digits <= 6 && plain.contains("E+");
  }
};

/// Reads trimmed text whose decimal mark is `mark`; the other of point and comma, spaces and
/// apostrophes may group thousands. The result points into `text` or `scratch`.
std::optional<NumberText> ReadNumber(std::string_view text, char mark, std::string& scratch);

/// Whether text that is a number with one decimal mark is another number with the other: 1.234.
bool ReadsWithEitherMark(std::string_view text);

/// Whether trimmed text would be a number without its currency or percent sign.
bool IsAmount(std::string_view text);

/// NaN, inf and Infinity, with a sign and in any letter case.
std::optional<double> ReadNonFinite(std::string_view text);

/// Whether a double gives back every digit of the number.
bool FitsDouble(const NumberText& number);

}  // namespace fluvial::formats

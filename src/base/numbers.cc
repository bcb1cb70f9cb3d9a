#include "base/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "base/text.h"

namespace fluvial {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalPrecision + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// Removes a leading sign, and tells whether it was a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::optional<int> ParseExponent(std::string_view text) {
  const bool negative = TakeSign(text);
  const auto magnitude = ParseNumber<std::uint16_t>(text);
  if (!magnitude) return std::nullopt;
  return negative ? -*magnitude : *magnitude;
}

template <typename Float>
std::string FormatFloat(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> buffer{};
  const char* end =
      std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific)
          .ptr;
  const std::string_view scientific(buffer.data(), end);
  const std::size_t e = scientific.find('e');
  const int exponent = ParseExponent(scientific.substr(e + 1)).value_or(0);
  std::string digits(scientific.substr(0, e));
  std::erase(digits, '.');

  const bool plain = exponent >= -3 && exponent < 7;
  if (plain && exponent < 0) digits.insert(0, -exponent, '0');
  const std::size_t whole_digits = plain && exponent > 0 ? exponent + 1 : 1;
  digits.resize(std::max(digits.size(), whole_digits + 1), '0');
  digits.insert(whole_digits, ".");
  if (!plain) digits += "E" + std::to_string(exponent);
  return std::signbit(value) ? "-" + digits : digits;
}

}  // namespace

Int128 PowerOfTen(int exponent) { return kPowersOfTen[exponent]; }

std::optional<ParsedDecimal> ParseDecimal(std::string_view text, int precision, int scale) {
  const bool negative = TakeSign(text);
  std::int64_t exponent = 0;
  if (const std::size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const auto parsed = ParseExponent(text.substr(e + 1));
    if (!parsed) return std::nullopt;
    exponent = *parsed;
    text = text.substr(0, e);
  }
  if (text.empty() || text == ".") return std::nullopt;
  const std::size_t point = std::min(text.find('.'), text.size());

  // How many of the digits still to come lie within the scale.
  std::int64_t kept = static_cast<std::int64_t>(point) + exponent + scale;
  const Int128 room_for_a_digit = PowerOfTen(precision - 1);
  ParsedDecimal result{};
  bool round_up = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    const int digit = text[i] - '0';
    if (digit < 0 || digit > 9) return std::nullopt;
    if (kept > 0) {
      if (result.unscaled >= room_for_a_digit) return std::nullopt;
      result.unscaled = result.unscaled * 10 + digit;
    } else {
      round_up |= kept == 0 && digit >= 5;
      result.rounded |= digit != 0;
    }
    --kept;
  }
  for (; kept > 0 && result.unscaled != 0; --kept) {
    if (result.unscaled >= room_for_a_digit) return std::nullopt;
    result.unscaled *= 10;
  }
  if (round_up && !FitsPrecision(++result.unscaled, precision)) return std::nullopt;
  if (negative) result.unscaled = -result.unscaled;
  return result;
}

std::string FormatDecimal(Int128 unscaled, int scale) {
  std::string reversed;
  Int128 rest = unscaled;
  for (int place = 0; rest != 0 || place <= scale; ++place, rest /= 10) {
    if (place == scale && scale > 0) reversed += '.';
    reversed += static_cast<char>('0' + std::abs(static_cast<int>(rest % 10)));
  }
  if (unscaled < 0) reversed += '-';
  return {reversed.rbegin(), reversed.rend()};
}

std::string FormatLikeJava(double value) { return FormatFloat(value); }
std::string FormatLikeJava(float value) { return FormatFloat(value); }

}  // namespace fluvial

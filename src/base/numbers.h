#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fluvial {

/// A decimal's digits without its point. Arrow's decimal128 has the same bytes.
__extension__ using Int128 = __int128;

inline constexpr int kMaxDecimalPrecision = 38;

/// For exponents from 0 to 38.
Int128 PowerOfTen(int exponent);

inline bool FitsPrecision(Int128 unscaled, int precision) {
  const Int128 bound = PowerOfTen(precision);
  return unscaled < bound && unscaled > -bound;
}

struct ParsedDecimal {
  Int128 unscaled;
  bool rounded;  ///< Digits beyond the scale were rounded away, half up.
};

/// Reads `[+-]digits[.digits][e[+-]digits]`. Absent if malformed or too large for the precision.
std::optional<ParsedDecimal> ParseDecimal(std::string_view text, int precision, int scale);

/// Every digit of the scale and no exponent: "-0.50".
std::string FormatDecimal(Int128 unscaled, int scale);

/// The shortest digits that read back, laid out as Java does: "1.0", "1.0E10", "NaN", "-Infinity".
std::string FormatLikeJava(double value);
std::string FormatLikeJava(float value);

}  // namespace fluvial

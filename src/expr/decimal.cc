#include "expr/decimal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <arrow/util/basic_decimal.h>

#include "expr/text_conversion.h"

namespace fluvial::expr {
namespace {

/// Holds 76 digits: any product of two decimals.
using Wide = arrow::BasicDecimal256;

constexpr int kMinAdjustedScale = 6;
constexpr int kMaxWideDigits = 76;

Wide Widen(Int128 value) {
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(value);
  return Wide(arrow::BasicDecimal128(static_cast<std::int64_t>(high), low));
}

std::optional<Int128> Narrow(const Wide& value, int precision) {
  if (!value.FitsInPrecision(precision)) return std::nullopt;
  const auto words = value.little_endian_array();
  return std::bit_cast<Int128>(std::array{words[0], words[1]});
}

/// For Int128 and Wide.
template <typename Integer>
Integer DivideHalfUp(const Integer& dividend, const Integer& divisor) {
  const Integer zero = 0;
  const auto magnitude = [&](const Integer& value) { return value < zero ? -value : value; };
  const Integer quotient = dividend / divisor;
  const Integer rest = magnitude(dividend + -(quotient * divisor));
  if (rest < magnitude(divisor) + -rest) return quotient;
  return quotient + Integer((dividend < zero) == (divisor < zero) ? 1 : -1);
}

/// For Int128 and Wide, with operands that are lined up and small enough not to overflow.
template <typename Integer>
Integer Apply(Arithmetic arithmetic, const Integer& left, const Integer& right) {
  switch (arithmetic) {
    case Arithmetic::kAdd:
      return left + right;
    case Arithmetic::kSubtract:
      return left + -right;
    case Arithmetic::kMultiply:
      return left * right;
    case Arithmetic::kDivide:
      return DivideHalfUp(left, right);
    case Arithmetic::kRemainder:
      return left + -(left / right * right);
    case Arithmetic::kIntegerDivide:
      return left / right;
  }
  std::unreachable();
}

/// Beyond 38 digits Spark gives up those after the point, but keeps six of them.
Type AdjustedType(int whole_digits, int scale) {
  if (whole_digits + scale <= kMaxDecimalPrecision) {
    return Type::Decimal(whole_digits + scale, scale);
  }
  return Type::Decimal(kMaxDecimalPrecision, std::max(kMaxDecimalPrecision - whole_digits,
                                                      std::min(scale, kMinAdjustedScale)));
}

int WholeDigits(const Type& type) { return type.precision - type.scale; }

}  // namespace

std::optional<Int128> ShiftDecimal(Int128 unscaled, int shift, int precision, Rounding rounding) {
  if (shift >= 0) {
    if (unscaled == 0) return 0;
    if (shift > precision || !FitsPrecision(unscaled, precision - shift)) return std::nullopt;
    return unscaled * PowerOfTen(shift);
  }
  // Past 38 places only the sign is left to round by.
  if (-shift > kMaxDecimalPrecision) unscaled = std::clamp<Int128>(unscaled, -1, 1);
  const Int128 divisor = PowerOfTen(std::min(-shift, kMaxDecimalPrecision));
  Int128 result =
      rounding == Rounding::kHalfUp ? DivideHalfUp(unscaled, divisor) : unscaled / divisor;
  if (rounding == Rounding::kHalfEven) {
    const Int128 rest = unscaled % divisor;
    const bool is_half = rest == divisor / 2 || rest == -divisor / 2;
    if (!is_half || result % 2 != 0) result = DivideHalfUp(unscaled, divisor);
  }
  if (rounding == Rounding::kFloor && result * divisor > unscaled) --result;
  if (rounding == Rounding::kCeiling && result * divisor < unscaled) ++result;
  return FitsPrecision(result, precision) ? std::optional(result) : std::nullopt;
}

double DecimalToFloating(Int128 unscaled, int scale, TypeKind kind) {
  // Where both numbers are exact as doubles, one division rounds correctly.
  if (kind == TypeKind::kDouble && FitsPrecision(unscaled, 15) && scale <= 18) {
    return static_cast<double>(static_cast<std::int64_t>(unscaled)) /
           static_cast<double>(static_cast<std::int64_t>(PowerOfTen(scale)));
  }
  return TextToFloating(FormatDecimal(unscaled, scale), kind).value_or(0);
}

Type DecimalTypeOf(const Type& type) {
  if (type.kind == TypeKind::kByte) return Type::Decimal(3, 0);
  if (type.kind == TypeKind::kShort) return Type::Decimal(5, 0);
  if (type.kind == TypeKind::kInteger) return Type::Decimal(10, 0);
  return type.kind == TypeKind::kLong ? Type::Decimal(20, 0) : type;
}

Type WiderDecimalType(const Type& a, const Type& b) {
  const int whole_digits = std::max(WholeDigits(a), WholeDigits(b));
  const int scale = std::min(std::max(a.scale, b.scale), kMaxDecimalPrecision - whole_digits);
  return Type::Decimal(whole_digits + scale, scale);
}

DecimalArithmetic::DecimalArithmetic(Arithmetic arithmetic, const Type& left, const Type& right)
    : arithmetic_(arithmetic) {
  if (arithmetic == Arithmetic::kMultiply) {
    result_ = AdjustedType(WholeDigits(left) + WholeDigits(right) + 1, left.scale + right.scale);
    dropped_digits_ = left.scale + right.scale - result_.scale;
    return;
  }
  if (arithmetic == Arithmetic::kDivide) {
    result_ = AdjustedType(WholeDigits(left) + right.scale,
                           std::max(kMinAdjustedScale, left.scale + right.precision + 1));
    left_shift_ = result_.scale - left.scale + right.scale;
    return;
  }
  const int scale = std::max(left.scale, right.scale);
  left_shift_ = scale - left.scale;
  right_shift_ = scale - right.scale;
  if (arithmetic == Arithmetic::kIntegerDivide) {
    result_ = Type::Decimal(kMaxDecimalPrecision, 0);
    return;
  }
  result_ = AdjustedType(arithmetic == Arithmetic::kRemainder
                             ? std::min(WholeDigits(left), WholeDigits(right))
                             : std::max(WholeDigits(left), WholeDigits(right)) + 1,
                         scale);
  dropped_digits_ = scale - result_.scale;
}

std::optional<Int128> DecimalArithmetic::operator()(Int128 left, Int128 right) const {
  const int safe_digits = arithmetic_ == Arithmetic::kMultiply ? 19 : 37;
  const auto small_left = ShiftDecimal(left, left_shift_, safe_digits);
  const auto small_right = ShiftDecimal(right, right_shift_, safe_digits);
  if (small_left && small_right) {
    return ShiftDecimal(Apply(arithmetic_, *small_left, *small_right), -dropped_digits_,
                        result_.precision);
  }
  // Only a dividend can outgrow Wide, and then its quotient has more than 38 digits.
  if (!FitsPrecision(left, std::min(kMaxWideDigits - left_shift_, kMaxDecimalPrecision))) {
    return std::nullopt;
  }
  const Wide wide_left = Widen(left).IncreaseScaleBy(left_shift_);
  const Wide wide_right = Widen(right).IncreaseScaleBy(right_shift_);
  // Spark finds a remainder only where the quotient has at most one digit too many.
  if (arithmetic_ == Arithmetic::kRemainder &&
      !(wide_left / wide_right).FitsInPrecision(kMaxDecimalPrecision + 1)) {
    return std::nullopt;
  }
  const Wide exact = Apply(arithmetic_, wide_left, wide_right);
  return Narrow(DivideHalfUp<Wide>(exact, Wide::GetScaleMultiplier(dropped_digits_)),
                result_.precision);
}

}  // namespace fluvial::expr

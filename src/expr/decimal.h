#pragma once

#include <optional>

#include "base/numbers.h"
#include "protocol/schema.h"

namespace fluvial::expr {

enum class Arithmetic { kAdd, kSubtract, kMultiply, kDivide, kRemainder, kIntegerDivide };

enum class Rounding { kHalfUp, kHalfEven, kTowardZero, kFloor, kCeiling };

/// Moves an unscaled value `shift` places to the left, or to the right if that is negative.
/// Absent if the result has more digits than `precision`.
std::optional<Int128> ShiftDecimal(Int128 unscaled, int shift, int precision,
                                   Rounding rounding = Rounding::kHalfUp);

/// The nearest float or double.
double DecimalToFloating(Int128 unscaled, int scale, TypeKind kind);

/// The decimal type that holds every value of an integral type. A decimal type stays as it is.
Type DecimalTypeOf(const Type& type);

/// Holds both; beyond 38 digits, those after the point go first.
Type WiderDecimalType(const Type& a, const Type& b);

/// One operator on two decimal types.
class DecimalArithmetic {
 public:
  DecimalArithmetic(Arithmetic arithmetic, const Type& left, const Type& right);

  /// Spark's. For kIntegerDivide it is decimal(38,0).
  const Type& result_type() const { return result_; }

  /// Rounded half up. Absent on overflow. A divisor is not zero.
  std::optional<Int128> operator()(Int128 left, Int128 right) const;

 private:
  Arithmetic arithmetic_;
  Type result_;
  // Powers of ten: two that line the operands up, and one that the result is divided by.
  int left_shift_ = 0;
  int right_shift_ = 0;
  int dropped_digits_ = 0;
};

}  // namespace fluvial::expr

#include "expr/arithmetic.h"

#include <array>
#include <cmath>
#include <optional>

#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/text_conversion.h"

namespace fluvial::expr {
namespace {

using std::int64_t;

/// An operator with its types, which is what an error needs to show the values.
struct Calculation {
  Arithmetic arithmetic;
  Type left;
  Type right;
  Type result;
  OnBadValue on_bad_value;

  std::string Show(const Constant& a, const Constant& b) const {
    constexpr std::array kSymbols = {"+", "-", "*", "/", "%", "DIV"};
    return std::format("{} {} {}", ValueToText(left, a), kSymbols[std::to_underlying(arithmetic)],
                       ValueToText(right, b));
  }

  /// Throws, unless such a value becomes null.
  std::nullopt_t NoResult(const Constant& a, const Constant& b, bool by_zero) const {
    if (on_bad_value == OnBadValue::kNull) return std::nullopt;
    if (!by_zero) FailOverflow(Show(a, b), result);
    Fail(ErrorCode::kInvalidValue,
         "division by zero in {}. Divide by nullif(divisor, 0) to get null instead.", Show(a, b));
  }

  bool divides() const { return arithmetic >= Arithmetic::kDivide; }
};

Int128 CalculateExactly(Arithmetic arithmetic, int64_t a, int64_t b) {
  if (arithmetic == Arithmetic::kAdd) return Int128{a} + b;
  if (arithmetic == Arithmetic::kSubtract) return Int128{a} - b;
  if (arithmetic == Arithmetic::kMultiply) return Int128{a} * b;
  // The processor traps on the smallest long divided by -1.
  if (arithmetic == Arithmetic::kRemainder) return b == -1 ? 0 : a % b;
  return b == -1 ? -Int128{a} : a / b;
}

NodePtr MakeIntegerArithmetic(Arithmetic arithmetic, const NodePtr& left, const NodePtr& right,
                              OnBadValue on_bad_value) {
  const Calculation calculation{arithmetic, left->type, right->type, left->type, on_bad_value};
  return MakeRowFunction<int64_t, int64_t>(
      left->type, {left, right}, Failure::kPossible,
      [calculation](int64_t a, int64_t b) -> std::optional<int64_t> {
        if (calculation.divides() && b == 0) return calculation.NoResult(a, b, true);
        const Int128 exact = CalculateExactly(calculation.arithmetic, a, b);
        if (!FitsInteger(calculation.result.kind, exact)) return calculation.NoResult(a, b, false);
        return static_cast<int64_t>(exact);
      });
}

/// Floats are calculated as doubles and then rounded, which gives the same bits.
NodePtr MakeFloatingArithmetic(Arithmetic arithmetic, const NodePtr& left, const NodePtr& right,
                               OnBadValue on_bad_value) {
  const Calculation calculation{arithmetic, left->type, right->type, left->type, on_bad_value};
  const Failure failure = calculation.divides() ? Failure::kPossible : Failure::kNever;
  return MakeRowFunction<double, double>(
      left->type, {left, right}, failure,
      [calculation](double a, double b) -> std::optional<double> {
        if (calculation.arithmetic == Arithmetic::kAdd) return a + b;
        if (calculation.arithmetic == Arithmetic::kSubtract) return a - b;
        if (calculation.arithmetic == Arithmetic::kMultiply) return a * b;
        if (b == 0) return calculation.NoResult(a, b, true);
        return calculation.arithmetic == Arithmetic::kDivide ? a / b : std::fmod(a, b);
      });
}

NodePtr MakeDecimalArithmetic(Arithmetic arithmetic, const NodePtr& left, const NodePtr& right,
                              OnBadValue on_bad_value) {
  const DecimalArithmetic calculate(arithmetic, left->type, right->type);
  const Calculation calculation{arithmetic, left->type, right->type, calculate.result_type(),
                                on_bad_value};
  const auto apply = [calculation, calculate](Int128 a, Int128 b) -> std::optional<Int128> {
    if (calculation.divides() && b == 0) return calculation.NoResult(a, b, true);
    const auto result = calculate(a, b);
    return result ? result : calculation.NoResult(a, b, false);
  };
  const NodePtr node =
      MakeRowFunction<Int128, Int128>(calculation.result, {left, right}, Failure::kPossible, apply);
  return arithmetic == Arithmetic::kIntegerDivide ? MakeCast(node, {TypeKind::kLong}) : node;
}

/// The type that both operands are brought to, unless it is a decimal: those keep their own digits.
Type OperandType(Arithmetic arithmetic, const Type& left, const Type& right) {
  for (const Type* type : {&left, &right}) {
    if (!IsDateOrTimestamp(*type)) continue;
    Fail(ErrorCode::kInvalidExpression,
         "there is no such arithmetic on a {}. Add or subtract an INTERVAL, or use datediff.",
         ToString(*type));
  }
  Type type = CommonType(left, right);
  const bool whole = arithmetic == Arithmetic::kIntegerDivide;
  if (type.kind == TypeKind::kVoid) return {whole ? TypeKind::kLong : TypeKind::kDouble};
  if (!type.is_numeric() || (whole && type.is_floating())) {
    Fail(ErrorCode::kInvalidExpression, "this operator needs {}, but found {} and {}. Add a CAST.",
         whole ? "integers or decimals" : "numbers", ToString(left), ToString(right));
  }
  return whole && type.is_integral() ? Type{TypeKind::kLong} : type;
}

}  // namespace

NodePtr MakeArithmetic(Arithmetic arithmetic, NodePtr left, NodePtr right,
                       OnBadValue on_bad_value) {
  if (arithmetic == Arithmetic::kAdd && right->type.kind == TypeKind::kDate) std::swap(left, right);
  if (arithmetic <= Arithmetic::kSubtract && left->type.kind == TypeKind::kDate &&
      right->type.is_integral()) {
    return MakeDateShift(arithmetic, left, right, on_bad_value);
  }
  if (arithmetic == Arithmetic::kDivide && left->type.kind == TypeKind::kVoid &&
      right->type.is_numeric()) {
    left = MakeLiteral({TypeKind::kDouble});
  }
  left = WithFewestDigits(left, right->type);
  right = WithFewestDigits(right, left->type);
  const Type type = OperandType(arithmetic, left->type, right->type);
  if (type.kind == TypeKind::kDecimal) {
    const auto as_decimal = [&](const NodePtr& node) {
      return MakeCast(node, node->type.kind == TypeKind::kVoid ? type : DecimalTypeOf(node->type));
    };
    return MakeDecimalArithmetic(arithmetic, as_decimal(left), as_decimal(right), on_bad_value);
  }
  left = Coerce(left, type);
  right = Coerce(right, type);
  if (arithmetic == Arithmetic::kDivide) {
    return MakeFloatingArithmetic(arithmetic, MakeCast(left, {TypeKind::kDouble}),
                                  MakeCast(right, {TypeKind::kDouble}), on_bad_value);
  }
  return type.is_floating() ? MakeFloatingArithmetic(arithmetic, left, right, on_bad_value)
                            : MakeIntegerArithmetic(arithmetic, left, right, on_bad_value);
}

NodePtr MakeSignChange(SignChange change, NodePtr operand) {
  operand = CoerceToNumber(std::move(operand));
  const Type& type = operand->type;
  const bool negate = change == SignChange::kNegate;
  if (type.is_floating()) {
    return MakeRowFunction<double>(type, {operand}, Failure::kNever, [negate](double value) {
      return negate ? -value : std::abs(value);
    });
  }
  if (type.kind == TypeKind::kDecimal) {
    return MakeRowFunction<Int128>(type, {operand}, Failure::kNever, [negate](Int128 value) {
      return negate || value < 0 ? -value : value;
    });
  }
  return MakeRowFunction<int64_t>(
      type, {operand}, Failure::kPossible, [negate, type](int64_t value) {
        if (!FitsInteger(type.kind, -Int128{value})) {
          FailOverflow(std::format("{}({})", negate ? "-" : "abs", value), type);
        }
        return negate || value < 0 ? -value : value;
      });
}

NodePtr MakeDateShift(Arithmetic arithmetic, NodePtr date, NodePtr days, OnBadValue on_bad_value) {
  if (days->type.is_numeric() && days->type.kind > TypeKind::kInteger) {
    Fail(ErrorCode::kInvalidExpression,
         "a number of days must be an integer, not {}. Cast it to INT.", ToString(days->type));
  }
  return MakeIntegerArithmetic(arithmetic, CoerceArgument(std::move(date), TypeKind::kDate),
                               CoerceArgument(std::move(days), TypeKind::kInteger), on_bad_value);
}

void FailOverflow(std::string_view calculation, const Type& type) {
  Fail(ErrorCode::kInvalidValue, "{} overflows the type {}. Cast to a wider type first.",
       calculation, ToString(type));
}

}  // namespace fluvial::expr

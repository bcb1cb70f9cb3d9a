#include "expr/arithmetic.h"

#include <array>
#include <cmath>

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

  std::string Show(const Constant& a, const Constant& b) const {
    constexpr std::array kSymbols = {"+", "-", "*", "/", "%", "DIV"};
    return std::format("{} {} {}", ValueToText(left, a), kSymbols[std::to_underlying(arithmetic)],
                       ValueToText(right, b));
  }

  [[noreturn]] void FailDivisionByZero(const Constant& a, const Constant& b) const {
    Fail(ErrorCode::kInvalidValue,
         "division by zero in {}. Divide by nullif(divisor, 0) to get null instead.", Show(a, b));
  }

  template <typename T>
  void CheckDivisor(T a, T b) const {
    if (arithmetic >= Arithmetic::kDivide && b == 0) FailDivisionByZero(a, b);
  }
};

Int128 CalculateExactly(Arithmetic arithmetic, int64_t a, int64_t b) {
  if (arithmetic == Arithmetic::kAdd) return Int128{a} + b;
  if (arithmetic == Arithmetic::kSubtract) return Int128{a} - b;
  if (arithmetic == Arithmetic::kMultiply) return Int128{a} * b;
  // The processor traps on the smallest long divided by -1.
  if (arithmetic == Arithmetic::kRemainder) return b == -1 ? 0 : a % b;
  return b == -1 ? -Int128{a} : a / b;
}

NodePtr MakeIntegerArithmetic(Arithmetic arithmetic, const NodePtr& left, const NodePtr& right) {
  const Calculation calculation{arithmetic, left->type, right->type, left->type};
  return MakeRowFunction<int64_t, int64_t>(
      left->type, {left, right}, Failure::kPossible, [calculation](int64_t a, int64_t b) {
        calculation.CheckDivisor(a, b);
        const Int128 exact = CalculateExactly(calculation.arithmetic, a, b);
        if (!FitsInteger(calculation.result.kind, exact)) {
          FailOverflow(calculation.Show(a, b), calculation.result);
        }
        return static_cast<int64_t>(exact);
      });
}

/// Floats are calculated as doubles and then rounded, which gives the same bits.
NodePtr MakeFloatingArithmetic(Arithmetic arithmetic, const NodePtr& left, const NodePtr& right) {
  const Calculation calculation{arithmetic, left->type, right->type, left->type};
  const Failure failure = arithmetic >= Arithmetic::kDivide ? Failure::kPossible : Failure::kNever;
  return MakeRowFunction<double, double>(
      left->type, {left, right}, failure, [calculation](double a, double b) {
        if (calculation.arithmetic == Arithmetic::kAdd) return a + b;
        if (calculation.arithmetic == Arithmetic::kSubtract) return a - b;
        if (calculation.arithmetic == Arithmetic::kMultiply) return a * b;
        calculation.CheckDivisor(a, b);
        return calculation.arithmetic == Arithmetic::kDivide ? a / b : std::fmod(a, b);
      });
}

NodePtr MakeDecimalArithmetic(Arithmetic arithmetic, const NodePtr& left, const NodePtr& right) {
  const DecimalArithmetic calculate(arithmetic, left->type, right->type);
  const Calculation calculation{arithmetic, left->type, right->type, calculate.result_type()};
  const NodePtr node =
      MakeRowFunction<Int128, Int128>(calculation.result, {left, right}, Failure::kPossible,
                                      [calculation, calculate](Int128 a, Int128 b) {
                                        calculation.CheckDivisor(a, b);
                                        const auto result = calculate(a, b);
                                        if (!result)
                                          FailOverflow(calculation.Show(a, b), calculation.result);
                                        return *result;
                                      });
  return arithmetic == Arithmetic::kIntegerDivide ? MakeCast(node, {TypeKind::kLong}) : node;
}

/// The type that both operands are brought to, unless it is a decimal: those keep their own digits.
Type OperandType(Arithmetic arithmetic, const Type& left, const Type& right) {
  for (const Type* type : {&left, &right}) {
    if (!IsDateOrTimestamp(*type)) continue;
    Fail(ErrorCode::kInvalidExpression,
         "this arithmetic on a {} needs INTERVAL, which is not supported. Use date_add, date_sub "
         "or datediff.",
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

NodePtr MakeArithmetic(Arithmetic arithmetic, NodePtr left, NodePtr right) {
  if (arithmetic == Arithmetic::kAdd && right->type.kind == TypeKind::kDate) std::swap(left, right);
  if (arithmetic <= Arithmetic::kSubtract && left->type.kind == TypeKind::kDate &&
      right->type.is_integral()) {
    return MakeDateShift(arithmetic, left, right);
  }
  left = WithFewestDigits(left, right->type);
  right = WithFewestDigits(right, left->type);
  const Type type = OperandType(arithmetic, left->type, right->type);
  if (type.kind == TypeKind::kDecimal) {
    const auto as_decimal = [&](const NodePtr& node) {
      return MakeCast(node, node->type.kind == TypeKind::kVoid ? type : DecimalTypeOf(node->type));
    };
    return MakeDecimalArithmetic(arithmetic, as_decimal(left), as_decimal(right));
  }
  left = Coerce(left, type);
  right = Coerce(right, type);
  if (arithmetic == Arithmetic::kDivide) {
    return MakeFloatingArithmetic(arithmetic, MakeCast(left, {TypeKind::kDouble}),
                                  MakeCast(right, {TypeKind::kDouble}));
  }
  return type.is_floating() ? MakeFloatingArithmetic(arithmetic, left, right)
                            : MakeIntegerArithmetic(arithmetic, left, right);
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

NodePtr MakeDateShift(Arithmetic arithmetic, NodePtr date, NodePtr days) {
  if (days->type.is_numeric() && !days->type.is_integral()) {
    Fail(ErrorCode::kInvalidExpression, "a number of days must be an integer, not {}. Add a CAST.",
         ToString(days->type));
  }
  return MakeIntegerArithmetic(arithmetic, CoerceArgument(std::move(date), TypeKind::kDate),
                               CoerceArgument(std::move(days), TypeKind::kInteger));
}

void FailOverflow(std::string_view calculation, const Type& type) {
  Fail(ErrorCode::kInvalidValue, "{} overflows the type {}. Cast to a wider type first.",
       calculation, ToString(type));
}

}  // namespace fluvial::expr

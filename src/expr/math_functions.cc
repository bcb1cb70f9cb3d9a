#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "expr/arithmetic.h"
#include "expr/bitwise.h"
#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/comparison.h"
#include "expr/functions.h"
#include "expr/logic.h"
#include "expr/scalar.h"
#include "expr/text_conversion.h"

namespace fluvial::expr {
namespace {

using std::int64_t;

// More than any double has on either side of its point.
constexpr int64_t kMaxRoundingPlaces = 1000;

/// Rounds the shortest digits that name the value, as Java does, so that 2.675 goes up.
double RoundFloating(double value, int places, TypeKind kind, Rounding rounding) {
  if (!std::isfinite(value)) return value;
  if (kind == TypeKind::kDouble && places >= 0 && places <= 15) {
    // Away from a half the error of one multiplication cannot tip the result, and digits are slow.
    const auto factor = static_cast<double>(PowerOfTen(places));
    const double scaled = value * factor;
    const double nearest = std::round(scaled);
    if (std::abs(scaled) < 1e12 && std::abs(scaled - nearest) < 0.499) {
      return nearest == 0 ? 0.0 : nearest / factor;
    }
  }
  std::array<char, 32> buffer{};
  const char* end =
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr;
  const std::string_view text(buffer.data(), end);
  const std::size_t e = text.find('e');
  constexpr int kFractionDigits = 16;
  const Int128 digits =
      TextToDecimal(text.substr(0, e), Type::Decimal(kFractionDigits + 1, kFractionDigits))
          .value_or(0);
  const auto exponent =
      static_cast<int>(TextToInteger(text.substr(e + 1), TypeKind::kInteger).value_or(0));
  const int shift = places + exponent - kFractionDigits;
  if (shift >= 0) return value;
  const auto kept =
      static_cast<int64_t>(ShiftDecimal(digits, shift, kMaxDecimalPrecision, rounding).value_or(0));
  return TextToFloating(std::format("{}e{}", kept, -places), kind).value_or(0);
}

/// `places` is at most `from.scale`.
Int128 RoundExact(Int128 value, const Type& from, int places, const Type& to, Rounding rounding) {
  const Int128 kept =
      ShiftDecimal(value, places - from.scale, kMaxDecimalPrecision, rounding).value_or(0);
  const auto result =
      ShiftDecimal(kept, to.scale - places, to.is_integral() ? kMaxDecimalPrecision : to.precision);
  if (!result || (to.is_integral() && !FitsInteger(to.kind, *result))) {
    FailOverflow(std::format("round({}, {})", FormatDecimal(value, from.scale), places), to);
  }
  return *result;
}

NodePtr MakeRound(Rounding rounding, const Nodes& arguments) {
  const NodePtr number = CoerceToNumber(arguments[0]);
  const Type& from = number->type;
  int places = 0;
  if (arguments.size() == 2) {
    const NodePtr given = CoerceArgument(arguments[1], TypeKind::kInteger);
    if (!given->is_literal()) {
      Fail(ErrorCode::kInvalidExpression, "the number of places to round to must be a constant.");
    }
    if (IsNull(given->value)) return MakeLiteral(MakeRound(rounding, {number})->type);
    places = static_cast<int>(
        std::clamp(As<int64_t>(given->value), -kMaxRoundingPlaces, kMaxRoundingPlaces));
  }
  if (from.is_floating()) {
    return MakeRowFunction<double>(from, {number}, Failure::kNever, [=](double value) {
      return RoundFloating(value, places, from.kind, rounding);
    });
  }
  places = std::min(places, from.scale);
  if (from.is_integral()) {
    return MakeRowFunction<int64_t>(from, {number}, Failure::kPossible, [=](int64_t value) {
      return static_cast<int64_t>(RoundExact(value, from, places, from, rounding));
    });
  }
  const int scale = std::max(places, 0);
  const int whole_digits = std::max(from.precision - from.scale, -places) + 1;
  const Type to = Type::Decimal(std::min(whole_digits + scale, kMaxDecimalPrecision), scale);
  return MakeRowFunction<Int128>(to, {number}, Failure::kPossible, [=](Int128 value) {
    return RoundExact(value, from, places, to, rounding);
  });
}

/// Java's conversion, which Spark's floor and ceil use even in ANSI mode.
int64_t SaturateToLong(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

NodePtr MakeWhole(Rounding rounding, const Nodes& arguments) {
  const NodePtr number = CoerceToNumber(arguments[0]);
  const Type& from = number->type;
  if (arguments.size() == 2) {
    if (arguments[1]->type.kind != TypeKind::kInteger) {
      Fail(ErrorCode::kInvalidExpression, "the number of places must be an integer, such as 2.");
    }
    // With places, Spark rounds a decimal.
    Type exact = DecimalTypeOf(from);
    if (!arguments[0]->type.is_numeric()) {
      exact = Type::Decimal(38, 18);
    } else if (from.is_floating()) {
      exact = from.kind == TypeKind::kFloat ? Type::Decimal(14, 7) : Type::Decimal(30, 15);
    }
    return MakeRound(rounding, {MakeCast(arguments[0], exact), arguments[1]});
  }
  if (from.is_integral()) return MakeCast(number, {TypeKind::kLong});
  if (from.is_floating()) {
    return MakeRowFunction<double>(
        {TypeKind::kLong}, {number}, Failure::kNever, [rounding](double value) {
          return SaturateToLong(rounding == Rounding::kFloor ? std::floor(value)
                                                             : std::ceil(value));
        });
  }
  const Type to = from.scale == 0 ? from : Type::Decimal(from.precision - from.scale + 1, 0);
  return MakeRowFunction<Int128>(to, {number}, Failure::kNever, [=](Int128 value) {
    return ShiftDecimal(value, -from.scale, to.precision, rounding);
  });
}

NodePtr Ceiling(const Nodes& arguments) { return MakeWhole(Rounding::kCeiling, arguments); }

/// False, and not null, for a null.
NodePtr IsNan(const Nodes& arguments) {
  const NodePtr test = MakeRowFunction<double>(
      {TypeKind::kBoolean}, {CoerceArgument(arguments[0], TypeKind::kDouble)}, Failure::kNever,
      [](double value) { return std::isnan(value); });
  return MakeCoalesce({test, MakeLiteral({TypeKind::kBoolean}, int64_t{0})});
}

NodePtr NanOr(const Nodes& arguments) {
  const auto is_float = [](const NodePtr& node) { return node->type.kind == TypeKind::kFloat; };
  const TypeKind kind =
      std::ranges::all_of(arguments, is_float) ? TypeKind::kFloat : TypeKind::kDouble;
  const NodePtr value = CoerceArgument(arguments[0], kind);
  return MakeCase({IsNan({value}), CoerceArgument(arguments[1], kind), value});
}

/// Adds the divisor to a negative rest. Plain addition would give up places to make room.
NodePtr PositiveDecimalModulo(const NodePtr& rest, const NodePtr& divisor) {
  const Type own =
      divisor->type.kind == TypeKind::kVoid ? rest->type : DecimalTypeOf(divisor->type);
  const auto raise = [type = rest->type, own](const Row& row) -> Constant {
    if (row.Decimal(0) >= 0 || row.Decimal(1) < 0) return row.Decimal(0);
    const auto step = ShiftDecimal(row.Decimal(1), type.scale - own.scale, kMaxDecimalPrecision);
    if (step && FitsPrecision(row.Decimal(0) + *step, type.precision))
      return row.Decimal(0) + *step;
    FailOverflow(std::format("{} + {}", FormatDecimal(row.Decimal(0), type.scale),
                             FormatDecimal(row.Decimal(1), own.scale)),
                 type);
  };
  return MakeScalar(rest->type, {rest, MakeCast(divisor, own)}, raise);
}

NodePtr PositiveModulo(const Nodes& arguments) {
  const NodePtr rest = MakeArithmetic(Arithmetic::kRemainder, arguments[0], arguments[1]);
  const Type& type = rest->type;
  if (type.kind == TypeKind::kDecimal) return PositiveDecimalModulo(rest, arguments[1]);
  // Java adds smaller integers as ints.
  const NodePtr divisor =
      Coerce(arguments[1], type.kind < TypeKind::kInteger ? Type{TypeKind::kInteger} : type);
  const NodePtr raised = MakeArithmetic(Arithmetic::kRemainder,
                                        MakeArithmetic(Arithmetic::kAdd, rest, divisor), divisor);
  const NodePtr zero = MakeLiteral({TypeKind::kInteger}, int64_t{0});
  return MakeCase({MakeComparison(Comparison::kLess, rest, zero), MakeCast(raised, type), rest});
}

template <Arithmetic kArithmetic>
NodePtr TryArithmetic(const Nodes& arguments) {
  return MakeArithmetic(kArithmetic, arguments[0], arguments[1], OnBadValue::kNull);
}

constexpr auto kMathFunctions = std::to_array<Function>({
    {"abs", 1, 1, [](const Nodes& a) { return MakeSignChange(SignChange::kAbsolute, a[0]); }},
    {"negative", 1, 1, [](const Nodes& a) { return MakeSignChange(SignChange::kNegate, a[0]); }},
    {"positive", 1, 1, [](const Nodes& a) { return CoerceToNumber(a[0]); }},
    {"round", 1, 2, [](const Nodes& a) { return MakeRound(Rounding::kHalfUp, a); }},
    {"bround", 1, 2, [](const Nodes& a) { return MakeRound(Rounding::kHalfEven, a); }},
    {"floor", 1, 2, [](const Nodes& a) { return MakeWhole(Rounding::kFloor, a); }},
    {"ceil", 1, 2, Ceiling},
    {"ceiling", 1, 2, Ceiling},
    {"isnan", 1, 1, IsNan},
    {"nanvl", 2, 2, NanOr},
    {"mod", 2, 2,
     [](const Nodes& a) { return MakeArithmetic(Arithmetic::kRemainder, a[0], a[1]); }},
    {"pmod", 2, 2, PositiveModulo},
    {"try_add", 2, 2, TryArithmetic<Arithmetic::kAdd>},
    {"try_subtract", 2, 2, TryArithmetic<Arithmetic::kSubtract>},
    {"try_multiply", 2, 2, TryArithmetic<Arithmetic::kMultiply>},
    {"try_divide", 2, 2, TryArithmetic<Arithmetic::kDivide>},
    {"try_mod", 2, 2, TryArithmetic<Arithmetic::kRemainder>},
    {"shiftleft", 2, 2, [](const Nodes& a) { return MakeShift(Shift::kLeft, a); }},
    {"shiftright", 2, 2, [](const Nodes& a) { return MakeShift(Shift::kRight, a); }},
    {"shiftrightunsigned", 2, 2,
     [](const Nodes& a) { return MakeShift(Shift::kRightUnsigned, a); }},
});

}  // namespace

std::span<const Function> MathFunctions() { return kMathFunctions; }

}  // namespace fluvial::expr

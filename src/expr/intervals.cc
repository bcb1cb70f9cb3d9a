#include "expr/intervals.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/decimal.h"
#include "expr/scalar.h"
#include "expr/time_units.h"

namespace fluvial::expr {
namespace {

using std::int64_t;

bool IsInterval(const NodePtr& node) { return node->interval != Interval::kNone; }

int64_t CheckedInterval(Interval interval, std::optional<Int128> value) {
  if (!value ||
      !FitsInteger(interval == Interval::kMonths ? TypeKind::kInteger : TypeKind::kLong, *value)) {
    Fail(ErrorCode::kInvalidValue, "the result overflows an interval. Use smaller numbers.");
  }
  return static_cast<int64_t>(*value);
}

NodePtr MakeMovedTime(NodePtr time, const NodePtr& interval, int sign) {
  const Interval kind = interval->interval;
  if (kind == Interval::kTime && time->type.kind == TypeKind::kDate) {
    time = MakeCast(time, {TypeKind::kTimestamp});
  }
  const bool is_date = time->type.kind == TypeKind::kDate;
  return MakeScalar(time->type, {time, interval}, [=](const Row& row) -> Constant {
    const int64_t from = row.Integer(0);
    const Int128 amount = Int128{row.Integer(1)} * sign;
    if (kind == Interval::kMonths) {
      return is_date ? AddMonthsToDays(from, amount) : AddMonthsToMicros(from, amount);
    }
    return is_date ? CheckedDays(from + amount / kMicrosPerDay) : CheckedMicros(from + amount);
  });
}

/// `unit` scales the sum, from days to microseconds.
NodePtr MakeIntervalSum(Interval kind, const Nodes& operands, int sign, int64_t unit = 1) {
  return MarkedAs(kind, MakeScalar({TypeKind::kLong}, operands, [=](const Row& row) -> Constant {
                    return CheckedInterval(kind,
                                           (row.Integer(0) + Int128{row.Integer(1)} * sign) * unit);
                  }));
}

/// `value` times `factor` over `divisor`, rounded half up. Absent on overflow.
std::optional<Int128> ScaleExactly(int64_t value, Int128 factor, Int128 divisor) {
  Int128 product = 0;
  if (__builtin_mul_overflow(value, factor, &product) ||
      !FitsPrecision(product, kMaxDecimalPrecision)) {
    return std::nullopt;
  }
  const auto magnitude = [](Int128 x) { return x < 0 ? -x : x; };
  const Int128 rest = magnitude(product % divisor);
  if (rest < magnitude(divisor) - rest) return product / divisor;
  return product / divisor + ((product < 0) == (divisor < 0) ? 1 : -1);
}

NodePtr MakeScaledInterval(const NodePtr& interval, NodePtr number, bool divide) {
  const Interval kind =
      interval->interval == Interval::kMonths ? Interval::kMonths : Interval::kTime;
  number = CoerceToNumber(number);
  number = MakeCast(number, DecimalTypeOf(number->type));
  const auto scale = [kind, divide, type = number->type](const Row& row) -> Constant {
    if (divide && (type.is_floating() ? row.Double(1) == 0 : row.Decimal(1) == 0)) {
      Fail(ErrorCode::kInvalidValue,
           "division by zero of an interval. Divide by nullif(divisor, 0) to get null instead.");
    }
    if (!type.is_floating()) {
      const Int128 one = PowerOfTen(type.scale);
      return CheckedInterval(kind, divide ? ScaleExactly(row.Integer(0), one, row.Decimal(1))
                                          : ScaleExactly(row.Integer(0), row.Decimal(1), one));
    }
    const auto value = static_cast<double>(row.Integer(0));
    const double scaled = std::round(divide ? value / row.Double(1) : value * row.Double(1));
    return CheckedInterval(kind, std::abs(scaled) < 0x1p64
                                     ? std::optional(static_cast<Int128>(scaled))
                                     : std::nullopt);
  };
  return MarkedAs(kind, MakeScalar({TypeKind::kLong}, {interval, number}, scale));
}

}  // namespace

bool InvolvesInterval(const Syntax& syntax, const Nodes& operands) {
  if (std::ranges::any_of(operands, IsInterval)) return true;
  if (syntax.form != Form::kArithmetic || syntax.text != "-") return false;
  const auto is_time = [](const NodePtr& node) { return IsDateOrTimestamp(node->type); };
  return std::ranges::any_of(operands, is_time) &&
         std::ranges::all_of(operands, [&](const NodePtr& node) {
           return is_time(node) || node->type.kind == TypeKind::kString;
         });
}

NodePtr MakeIntervalArithmetic(std::string_view symbol, NodePtr left, NodePtr right) {
  const int sign = symbol == "-" ? -1 : 1;
  const bool is_sum = symbol == "+" || symbol == "-";
  if (!IsInterval(left) && !IsInterval(right)) {
    const Nodes times = CoerceToCommonType({left, right});
    return times[0]->type.is_timestamp()
               ? MakeIntervalSum(Interval::kTime, times, -1)
               : MakeIntervalSum(Interval::kDays, times, -1, kMicrosPerDay);
  }
  if ((symbol == "+" || symbol == "*") && !IsInterval(right)) std::swap(left, right);
  if (is_sum && IsDateOrTimestamp(left->type)) return MakeMovedTime(left, right, sign);
  if (is_sum && IsInterval(left) && IsInterval(right)) {
    RequireComparableIntervals({left, right});
    return MakeIntervalSum(std::max(left->interval, right->interval), {left, right}, sign);
  }
  if (symbol == "*" && !IsInterval(left)) return MakeScaledInterval(right, left, false);
  if (symbol == "/" && !IsInterval(right)) return MakeScaledInterval(left, right, true);
  Fail(ErrorCode::kInvalidExpression,
       "this arithmetic on an interval is not supported. Add it to a date, a timestamp or an "
       "interval, or multiply or divide it by a number.");
}

void RequireComparableIntervals(const Nodes& operands) {
  bool months = false;
  bool micros = false;
  for (const NodePtr& node : operands) {
    if (!IsInterval(node) && node->type.kind != TypeKind::kVoid) {
      Fail(ErrorCode::kInvalidExpression,
           "an interval does not go with a value of type {}. Write it like INTERVAL 2 DAYS, or "
           "count days with datediff.",
           ToString(node->type));
    }
    months |= node->interval == Interval::kMonths;
    micros |= node->interval > Interval::kMonths;
  }
  if (months && micros) {
    Fail(ErrorCode::kInvalidExpression,
         "an interval of years or months does not go with one of days or less. Add each to a "
         "date instead.");
  }
}

NodePtr MarkedAs(Interval interval, const NodePtr& node) {
  auto marked = std::make_shared<Node>(*node);
  marked->interval = interval;
  return marked;
}

}  // namespace fluvial::expr

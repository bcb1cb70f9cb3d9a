#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/text.h"
#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/decimal.h"
#include "expr/functions.h"
#include "expr/scalar.h"
#include "expr/time_pattern.h"
#include "expr/time_units.h"

// Dates and timestamps, to and from text and numbers.

namespace fluvial::expr {
namespace {

using std::int64_t;

/// For the functions whose argument Spark does not convert.
NodePtr RequireKind(const NodePtr& node, TypeKind kind) {
  if (node->type.kind == kind || node->type.kind == TypeKind::kVoid) return MakeCast(node, {kind});
  Fail(ErrorCode::kInvalidExpression, "expected a {}, but found a value of type {}. Add a CAST.",
       ToString(Type{kind}), ToString(node->type));
}

Nodes WithDefaultPattern(Nodes arguments) {
  if (arguments.size() == 1) {
    arguments.push_back(MakeLiteral({TypeKind::kString}, std::string("yyyy-MM-dd HH:mm:ss")));
  }
  return arguments;
}

NodePtr DateFormat(const Nodes& arguments) {
  const std::string* source = RequireConstantText(*arguments[1], "a datetime pattern");
  const Nodes time = CoerceArguments({arguments[0]}, "T");
  if (source == nullptr) return MakeLiteral({TypeKind::kString});
  const TimePattern pattern(*source, TimePattern::Use::kFormat);
  return MakeScalar({TypeKind::kString}, time, [pattern](const Row& row) -> Constant {
    return pattern.Format(row.Integer(0));
  });
}

NodePtr MakeShortName(const NodePtr& date, std::string pattern) {
  return DateFormat({CoerceArgument(date, TypeKind::kDate),
                     MakeLiteral({TypeKind::kString}, std::move(pattern))});
}

/// `arguments` may be one, or two with a pattern.
NodePtr MakeToTimestamp(const Nodes& arguments, OnBadValue on_bad_value) {
  const Type timestamp{TypeKind::kTimestamp};
  if (arguments.size() == 1) return MakeCast(arguments[0], timestamp, on_bad_value);
  const std::string* source = RequireConstantText(*arguments[1], "a datetime pattern");
  if (IsDateOrTimestamp(arguments[0]->type)) return MakeCast(arguments[0], timestamp, on_bad_value);
  const NodePtr text = RequireKind(arguments[0], TypeKind::kString);
  if (source == nullptr) return MakeLiteral(timestamp);
  const auto parse = [pattern = TimePattern(*source, TimePattern::Use::kParse), shown = *source,
                      on_bad_value](const Row& row) -> Constant {
    if (const auto micros = pattern.Parse(row.Text(0))) return *micros;
    if (on_bad_value == OnBadValue::kNull) return {};
    Fail(ErrorCode::kInvalidValue,
         "{} is not a time in the pattern {}. Use try_to_timestamp to get null for such values.",
         Quoted(row.Text(0)), Quoted(shown));
  };
  return MakeScalar(timestamp, CoerceArguments({text}, "s"), parse);
}

NodePtr MakeToDate(Nodes arguments, OnBadValue on_bad_value) {
  if (!IsDateOrTimestamp(arguments[0]->type)) {
    arguments[0] = CoerceArgument(arguments[0], TypeKind::kString);
  }
  return MakeCast(arguments.size() == 1 ? arguments[0] : MakeToTimestamp(arguments, on_bad_value),
                  {TypeKind::kDate}, on_bad_value);
}

NodePtr MakeUnitsSinceEpoch(const NodePtr& time, int64_t unit_micros) {
  return MakeScalar(
      {TypeKind::kLong}, {RequireKind(time, TypeKind::kTimestamp)},
      [=](const Row& row) -> Constant { return FloorDivide(row.Integer(0), unit_micros); });
}

NodePtr UnixTimestamp(const Nodes& arguments) {
  return MakeTyped(TypeKind::kLong, "T",
                   {MakeToTimestamp(WithDefaultPattern(arguments), OnBadValue::kFail)},
                   [](const Row& row) -> Constant { return row.Integer(0) / kMicrosPerSecond; });
}

NodePtr MakeTimestampOfUnits(const NodePtr& count, int64_t unit_micros) {
  return MakeScalar({TypeKind::kTimestamp},
                    {count->type.is_integral() ? count : RequireKind(count, TypeKind::kLong)},
                    [=](const Row& row) -> Constant {
                      return CheckedMicros(Int128{row.Integer(0)} * unit_micros);
                    });
}

NodePtr TimestampSeconds(const Nodes& arguments) {
  const NodePtr seconds =
      arguments[0]->type.is_numeric() ? arguments[0] : RequireKind(arguments[0], TypeKind::kLong);
  if (seconds->type.is_integral()) return MakeTimestampOfUnits(seconds, kMicrosPerSecond);
  const auto convert = [type = seconds->type](const Row& row) -> Constant {
    if (type.is_floating()) {
      if (!std::isfinite(row.Double(0))) return {};
      const double micros = std::clamp(row.Double(0) * kMicrosPerSecond, -0x1p64, 0x1p64);
      return CheckedMicros(static_cast<Int128>(micros));
    }
    const auto micros = ShiftDecimal(row.Decimal(0), 6 - type.scale, kMaxDecimalPrecision);
    if (!micros || ShiftDecimal(*micros, type.scale - 6, kMaxDecimalPrecision) != row.Decimal(0)) {
      Fail(ErrorCode::kInvalidValue, "{} seconds do not fit a timestamp. Round them to 6 places.",
           FormatDecimal(row.Decimal(0), type.scale));
    }
    return CheckedMicros(*micros);
  };
  return MakeScalar({TypeKind::kTimestamp}, {seconds}, convert);
}

NodePtr FromUnixTime(const Nodes& arguments) {
  const NodePtr seconds = CoerceArgument(arguments[0], TypeKind::kLong);
  return DateFormat(
      {MakeTimestampOfUnits(seconds, kMicrosPerSecond), WithDefaultPattern(arguments)[1]});
}

Constant SameNumber(const Row& row) { return row.Integer(0); }

Constant DateOfParts(const Row& row) {
  return CheckedDaysOfCivil({static_cast<int>(row.Integer(0)), static_cast<int>(row.Integer(1)),
                             static_cast<int>(row.Integer(2))});
}

Constant TimestampOfParts(const Row& row) {
  const int64_t hour = row.Integer(3);
  const int64_t minute = row.Integer(4);
  const Int128 micros = row.Decimal(5);
  // Exactly 60 seconds are the next minute.
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 ||
      micros > Int128{60} * kMicrosPerSecond) {
    Fail(ErrorCode::kInvalidValue, "there is no time of day {}:{}:{}. Correct it.", hour, minute,
         FormatDecimal(micros, 6));
  }
  const Int128 days = As<int64_t>(DateOfParts(row));
  return CheckedMicros(((days * 24 + hour) * 60 + minute) * 60 * kMicrosPerSecond + micros);
}

NodePtr MakeTimestampOfParts(TypeKind kind, const Nodes& arguments) {
  Nodes operands = CoerceArguments({arguments.begin(), arguments.end() - 1}, "iiiii");
  operands.push_back(MakeCast(CoerceToNumber(arguments.back()), Type::Decimal(16, 6)));
  return MakeScalar({kind}, std::move(operands), TimestampOfParts);
}

constexpr auto kTimestampFunctions = std::to_array<Function>({
    {"date_format", 2, 2, DateFormat},
    {"dayname", 1, 1, [](const Nodes& a) { return MakeShortName(a[0], "EEE"); }},
    {"monthname", 1, 1, [](const Nodes& a) { return MakeShortName(a[0], "MMM"); }},
    {"to_date", 1, 2, [](const Nodes& a) { return MakeToDate(a, OnBadValue::kFail); }},
    {"try_to_date", 1, 2, [](const Nodes& a) { return MakeToDate(a, OnBadValue::kNull); }},
    {"to_timestamp", 1, 2, [](const Nodes& a) { return MakeToTimestamp(a, OnBadValue::kFail); }},
    {"try_to_timestamp", 1, 2,
     [](const Nodes& a) { return MakeToTimestamp(a, OnBadValue::kNull); }},
    {"unix_timestamp", 0, 2, UnixTimestamp, true},
    {"to_unix_timestamp", 1, 2, UnixTimestamp},
    {"from_unixtime", 1, 2, FromUnixTime},
    {"unix_seconds", 1, 1,
     [](const Nodes& a) { return MakeUnitsSinceEpoch(a[0], kMicrosPerSecond); }},
    {"unix_millis", 1, 1,
     [](const Nodes& a) { return MakeUnitsSinceEpoch(a[0], kMicrosPerMilli); }},
    {"unix_micros", 1, 1, [](const Nodes& a) { return MakeUnitsSinceEpoch(a[0], 1); }},
    {"timestamp_seconds", 1, 1, TimestampSeconds},
    {"timestamp_millis", 1, 1,
     [](const Nodes& a) { return MakeTimestampOfUnits(a[0], kMicrosPerMilli); }},
    {"timestamp_micros", 1, 1, [](const Nodes& a) { return MakeTimestampOfUnits(a[0], 1); }},
    {"unix_date", 1, 1,
     [](const Nodes& a) {
       return MakeTyped(TypeKind::kInteger, "D", {RequireKind(a[0], TypeKind::kDate)}, SameNumber);
     }},
    {"date_from_unix_date", 1, 1,
     [](const Nodes& a) { return MakeTyped(TypeKind::kDate, "i", a, SameNumber); }},
    {"make_date", 3, 3,
     [](const Nodes& a) { return MakeTyped(TypeKind::kDate, "iii", a, DateOfParts); }},
    {"make_timestamp", 6, 6,
     [](const Nodes& a) { return MakeTimestampOfParts(TypeKind::kTimestamp, a); }},
    {"make_timestamp_ntz", 6, 6,
     [](const Nodes& a) { return MakeTimestampOfParts(TypeKind::kTimestampNtz, a); }},
});

}  // namespace

std::span<const Function> TimestampFunctions() { return kTimestampFunctions; }

}  // namespace fluvial::expr

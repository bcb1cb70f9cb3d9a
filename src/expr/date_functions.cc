#include <array>
#include <cmath>
#include <string>

#include "base/calendar.h"
#include "base/text.h"
#include "expr/arithmetic.h"
#include "expr/coercion.h"
#include "expr/functions.h"
#include "expr/scalar.h"
#include "expr/time_units.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

using std::int64_t;

NodePtr MakeDatePart(const Nodes& arguments, int (*part)(CivilDate)) {
  return MakeRowFunction<int64_t>(
      {TypeKind::kInteger}, {CoerceArgument(arguments[0], TypeKind::kDate)}, Failure::kNever,
      [part](int64_t days) { return int64_t{part(CivilOfDays(static_cast<std::int32_t>(days)))}; });
}

NodePtr Year(const Nodes& arguments) {
  return MakeDatePart(arguments, [](CivilDate date) { return date.year; });
}
NodePtr Quarter(const Nodes& arguments) {
  return MakeDatePart(arguments, [](CivilDate date) { return (date.month + 2) / 3; });
}
NodePtr Month(const Nodes& arguments) {
  return MakeDatePart(arguments, [](CivilDate date) { return date.month; });
}
NodePtr Day(const Nodes& arguments) {
  return MakeDatePart(arguments, [](CivilDate date) { return date.day; });
}

/// The count of whole units, which starts again after `units_in_cycle`.
NodePtr MakeTimePart(const Nodes& arguments, int64_t unit_seconds, int64_t units_in_cycle) {
  return MakeRowFunction<int64_t>(
      {TypeKind::kInteger}, {CoerceArgument(arguments[0], TypeKind::kTimestamp)}, Failure::kNever,
      [=](int64_t micros) {
        const int64_t units = FloorDivide(micros, unit_seconds * kMicrosPerSecond);
        return units - FloorDivide(units, units_in_cycle) * units_in_cycle;
      });
}

NodePtr ToDate(const Nodes& arguments) { return CoerceArgument(arguments[0], TypeKind::kDate); }

NodePtr DateDiff(const Nodes& arguments) {
  return MakeRowFunction<int64_t, int64_t>(
      {TypeKind::kInteger},
      {CoerceArgument(arguments[0], TypeKind::kDate),
       CoerceArgument(arguments[1], TypeKind::kDate)},
      Failure::kPossible, [](int64_t end, int64_t start) {
        if (!FitsInteger(TypeKind::kInteger, end - start)) {
          FailOverflow(std::format("a difference of {} days", end - start), {TypeKind::kInteger});
        }
        return end - start;
      });
}

NodePtr Hour(const Nodes& arguments) { return MakeTimePart(arguments, 3600, 24); }
NodePtr Minute(const Nodes& arguments) { return MakeTimePart(arguments, 60, 60); }

NodePtr SecondWithFraction(const Nodes& arguments) {
  return MakeScalar(Type::Decimal(8, 6), CoerceArguments(arguments, "T"), [](const Row& row) {
    return Constant(Int128{FloorModulo(row.Integer(0), 60 * kMicrosPerSecond)});
  });
}

template <int64_t (*kPart)(int64_t days)>
NodePtr PartOfDay(const Nodes& arguments) {
  return MakeTyped(TypeKind::kInteger, "D", arguments,
                   [](const Row& row) -> Constant { return kPart(row.Integer(0)); });
}

/// An ISO week belongs to the year of its Thursday.
int64_t ThursdayOf(int64_t days) { return CheckedDays(days - WeekdayOf(days) + 3); }
int64_t WeekOfYear(int64_t days) { return (DayOfYear(ThursdayOf(days)) + 6) / 7; }
int64_t YearOfWeek(int64_t days) { return CivilOfDay(ThursdayOf(days)).year; }
int64_t DayFromSunday(int64_t days) { return WeekdayOf(days + 1) + 1; }
int64_t DayFromMonday(int64_t days) { return WeekdayOf(days) + 1; }

NodePtr DatePart(const Nodes& arguments) {
  struct Part {
    std::string_view names;
    NodePtr (*bind)(const Nodes&);
  };
  constexpr auto kParts = std::to_array<Part>({
      {" YEAR Y YEARS YR YRS ", Year},
      {" YEAROFWEEK ", PartOfDay<YearOfWeek>},
      {" QUARTER QTR ", Quarter},
      {" MONTH MON MONS MONTHS ", Month},
      {" WEEK W WEEKS ", PartOfDay<WeekOfYear>},
      {" DAY D DAYS ", Day},
      {" DAYOFWEEK DOW ", PartOfDay<DayFromSunday>},
      {" DAYOFWEEK_ISO DOW_ISO ", PartOfDay<DayFromMonday>},
      {" DOY ", PartOfDay<DayOfYear>},
      {" HOUR H HOURS HR HRS ", Hour},
      {" MINUTE M MIN MINS MINUTES ", Minute},
      {" SECOND S SEC SECONDS SECS ", SecondWithFraction},
  });
  const std::string* name = RequireConstantText(*arguments[0], "the field");
  if (name == nullptr) return MakeLiteral({TypeKind::kDouble});
  for (const auto& [names, bind] : kParts) {
    if (!name->contains(' ') && names.contains(" " + ToUpperCase(*name) + " ")) {
      return bind({arguments[1]});
    }
  }
  Fail(ErrorCode::kInvalidExpression,
       "the field {} is not supported. Use YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, "
       "DOW_ISO, DOY, HOUR, MINUTE or SECOND.",
       Quoted(*name));
}

/// A null pointer for an unknown name, for which Spark truncates to null.
const TimeUnit* TruncationUnit(const Node& argument) {
  const std::string* text = RequireConstantText(argument, "the unit");
  const std::string name = text == nullptr ? "" : FoldCase(*text);
  if (name == "yyyy" || name == "yy") return FindTimeUnit("YEAR");
  if (name == "mm" || name == "mon") return FindTimeUnit("MONTH");
  return FindTimeUnit(name == "dd" ? "DAY" : name);
}

bool IsCalendarUnit(const TimeUnit& unit) { return unit.months != 0 || unit.name == "WEEK"; }

int64_t FirstDayOf(const TimeUnit& unit, int64_t days) {
  if (unit.months == 0) return CheckedDays(days - WeekdayOf(days));
  const CivilDate date = CivilOfDay(days);
  return CheckedDaysOfCivil(
      {date.year, date.month - (date.month - 1) % static_cast<int>(unit.months), 1});
}

NodePtr TruncateDate(const Nodes& arguments) {
  const NodePtr date = ToDate(arguments);
  const TimeUnit* unit = TruncationUnit(*arguments[1]);
  if (unit == nullptr || !IsCalendarUnit(*unit)) return MakeLiteral(date->type);
  return MakeScalar(date->type, {date}, [unit](const Row& row) -> Constant {
    return FirstDayOf(*unit, row.Integer(0));
  });
}

NodePtr TruncateTimestamp(const Nodes& arguments) {
  const NodePtr time = CoerceArgument(arguments[1], TypeKind::kTimestamp);
  const TimeUnit* unit = TruncationUnit(*arguments[0]);
  if (unit == nullptr) return MakeLiteral(time->type);
  return MakeScalar(time->type, {time}, [unit](const Row& row) -> Constant {
    const int64_t micros = row.Integer(0);
    return CheckedMicros(IsCalendarUnit(*unit)
                             ? Int128{FirstDayOf(*unit, FloorDivide(micros, kMicrosPerDay))} *
                                   kMicrosPerDay
                             : Int128{micros} - FloorModulo(micros, unit->micros));
  });
}

int64_t MonthsApart(CivilDate from, CivilDate to) {
  return (int64_t{to.year} - from.year) * 12 + to.month - from.month;
}

/// The part of a month counts in 31 days, except between the same or the last days of months.
Constant MonthsBetween(const Row& row) {
  const int64_t end_day = FloorDivide(row.Integer(0), kMicrosPerDay);
  const int64_t start_day = FloorDivide(row.Integer(1), kMicrosPerDay);
  const CivilDate end = CivilOfDay(end_day);
  const CivilDate start = CivilOfDay(start_day);
  const auto months = static_cast<double>(MonthsApart(start, end));
  if (end.day == start.day ||
      (end_day == LastDayOfMonth(end_day) && start_day == LastDayOfMonth(start_day))) {
    return months;
  }
  const auto second = [&](std::size_t i) {
    return FloorModulo(row.Integer(i), kMicrosPerDay) / kMicrosPerSecond;
  };
  const int64_t seconds = (end.day - start.day) * kSecondsPerDay + second(0) - second(1);
  const double exact = months + static_cast<double>(seconds) / (31 * kSecondsPerDay);
  return row.size() > 2 && row.Integer(2) == 0 ? exact : std::floor(exact * 1e8 + 0.5) / 1e8 + 0.0;
}

/// The parser has checked the unit.
const TimeUnit& UnitArgument(const Nodes& arguments) {
  return *FindTimeUnit(As<std::string_view>(arguments[0]->value));
}

NodePtr TimestampAdd(const Nodes& arguments) {
  const NodePtr time = arguments[2]->type.is_timestamp()
                           ? arguments[2]
                           : CoerceArgument(arguments[2], TypeKind::kTimestamp);
  return MakeScalar(time->type, {CoerceArgument(arguments[1], TypeKind::kLong), time},
                    [unit = UnitArgument(arguments)](const Row& row) -> Constant {
                      const Int128 count = row.Integer(0);
                      return unit.months != 0
                                 ? AddMonthsToMicros(row.Integer(1), count * unit.months)
                                 : CheckedMicros(row.Integer(1) + count * unit.micros);
                    });
}

int64_t WholeMonthsBetween(int64_t start, int64_t end) {
  const int64_t start_day = FloorDivide(start, kMicrosPerDay);
  int64_t end_day = FloorDivide(end, kMicrosPerDay);
  // As in Java, a last day that is not whole does not count.
  const int64_t later = FloorModulo(end, kMicrosPerDay) - FloorModulo(start, kMicrosPerDay);
  if (end_day > start_day && later < 0) --end_day;
  if (end_day < start_day && later > 0) ++end_day;
  const CivilDate from = CivilOfDay(start_day);
  const CivilDate to = CivilOfDay(end_day);
  return (MonthsApart(from, to) * 32 + to.day - from.day) / 32;
}

NodePtr TimestampDiff(const Nodes& arguments) {
  return MakeScalar({TypeKind::kLong}, CoerceArguments({arguments[1], arguments[2]}, "TT"),
                    [unit = UnitArgument(arguments)](const Row& row) -> Constant {
                      const int64_t start = row.Integer(0);
                      const int64_t end = row.Integer(1);
                      return unit.months != 0 ? WholeMonthsBetween(start, end) / unit.months
                                              : CheckedMicros((Int128{end} - start) / unit.micros);
                    });
}

NodePtr DateAdd(const Nodes& a) { return MakeDateShift(Arithmetic::kAdd, a[0], a[1]); }
Constant LastDay(const Row& row) { return LastDayOfMonth(row.Integer(0)); }

Constant NextDay(const Row& row) {
  constexpr std::array<std::string_view, 7> kDays = {"MONDAY", "TUESDAY",  "WEDNESDAY", "THURSDAY",
                                                     "FRIDAY", "SATURDAY", "SUNDAY"};
  const std::string name = ToUpperCase(row.Text(1));
  for (int64_t weekday = 0; weekday < std::ssize(kDays); ++weekday) {
    const std::string_view whole = kDays[weekday];
    if (name != whole && name != whole.substr(0, 2) && name != whole.substr(0, 3)) continue;
    const int64_t tomorrow = row.Integer(0) + 1;
    return CheckedDays(tomorrow + FloorModulo(weekday - WeekdayOf(tomorrow), 7));
  }
  Fail(ErrorCode::kInvalidValue, "{} is not a day of the week. Write it like 'Monday' or 'Mon'.",
       Quoted(row.Text(1)));
}

Constant AddMonths(const Row& row) { return AddMonthsToDays(row.Integer(0), row.Integer(1)); }

constexpr auto kDateFunctions = std::to_array<Function>({
    {"current_timestamp", 0, 0, [](const Nodes& a) { return a[0]; }, true},
    {"now", 0, 0, [](const Nodes& a) { return a[0]; }, true},
    {"current_date", 0, 0, ToDate, true},
    {"year", 1, 1, Year},
    {"quarter", 1, 1, Quarter},
    {"month", 1, 1, Month},
    {"day", 1, 1, Day},
    {"dayofmonth", 1, 1, Day},
    {"dayofweek", 1, 1, PartOfDay<DayFromSunday>},
    {"weekday", 1, 1, PartOfDay<WeekdayOf>},
    {"dayofyear", 1, 1, PartOfDay<DayOfYear>},
    {"weekofyear", 1, 1, PartOfDay<WeekOfYear>},
    {"hour", 1, 1, Hour},
    {"minute", 1, 1, Minute},
    {"second", 1, 1, [](const Nodes& a) { return MakeTimePart(a, 1, 60); }},
    {"extract", 2, 2, DatePart},
    {"date_part", 2, 2, DatePart},
    {"datepart", 2, 2, DatePart},
    {"date", 1, 1, ToDate},
    {"date_add", 2, 2, DateAdd},
    {"dateadd", 2, 2, DateAdd},
    {"date_sub", 2, 2,
     [](const Nodes& a) { return MakeDateShift(Arithmetic::kSubtract, a[0], a[1]); }},
    {"datediff", 2, 2, DateDiff},
    {"date_diff", 2, 2, DateDiff},
    {"last_day", 1, 1, [](const Nodes& a) { return MakeTyped(TypeKind::kDate, "D", a, LastDay); }},
    {"next_day", 2, 2, [](const Nodes& a) { return MakeTyped(TypeKind::kDate, "Ds", a, NextDay); }},
    {"add_months", 2, 2,
     [](const Nodes& a) { return MakeTyped(TypeKind::kDate, "Di", a, AddMonths); }},
    {"months_between", 2, 3,
     [](const Nodes& a) { return MakeTyped(TypeKind::kDouble, "TTt", a, MonthsBetween); }},
    {"trunc", 2, 2, TruncateDate},
    {"date_trunc", 2, 2, TruncateTimestamp},
    {"timestampadd", 3, 3, TimestampAdd},
    {"timestampdiff", 3, 3, TimestampDiff},
});

}  // namespace

std::span<const Function> DateFunctions() { return kDateFunctions; }

}  // namespace fluvial::expr

#include <array>

#include "base/calendar.h"
#include "expr/arithmetic.h"
#include "expr/coercion.h"
#include "expr/functions.h"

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

constexpr auto kDateFunctions = std::to_array<Function>({
    {"current_timestamp", 0, 0, [](const Nodes& a) { return a[0]; }, true},
    {"now", 0, 0, [](const Nodes& a) { return a[0]; }, true},
    {"current_date", 0, 0, ToDate, true},
    {"year", 1, 1, Year},
    {"quarter", 1, 1, Quarter},
    {"month", 1, 1, Month},
    {"day", 1, 1, Day},
    {"hour", 1, 1, [](const Nodes& a) { return MakeTimePart(a, 3600, 24); }},
    {"minute", 1, 1, [](const Nodes& a) { return MakeTimePart(a, 60, 60); }},
    {"second", 1, 1, [](const Nodes& a) { return MakeTimePart(a, 1, 60); }},
    {"to_date", 1, 1, ToDate},
    {"date", 1, 1, ToDate},
    {"date_add", 2, 2, [](const Nodes& a) { return MakeDateShift(Arithmetic::kAdd, a[0], a[1]); }},
    {"date_sub", 2, 2,
     [](const Nodes& a) { return MakeDateShift(Arithmetic::kSubtract, a[0], a[1]); }},
    {"datediff", 2, 2, DateDiff},
});

}  // namespace

std::span<const Function> DateFunctions() { return kDateFunctions; }

}  // namespace fluvial::expr

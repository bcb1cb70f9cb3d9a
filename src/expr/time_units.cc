#include "expr/time_units.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "expr/values.h"

namespace fluvial::expr {
namespace {

constexpr auto kTimeUnits = std::to_array<TimeUnit>({
    {"YEAR", 12, 0},
    {"QUARTER", 3, 0},
    {"MONTH", 1, 0},
    {"WEEK", 0, 7 * kMicrosPerDay},
    {"DAY", 0, kMicrosPerDay},
    {"HOUR", 0, 3600 * kMicrosPerSecond},
    {"MINUTE", 0, 60 * kMicrosPerSecond},
    {"SECOND", 0, kMicrosPerSecond},
    {"MILLISECOND", 0, kMicrosPerMilli},
    {"MICROSECOND", 0, 1},
});

[[noreturn]] void FailOutOfTime(std::string_view type) {
  Fail(ErrorCode::kInvalidValue, "the result overflows the type {}. Use smaller numbers.", type);
}

}  // namespace

const TimeUnit* FindTimeUnit(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kTimeUnits, [&](const TimeUnit& unit) { return EqualsIgnoringCase(unit.name, name); });
  return found == kTimeUnits.end() ? nullptr : found;
}

std::int64_t CheckedMicros(Int128 micros) {
  if (!FitsInteger(TypeKind::kLong, micros)) FailOutOfTime("timestamp");
  return static_cast<std::int64_t>(micros);
}

std::int64_t CheckedDays(Int128 days) {
  if (!FitsInteger(TypeKind::kDate, days)) FailOutOfTime("date");
  return static_cast<std::int64_t>(days);
}

std::int64_t CheckedDaysOfCivil(CivilDate date) {
  const auto days = DaysOfCivil(date);
  if (!days) {
    Fail(ErrorCode::kInvalidValue, "there is no day {} in month {} of the year {}. Correct it.",
         date.day, date.month, date.year);
  }
  return *days;
}

std::int64_t DayOfYear(std::int64_t days) {
  return days - CheckedDaysOfCivil({CivilOfDay(days).year, 1, 1}) + 1;
}

std::int64_t AddMonthsToDays(std::int64_t days, Int128 months) {
  const CivilDate from = CivilOfDay(days);
  // More months than a date has days are out of its range too.
  const std::int64_t month = CheckedDays(Int128{from.year} * 12 + from.month - 1 + months);
  CivilDate to{static_cast<int>(FloorDivide(month, 12)),
               static_cast<int>(FloorModulo(month, 12)) + 1, from.day};
  while (to.day > 28 && !DaysOfCivil(to)) --to.day;
  const auto result = DaysOfCivil(to);
  if (!result) FailOutOfTime("date");
  return *result;
}

std::int64_t AddMonthsToMicros(std::int64_t micros, Int128 months) {
  const Int128 days = AddMonthsToDays(FloorDivide(micros, kMicrosPerDay), months);
  return CheckedMicros(days * kMicrosPerDay + FloorModulo(micros, kMicrosPerDay));
}

std::int64_t LastDayOfMonth(std::int64_t days) {
  return AddMonthsToDays(CheckedDays(days - CivilOfDay(days).day + 1), 1) - 1;
}

}  // namespace fluvial::expr

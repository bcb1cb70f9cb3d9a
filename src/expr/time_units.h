#pragma once

#include <cstdint>
#include <string_view>

#include "base/calendar.h"
#include "base/numbers.h"

// Calendar arithmetic on days and microseconds. What leaves their range throws kInvalidValue.

namespace fluvial::expr {

inline constexpr std::int64_t kSecondsPerDay = 86'400;

/// A number of months, or else of microseconds.
struct TimeUnit {
  std::string_view name;
  std::int64_t months;
  std::int64_t micros;
};

/// From YEAR to MICROSECOND, in any letter case. A null pointer for any other name.
const TimeUnit* FindTimeUnit(std::string_view name);

constexpr std::int64_t FloorModulo(std::int64_t value, std::int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

std::int64_t CheckedMicros(Int128 micros);
std::int64_t CheckedDays(Int128 days);
std::int64_t CheckedDaysOfCivil(CivilDate date);

inline CivilDate CivilOfDay(std::int64_t days) {
  return CivilOfDays(static_cast<std::int32_t>(days));
}

/// Monday is 0.
constexpr std::int64_t WeekdayOf(std::int64_t days) { return FloorModulo(days + 3, 7); }

/// From 1.
std::int64_t DayOfYear(std::int64_t days);

/// A day that the new month lacks becomes its last.
std::int64_t AddMonthsToDays(std::int64_t days, Int128 months);
std::int64_t AddMonthsToMicros(std::int64_t micros, Int128 months);

std::int64_t LastDayOfMonth(std::int64_t days);

}  // namespace fluvial::expr

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Dates are days, and times microseconds, since 1970 in the proleptic Gregorian calendar.

namespace fluvial {

inline constexpr std::int64_t kMicrosPerMilli = 1000;
inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

/// Division that rounds down, so that times before 1970 fall in the right day. `divisor` > 0.
constexpr std::int64_t FloorDivide(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

struct CivilDate {
  int year;
  int month;
  int day;
};

CivilDate CivilOfDays(std::int32_t days);

/// Absent if there is no such day.
std::optional<std::int32_t> DaysOfCivil(CivilDate date);

/// "2024-03-01". Years outside 0 to 9999 get a sign.
std::string FormatDate(std::int32_t days);

/// "2024-03-01 12:00:00.25", without a zone. The fraction has at least `min_fraction_digits`,
/// and as many more as it needs.
std::string FormatDateTime(std::int64_t micros, char separator = ' ', int min_fraction_digits = 0);

/// Reads `[+-]yyyy-m[m]-d[d]`, and nothing else.
std::optional<std::int32_t> ParseDate(std::string_view text);

struct DateTime {
  std::int64_t local_micros;                  ///< As written, ignoring the zone.
  std::optional<std::int64_t> offset_micros;  ///< East of UTC, if a zone was written.
  bool dropped_digits;                        ///< The fraction went beyond microseconds.

  /// A time without a zone counts as UTC.
  std::int64_t utc_micros() const { return local_micros - offset_micros.value_or(0); }
};

/// Reads a date, then optionally `T` or a space with `h[h]:mm[:ss[.f...]]`, then optionally a
/// zone: `Z`, `UTC`, `GMT`, `+hh`, `+hhmm` or `+hh:mm`, which a space may precede.
std::optional<DateTime> ParseDateTime(std::string_view text);

}  // namespace fluvial

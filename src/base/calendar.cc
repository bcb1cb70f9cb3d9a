#include "base/calendar.h"

#include <array>
#include <cstdlib>
#include <utility>

namespace fluvial {
namespace {

// Years are counted from March, which puts the leap day last; 400 of them always have equal length.
constexpr std::int64_t kDaysPer400Years = 146'097;
constexpr std::int64_t kDaysFromYearZeroMarchTo1970 = 719'468;
constexpr std::int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;

std::int64_t DaysBeforeYear(std::int64_t year) {
  return year * 365 + FloorDivide(year, 4) - FloorDivide(year, 100) + FloorDivide(year, 400);
}

int DaysBeforeMonth(int months_since_march) { return (153 * months_since_march + 2) / 5; }

int DaysInMonth(int year, int month) {
  constexpr std::array kDays = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  return kDays[month - 1] + (month == 2 && leap ? 1 : 0);
}

void AppendPadded(std::int64_t value, int width, std::string& out) {
  const std::string digits = std::to_string(value);
  if (std::ssize(digits) < width) out.append(width - digits.size(), '0');
  out += digits;
}

class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  bool Take(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  /// A number of `min` to `max` digits, or -1.
  int Digits(std::size_t min, std::size_t max) {
    int value = 0;
    std::size_t count = 0;
    for (; count < max && count < rest_.size() && rest_[count] >= '0' && rest_[count] <= '9';
         ++count) {
      value = value * 10 + (rest_[count] - '0');
    }
    if (count < min) return -1;
    rest_.remove_prefix(count);
    return value;
  }

 private:
  std::string_view rest_;
};

std::optional<std::int32_t> TakeDate(Cursor& cursor) {
  const bool negative = cursor.Take("-");
  if (!negative) cursor.Take("+");
  const int year = cursor.Digits(4, 7);
  if (year < 0 || !cursor.Take("-")) return std::nullopt;
  const int month = cursor.Digits(1, 2);
  if (!cursor.Take("-")) return std::nullopt;
  return DaysOfCivil({negative ? -year : year, month, cursor.Digits(1, 2)});
}

std::optional<std::int64_t> TakeTimeOfDay(Cursor& cursor, bool& dropped_digits) {
  const int hour = cursor.Digits(1, 2);
  const int minute = cursor.Take(":") ? cursor.Digits(2, 2) : -1;
  const bool has_seconds = cursor.Take(":");
  const int second = has_seconds ? cursor.Digits(2, 2) : 0;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59) {
    return std::nullopt;
  }
  std::int64_t micros = (hour * 60 + minute) * kMicrosPerMinute + second * kMicrosPerSecond;
  if (has_seconds && cursor.Take(".")) {
    std::int64_t weight = kMicrosPerSecond;
    for (int digit = cursor.Digits(1, 1); digit >= 0; digit = cursor.Digits(1, 1)) {
      weight /= 10;
      micros += digit * weight;
      dropped_digits |= weight == 0 && digit != 0;
    }
    if (weight == kMicrosPerSecond) return std::nullopt;
  }
  return micros;
}

std::optional<std::int64_t> TakeZone(Cursor& cursor) {
  cursor.Take(" ");
  if (cursor.Take("Z") || cursor.Take("UTC") || cursor.Take("GMT")) return 0;
  const bool west = cursor.Take("-");
  if (!west && !cursor.Take("+")) return std::nullopt;
  const int hours = cursor.Digits(2, 2);
  const int minutes = cursor.Take(":") || !cursor.done() ? cursor.Digits(2, 2) : 0;
  if (hours < 0 || hours > 18 || minutes < 0 || minutes > 59) return std::nullopt;
  return (hours * 60 + minutes) * (west ? -kMicrosPerMinute : kMicrosPerMinute);
}

}  // namespace

CivilDate CivilOfDays(std::int32_t days) {
  const std::int64_t since_zero = days + kDaysFromYearZeroMarchTo1970;
  std::int64_t year = FloorDivide(since_zero * 400, kDaysPer400Years);
  if (DaysBeforeYear(year + 1) <= since_zero) ++year;
  const auto day_of_year = static_cast<int>(since_zero - DaysBeforeYear(year));
  const int months_since_march = (5 * day_of_year + 2) / 153;
  const int month = (months_since_march + 2) % 12 + 1;
  return {static_cast<int>(year) + (month <= 2 ? 1 : 0), month,
          day_of_year - DaysBeforeMonth(months_since_march) + 1};
}

std::optional<std::int32_t> DaysOfCivil(CivilDate date) {
  if (date.month < 1 || date.month > 12 || date.day < 1 ||
      date.day > DaysInMonth(date.year, date.month)) {
    return std::nullopt;
  }
  const std::int64_t days = DaysBeforeYear(std::int64_t{date.year} - (date.month <= 2 ? 1 : 0)) +
                            DaysBeforeMonth((date.month + 9) % 12) + date.day - 1 -
                            kDaysFromYearZeroMarchTo1970;
  if (!std::in_range<std::int32_t>(days)) return std::nullopt;
  return static_cast<std::int32_t>(days);
}

std::string FormatDate(std::int32_t days) {
  const CivilDate date = CivilOfDays(days);
  std::string text;
  if (date.year < 0) text += '-';
  if (date.year > 9999) text += '+';
  AppendPadded(std::abs(date.year), 4, text);
  AppendPadded(date.month, 2, text += '-');
  AppendPadded(date.day, 2, text += '-');
  return text;
}

std::string FormatDateTime(std::int64_t micros, char separator, int min_fraction_digits) {
  const std::int64_t of_day = (micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay;
  const std::int64_t seconds = of_day / kMicrosPerSecond;
  std::string text = FormatDate(static_cast<std::int32_t>(FloorDivide(micros, kMicrosPerDay)));
  AppendPadded(seconds / 3600, 2, text += separator);
  AppendPadded(seconds / 60 % 60, 2, text += ':');
  AppendPadded(seconds % 60, 2, text += ':');
  std::int64_t fraction = of_day % kMicrosPerSecond;
  int digits = 6;
  for (; digits > min_fraction_digits && fraction % 10 == 0; --digits) fraction /= 10;
  if (digits > 0) AppendPadded(fraction, digits, text += '.');
  return text;
}

std::optional<std::int32_t> ParseDate(std::string_view text) {
  Cursor cursor(text);
  const auto days = TakeDate(cursor);
  return cursor.done() ? days : std::nullopt;
}

std::optional<DateTime> ParseDateTime(std::string_view text) {
  Cursor cursor(text);
  const auto days = TakeDate(cursor);
  if (!days) return std::nullopt;
  DateTime parsed{};
  std::optional<std::int64_t> of_day = 0;
  if (cursor.Take("T") || cursor.Take(" ")) {
    of_day = TakeTimeOfDay(cursor, parsed.dropped_digits);
    if (of_day && !cursor.done()) {
      parsed.offset_micros = TakeZone(cursor);
      if (!parsed.offset_micros) return std::nullopt;
    }
  }
  std::int64_t utc = 0;
  if (!of_day || !cursor.done() ||
      __builtin_mul_overflow(*days, kMicrosPerDay, &parsed.local_micros) ||
      __builtin_add_overflow(parsed.local_micros, *of_day, &parsed.local_micros) ||
      __builtin_sub_overflow(parsed.local_micros, parsed.offset_micros.value_or(0), &utc)) {
    return std::nullopt;
  }
  return parsed;
}

}  // namespace fluvial

#include "expr/timestamp_text.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "expr/values.h"

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::string_view;

constexpr std::size_t kMaxYearDigits = 6;
constexpr int64_t kMaxOffsetSeconds = int64_t{18} * 3600;

string_view TakeDigitRun(string_view& text) {
  const string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool TakePrefix(string_view& text, string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

struct Clock {
  int64_t seconds = 0;
  int fields = 0;
};

/// h[:m[:s]]
std::optional<Clock> TakeClock(string_view& text) {
  Clock clock;
  for (const int64_t unit : {3600, 60, 1}) {
    if (clock.fields > 0 && !TakePrefix(text, ":")) break;
    const string_view digits = TakeDigitRun(text);
    const auto value = digits.size() <= 2 ? ParseNumber<int>(digits) : std::nullopt;
    if (!value || *value > (clock.fields == 0 ? 23 : 59)) return std::nullopt;
    clock.seconds += *value * unit;
    ++clock.fields;
  }
  return clock;
}

/// Seconds east of UTC.
std::optional<int64_t> ReadZoneOffset(string_view zone) {
  if (zone == "Z") return 0;
  if (TakePrefix(zone, "UTC") || TakePrefix(zone, "UT") || TakePrefix(zone, "GMT")) {
    if (zone.empty()) return 0;
  }
  const bool west = TakePrefix(zone, "-");
  if (!west && !TakePrefix(zone, "+")) return std::nullopt;
  std::string with_colons(zone);
  if (!zone.contains(':') && (zone.size() == 4 || zone.size() == 6)) {
    for (std::size_t at = zone.size() - 2; at > 0; at -= 2) with_colons.insert(at, ":");
  }
  string_view rest = with_colons;
  const auto clock = TakeClock(rest);
  if (!clock || !rest.empty() || clock->seconds > kMaxOffsetSeconds) return std::nullopt;
  // Only hours may have one digit beside seconds.
  if (clock->fields == 3 && with_colons.size() - with_colons.find(':') != 6) return std::nullopt;
  return west ? -clock->seconds : clock->seconds;
}

bool MayNameZone(string_view zone) {
  return zone.size() > 2 ? zone[0] >= 'A' && zone[0] <= 'Z' : zone == "GB" || zone == "NZ";
}

/// A time of day with its zone, on 1970-01-01.
TimestampText ReadTimeOfDay(string_view text) {
  const auto clock = TakeClock(text);
  if (!clock || (clock->fields < 3 && !text.empty())) return {};
  DateTime time{.local_micros = clock->seconds * kMicrosPerSecond};
  if (TakePrefix(text, ".")) {
    int64_t weight = kMicrosPerSecond;
    for (const char digit : TakeDigitRun(text)) {
      weight /= 10;
      time.local_micros += (digit - '0') * weight;
      time.dropped_digits |= weight == 0 && digit != '0';
    }
  }
  if (text.empty()) return {time};
  const auto offset = ReadZoneOffset(Trim(text));
  if (!offset) return {.needs_surroundings = MayNameZone(Trim(text))};
  time.offset_micros = *offset * kMicrosPerSecond;
  return {time};
}

}  // namespace

std::optional<std::int32_t> ReadPartialDate(string_view text) {
  if (text.empty()) return std::nullopt;
  std::string whole(text);
  for (auto parts = std::ranges::count(text.substr(1), '-'); parts < 2; ++parts) whole += "-1";
  return ParseDate(whole);
}

TimestampText ReadTimestamp(string_view text) {
  if (text.empty()) return {};
  if (string_view rest = text; TakePrefix(rest, "T") || text.substr(0, 3).contains(':')) {
    const TimestampText time = ReadTimeOfDay(rest);
    return {.needs_surroundings = time.value || time.needs_surroundings};
  }
  string_view year = text.substr(text[0] == '+' || text[0] == '-' ? 1 : 0);
  if (TakeDigitRun(year).size() > kMaxYearDigits) return {};

  const std::size_t separator = text.find_first_of(" T");
  const bool has_time = separator != string_view::npos;
  const auto days = has_time ? ParseDate(text.substr(0, separator)) : ReadPartialDate(text);
  if (!days) return {};
  TimestampText read = ReadTimeOfDay(has_time ? text.substr(separator + 1) : "0");
  if (!read.value) return read;
  const Int128 local = Int128{*days} * kMicrosPerDay + read.value->local_micros;
  if (!FitsInteger(TypeKind::kLong, local) ||
      !FitsInteger(TypeKind::kLong, local - read.value->offset_micros.value_or(0))) {
    return {};
  }
  read.value->local_micros = static_cast<int64_t>(local);
  return read;
}

}  // namespace fluvial::expr

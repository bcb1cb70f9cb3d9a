#pragma once

#include <optional>
#include <string_view>

#include "base/calendar.h"

// Spark's grammar for a timestamp: yyyy[-m[-d[ h[:m[:s[.f][zone]]]]]], where T may be the space.

namespace fluvial::expr {

struct TimestampText {
  std::optional<DateTime> value;
  /// There is no value, but Spark may find one: the zone has a name, or the date is left to be
  /// today's.
  bool needs_surroundings = false;
};

/// `text` has no white space at its ends.
TimestampText ReadTimestamp(std::string_view text);

/// Reads yyyy[-m[-d]], where a missing part is the first.
std::optional<std::int32_t> ReadPartialDate(std::string_view text);

}  // namespace fluvial::expr

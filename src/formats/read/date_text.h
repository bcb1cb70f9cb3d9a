#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/calendar.h"
#include "fluvial/files.h"

namespace fluvial::formats {

/// A date, perhaps with a time, as people write it: 2024-03-14, 2024/3/14, 14.03.2024, 3/14/2024,
/// 14-Mar-24, March 14th, 2024 or 2024年3月14日, then perhaps 2:30 PM or 14:30:00.5+01:00.
class DateText {
 public:
  /// Absent if trimmed `text` does not have the form of one.
  static std::optional<DateText> Read(std::string_view text);

  /// Absent if there is no such day. `order` matters only where the text leaves it open.
  std::optional<DateTime> As(DateOrder order) const;

  /// Whether As() needs the right order.
  bool depends_on_order() const;

  bool has_time() const { return has_time_; }
  /// Such a year is taken to be from 1969 to 2068, and could be any of the numbers.
  bool has_short_year() const { return form_ == Form::kShortYear || form_ == Form::kShortNamed; }
  /// Written in a way that version numbers are too: 2024.1.5 or 1.2.24.
  bool could_be_code() const { return could_be_code_; }

 private:
  enum class Form { kYearFirst, kYearLast, kShortYear, kShortNamed };

  bool ReadDate(std::string_view& text);
  bool ReadTime(std::string_view text);

  Form form_ = Form::kYearFirst;
  std::array<int, 3> parts_{};
  DateTime time_{};
  bool starts_with_month_name_ = false;
  bool has_time_ = false;
  bool could_be_code_ = false;
  std::optional<DateTime> iso_;
};

}  // namespace fluvial::formats

#include "formats/read/date_text.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "formats/read/number_text.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kMinDateBytes = 6;
constexpr std::size_t kMaxDateBytes = 64;
constexpr int kFirstShortYear = 69;  // As POSIX has it.

constexpr std::array<std::string_view, 12> kMonths = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

bool Take(std::string_view& text, std::string_view expected) {
  if (!EqualsIgnoringCase(text.substr(0, expected.size()), expected)) return false;
  text.remove_prefix(expected.size());
  return true;
}

std::string_view TakeWhile(std::string_view& text, bool (*belongs)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(taken.size());
  return taken;
}

/// Takes a name, or three letters or more of it, and returns its number from 1; or else 0.
int TakeName(std::string_view& text, std::span<const std::string_view> names) {
  std::string_view rest = text;
  const std::string_view word = TakeWhile(rest, IsLetter);
  if (word.size() < 3) return 0;
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return EqualsIgnoringCase(name.substr(0, word.size()), word);
  });
  if (found == names.end()) return 0;
  text = rest;
  return static_cast<int>(found - names.begin()) + 1;
}

struct DatePart {
  int value = 0;
  std::size_t digits = 0;  // 0 for a month's name.
  std::string_view separator;
};

std::optional<DatePart> TakePart(std::string_view& text, bool is_last) {
  DatePart part;
  const std::string_view digits = TakeWhile(text, IsDigit);
  part.digits = digits.size();
  if (digits.size() == 3 || digits.size() > 4) return std::nullopt;
  part.value = digits.empty() ? TakeName(text, kMonths)
                              : static_cast<int>(ParseShortInteger(digits).value_or(0));
  if (digits.empty() && part.value == 0) return std::nullopt;
  if (is_last) return part;
  for (const std::string_view suffix : {"st", "nd", "rd", "th"}) {
    if (text.starts_with(suffix)) text.remove_prefix(suffix.size());
  }
  part.separator = TakeWhile(text, [](char c) {
    return c == '/' || c == '-' || c == '.' || c == ' ' || c == ',' || (c & 0x80) != 0;
  });
  return part;
}

/// Whether the numbers are separated alike, or by the Chinese or Korean words for year and month.
bool SeparatesNumbers(std::string_view first, std::string_view second) {
  if (first == second) return first == "/" || first == "-" || first == "." || first == ". ";
  return (Trim(first) == "年" && Trim(second) == "月") ||
         (Trim(first) == "년" && Trim(second) == "월");
}

bool SeparatesName(std::string_view separator) {
  return separator.size() <= 2 && separator.find_first_not_of("/-., ") == std::string_view::npos;
}

}  // namespace

std::optional<DateText> DateText::Read(std::string_view text) {
  if (text.size() < kMinDateBytes || text.size() > kMaxDateBytes) return std::nullopt;
  DateText date;
  date.iso_ = ParseDateTime(text);
  if (date.iso_) {
    date.has_time_ = text.contains(':');
    // Part numbers such as 12345-1-2 are more common than years with five digits and no sign.
    date.could_be_code_ = IsDigit(text[0]) && text[4] != '-';
    return date;
  }
  if (TakeName(text, kWeekdays) != 0) TakeWhile(text, [](char c) { return c == ',' || c == ' '; });
  if (!date.ReadDate(text) || !date.ReadTime(text)) return std::nullopt;
  return date;
}

bool DateText::ReadDate(std::string_view& text) {
  const auto first = TakePart(text, false);
  const auto second = first ? TakePart(text, false) : std::nullopt;
  const auto third = second ? TakePart(text, true) : std::nullopt;
  if (!first || !second || !third || second->digits == 4 || third->digits == 0) return false;
  const bool is_named = first->digits == 0 || second->digits == 0;
  if (is_named ? !SeparatesName(first->separator) || !SeparatesName(second->separator)
               : !SeparatesNumbers(first->separator, second->separator)) {
    return false;
  }
  if (!Take(text, "日")) Take(text, "일");

  parts_ = {first->value, second->value, third->value};
  if (first->digits == 4) {
    could_be_code_ = first->separator == "." && second->digits + third->digits < 4;
    return third->digits <= 2;
  }
  if (third->digits == 1 || first->digits + second->digits == 0) return false;
  if (!is_named) {
    form_ = third->digits == 4 ? Form::kYearLast : Form::kShortYear;
    could_be_code_ =
        has_short_year() && first->separator == "." && first->digits + second->digits < 4;
    return true;
  }
  starts_with_month_name_ = first->digits == 0;
  if (starts_with_month_name_) std::swap(parts_[0], parts_[1]);
  if (third->digits == 4) std::swap(parts_[0], parts_[2]);
  form_ = third->digits == 4 ? Form::kYearFirst : Form::kShortNamed;
  return true;
}

bool DateText::ReadTime(std::string_view text) {
  if (text.empty()) return true;
  Take(text, ",");
  if (!Take(text, " at ") && !Take(text, "T") && !Take(text, " ")) return false;
  text = Trim(text);
  std::string iso = "1970-01-01 ";
  iso += TakeWhile(text, [](char c) { return IsDigit(c) || c == ':' || c == '.' || c == ','; });
  std::ranges::replace(iso, ',', '.');
  std::string_view rest = text;
  if (!Take(rest, " ")) Take(rest, "\u202F");
  const bool is_morning = Take(rest, "AM");
  const bool is_afternoon = !is_morning && Take(rest, "PM");
  const auto time = ParseDateTime(iso.append(is_morning || is_afternoon ? rest : text));
  if (!time) return false;
  time_ = *time;
  has_time_ = true;
  if (!is_morning && !is_afternoon) return true;

  constexpr std::int64_t kHalfDay = kMicrosPerDay / 2;
  if (time_.local_micros >= kHalfDay + kMicrosPerDay / 24) return false;
  time_.local_micros = time_.local_micros % kHalfDay + (is_afternoon ? kHalfDay : 0);
  return true;
}

bool DateText::depends_on_order() const {
  return has_short_year() || (form_ == Form::kYearLast && parts_[0] != parts_[1]);
}

std::optional<DateTime> DateText::As(DateOrder order) const {
  if (iso_) return iso_;
  // In "Mar 14, 25" the year can only be last.
  if (starts_with_month_name_) order = DateOrder::kDayMonthYear;
  CivilDate date{parts_[2], parts_[1], parts_[0]};
  if (form_ == Form::kYearFirst || (has_short_year() && order == DateOrder::kYearMonthDay)) {
    std::swap(date.year, date.day);
  } else if (order == DateOrder::kYearMonthDay) {
    return std::nullopt;
  } else if (order == DateOrder::kMonthDayYear && form_ != Form::kShortNamed) {
    std::swap(date.month, date.day);
  }
  if (has_short_year()) date.year += date.year >= kFirstShortYear ? 1900 : 2000;
  const auto days = DaysOfCivil(date);
  if (!days) return std::nullopt;
  DateTime time = time_;
  time.local_micros += *days * kMicrosPerDay;
  return time;
}

}  // namespace fluvial::formats

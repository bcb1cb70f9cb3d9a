#include "expr/time_pattern.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "base/text.h"
#include "expr/time_units.h"

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::string_view;
using PatternPart = TimePattern::Part;

constexpr std::array<string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<string_view, 7> kDayNames = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                  "Friday", "Saturday", "Sunday"};

// The letters, and how often each may be repeated. Those from E on cannot be parsed.
constexpr string_view kPatternLetters = "yMdHhmsSaXZEDQ";
constexpr string_view kMaxLetterCounts = "44222229133432";

[[noreturn]] void FailTimePattern(string_view pattern, string_view problem) {
  Fail(ErrorCode::kInvalidExpression,
       "cannot use the datetime pattern {}: {}. Write it like 'yyyy-MM-dd HH:mm:ss.SSS'.",
       Quoted(pattern), problem);
}

/// Text in single quotes, where two of them stand for one.
std::string TakeQuotedText(string_view& rest, string_view pattern) {
  std::string text;
  for (rest.remove_prefix(1); !rest.starts_with('\'') || rest.starts_with("''");) {
    if (rest.empty()) FailTimePattern(pattern, "a quote is never closed");
    text += rest[0];
    rest.remove_prefix(rest[0] == '\'' ? 2 : 1);
  }
  rest.remove_prefix(1);
  return text.empty() ? "'" : text;
}

bool IsNumberPart(const PatternPart& part) {
  return string_view("ydHhmsS").contains(part.letter) || (part.letter == 'M' && part.count <= 2);
}

bool VariesInWidth(const PatternPart& part) { return part.count % 2 == 1 || part.letter == 'S'; }

/// Refuses what Java resolves by rules of its own.
void CheckParsable(const std::vector<PatternPart>& parts, string_view pattern) {
  std::string seen;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const PatternPart& part = parts[i];
    if (part.letter == 0) continue;
    if (kPatternLetters.find(part.letter) >= kPatternLetters.find('E')) {
      FailTimePattern(pattern, std::format("reading the letter {} is not supported", part.letter));
    }
    const char field = part.letter == 'h' ? 'H' : part.letter == 'Z' ? 'X' : part.letter;
    if (seen.contains(field)) FailTimePattern(pattern, "it has a field twice");
    seen += {field, part.letter};
    if (i + 1 < parts.size() && IsNumberPart(part) && IsNumberPart(parts[i + 1]) &&
        (VariesInWidth(part) || VariesInWidth(parts[i + 1]))) {
      FailTimePattern(pattern, "a number of varying width needs a separator beside it");
    }
  }
  if (seen.contains('a') && !seen.contains('h')) FailTimePattern(pattern, "a needs h");
  // Spark drops a smaller field of the time that comes without the larger ones.
  const std::array<string_view, 3> needs = {"mH", "sm", "Ss"};
  for (const string_view pair : needs) {
    if (!seen.contains(pair[0]) || seen.contains(pair[1])) continue;
    FailTimePattern(pattern, std::format("{} needs {}", pair[0], pair[1]));
  }
}

bool TakeIgnoringCase(string_view& text, string_view wanted) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  if (!std::ranges::equal(text.substr(0, wanted.size()), wanted, {}, lower, lower)) return false;
  text.remove_prefix(wanted.size());
  return true;
}

std::optional<int> TakeNumber(string_view& text, std::size_t min_digits, std::size_t max_digits) {
  const auto digits = std::min({text.find_first_not_of("0123456789"), text.size(), max_digits});
  if (digits < min_digits) return std::nullopt;
  const auto number = ParseNumber<int>(text.substr(0, digits));
  text.remove_prefix(digits);
  return number;
}

/// Minutes east of UTC.
std::optional<int> TakeOffset(string_view& text, const PatternPart& part) {
  if (part.letter == 'X' && TakeIgnoringCase(text, "Z")) return 0;
  const bool west = TakeIgnoringCase(text, "-");
  if (!west && !TakeIgnoringCase(text, "+")) return std::nullopt;
  const auto hours = TakeNumber(text, 2, 2);
  if (part.letter == 'X' && part.count == 3 && !TakeIgnoringCase(text, ":")) return std::nullopt;
  auto minutes = TakeNumber(text, 2, 2);
  if (!minutes && part.letter == 'X' && part.count == 1) minutes = 0;
  if (!hours || !minutes || *minutes > 59 || *hours * 60 + *minutes > 18 * 60) return std::nullopt;
  return (*hours * 60 + *minutes) * (west ? -1 : 1);
}

std::optional<int> TakeField(string_view& text, const PatternPart& part) {
  if (part.letter == 'X' || part.letter == 'Z') return TakeOffset(text, part);
  if (part.letter == 'a') {
    if (TakeIgnoringCase(text, "AM")) return 0;
    return TakeIgnoringCase(text, "PM") ? std::optional(12) : std::nullopt;
  }
  if (!IsNumberPart(part)) {
    for (int month = 0; month < 12; ++month) {
      if (TakeIgnoringCase(text, kMonthNames[month].substr(0, part.count == 3 ? 3 : 9))) {
        return month + 1;
      }
    }
    return std::nullopt;
  }
  if (part.letter == 'S') {
    const std::size_t before = text.size();
    const auto fraction = TakeNumber(text, 1, part.count);
    if (!fraction) return std::nullopt;
    return static_cast<int>(*fraction * Int128{kMicrosPerSecond} /
                            PowerOfTen(static_cast<int>(before - text.size())));
  }
  if (part.letter == 'y' && text.size() > 1 && string_view("+-").contains(text[0]) &&
      text[1] >= '0' && text[1] <= '9') {
    Fail(ErrorCode::kInvalidValue,
         "reading a year with a sign by a pattern, as in {}, is not supported. Use a CAST.",
         Quoted(text));
  }
  const auto number = TakeNumber(text, part.count, part.count % 2 == 0 ? part.count : 19);
  return number && part.letter == 'y' && part.count == 2 ? 2000 + *number : number;
}

std::string FormatField(const PatternPart& part, int64_t days, int64_t of_day) {
  const CivilDate date = CivilOfDay(days);
  const int64_t seconds = of_day / kMicrosPerSecond;
  const auto number = [&](int64_t value) { return std::format("{:0{}}", value, part.count); };
  const auto name = [&](string_view whole) {
    return std::string(part.count == 4 ? whole : whole.substr(0, 3));
  };
  switch (part.letter) {
    case 'y':
      if (date.year < 0 || date.year > 9999) {
        Fail(ErrorCode::kInvalidValue,
             "formatting the year {} by a pattern is not supported. Cast to STRING.", date.year);
      }
      return number(part.count == 2 ? date.year % 100 : date.year);
    case 'Q':
      return number((date.month + 2) / 3);
    case 'M':
      return part.count <= 2 ? number(date.month) : name(kMonthNames[date.month - 1]);
    case 'd':
      return number(date.day);
    case 'D':
      return number(DayOfYear(days));
    case 'E':
      return name(kDayNames[WeekdayOf(days)]);
    case 'H':
      return number(seconds / 3600);
    case 'h':
      return number((seconds / 3600 + 11) % 12 + 1);
    case 'a':
      return seconds < kSecondsPerDay / 2 ? "AM" : "PM";
    case 'm':
      return number(seconds / 60 % 60);
    case 's':
      return number(seconds % 60);
    case 'S':
      return std::format("{:06}000", of_day % kMicrosPerSecond).substr(0, part.count);
    case 'X':
      return "Z";
    case 'Z':
      return "+0000";
    default:
      return part.text;
  }
}

}  // namespace

TimePattern::TimePattern(string_view pattern, Use use) {
  for (string_view rest = pattern; !rest.empty();) {
    const char c = rest[0];
    if (c == '\'') {
      parts_.push_back({.text = TakeQuotedText(rest, pattern)});
      continue;
    }
    const std::size_t count = std::min(rest.find_first_not_of(c), rest.size());
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    const std::size_t known = kPatternLetters.find(c);
    if (!is_letter && !string_view("[]{}#").contains(c)) {
      parts_.push_back({.text = std::string(count, c)});
    } else if (known != string_view::npos &&
               std::cmp_less_equal(count, kMaxLetterCounts[known] - '0')) {
      parts_.push_back({c, static_cast<int>(count)});
    } else {
      FailTimePattern(pattern, std::format("{} is not supported", rest.substr(0, count)));
    }
    rest.remove_prefix(count);
  }
  if (use == Use::kParse) CheckParsable(parts_, pattern);
}

std::string TimePattern::Format(int64_t micros) const {
  std::string text;
  for (const Part& part : parts_) {
    text +=
        FormatField(part, FloorDivide(micros, kMicrosPerDay), FloorModulo(micros, kMicrosPerDay));
  }
  return text;
}

std::optional<int64_t> TimePattern::Parse(string_view text) const {
  std::array<int, 128> fields{};  // By letter.
  fields['y'] = 1970;
  fields['M'] = fields['d'] = 1;
  fields['h'] = 12;
  for (const Part& part : parts_) {
    if (part.letter == 0) {
      if (!TakeIgnoringCase(text, part.text)) return std::nullopt;
      continue;
    }
    const auto value = TakeField(text, part);
    if (!value) return std::nullopt;
    fields[static_cast<unsigned char>(part.letter)] = *value;
  }
  const auto days = DaysOfCivil({fields['y'], fields['M'], fields['d']});
  if (!text.empty() || !days || fields['H'] > 23 || fields['h'] < 1 || fields['h'] > 12 ||
      fields['m'] > 59 || fields['s'] > 59) {
    return std::nullopt;
  }
  const int hour = fields['H'] + fields['h'] % 12 + fields['a'];
  const int seconds = (hour * 60 + fields['m'] - fields['X'] - fields['Z']) * 60 + fields['s'];
  return CheckedMicros((Int128{*days} * kSecondsPerDay + seconds) * kMicrosPerSecond + fields['S']);
}

}  // namespace fluvial::expr

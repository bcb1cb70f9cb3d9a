#include "formats/read/value_profile.h"

#include <algorithm>
#include <format>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"

namespace fluvial::formats {
namespace {

/// After this many values that are plainly text, if they are the most, a block's others are not
/// looked at.
constexpr std::int64_t kTextsToGiveUp = 4;
constexpr std::size_t kMaxExampleCharacters = 60;
constexpr int kDigitsInEveryLong = 18;
constexpr int kDigitsInEveryDouble = 15;

constexpr std::size_t IndexOf(ValueKind kind) { return std::to_underlying(kind); }

/// Why text that a reader would call a number is not one.
std::optional<std::string_view> ExplainNearNumber(std::string_view text) {
  std::string scratch;
  const auto number = ReadNumber(text, '.', scratch);
  if (number && !number->has_leading_zero)
    return "is a string in the JSON; --type makes it a number";
  if (IsAmount(text)) return "has a currency or percent sign";
  return std::nullopt;
}

/// Whether the number is a spreadsheet's for a day from 1982 to 2064.
bool IsDaySerial(std::string_view plain, int whole_digits) {
  return whole_digits == 5 && plain[0] >= '3' && plain[0] <= '5';
}

bool NamesDays(std::string_view name) {
  const std::string folded = FoldCase(name);
  return std::ranges::any_of(
      std::to_array<std::string_view>({"date", "day", "datum", "日期"}),
      [&](std::string_view word) { return folded.starts_with(word) || folded.ends_with(word); });
}

}  // namespace

void ValueProfile::Example::Note(std::string_view value, const Place& at) {
  if (*this) return;
  text = Utf8Prefix(value, kMaxExampleCharacters);
  place = at;
}

std::string ValueProfile::Example::Describe() const {
  if (place.line == 0) return std::format("{} ({})", Quoted(text), *place.file);
  return std::format("{} ({}, line {})", Quoted(text), *place.file, place.line);
}

void ValueProfile::Numbers::Add(const NumberText& number, std::string_view text,
                                const Place& place) {
  whole_digits = std::max(whole_digits, number.whole_digits);
  scale = std::max(scale, number.scale);
  has_fraction |= number.has_fraction && !number.has_bare_exponent;
  if (!has_remainder && number.has_fraction) {
    has_remainder = !number.plain.ends_with(".000");
  }
  has_non_serial |= !IsDaySerial(number.plain, number.whole_digits);
  if (number.IsShortened()) shortened.Note(text, place);
  if (number.could_be_code) code.Note(text, place);
  if (number.whole_digits > kDigitsInEveryLong && !ParseNumber<std::int64_t>(number.plain)) {
    beyond_long.Note(text, place);
  }
  if (!beyond_double && !FitsDouble(number)) beyond_double.Note(text, place);
}

void ValueProfile::Numbers::Merge(const Numbers& later) {
  whole_digits = std::max(whole_digits, later.whole_digits);
  scale = std::max(scale, later.scale);
  has_fraction |= later.has_fraction;
  has_remainder |= later.has_remainder;
  has_non_serial |= later.has_non_serial;
  for (const auto trait : {&Numbers::unreadable, &Numbers::code, &Numbers::shortened,
                           &Numbers::beyond_long, &Numbers::beyond_double}) {
    (this->*trait).Note(later.*trait);
  }
}

void ValueProfile::Add(ValueKind kind, std::string_view text, const Place& place) {
  if (counts_[IndexOf(kind)]++ == 0) firsts_[IndexOf(kind)].Note(text, place);
  has_values_ = true;
}

bool ValueProfile::IsHopeless() const {
  const std::int64_t texts = counts_[IndexOf(ValueKind::kText)];
  return texts >= kTextsToGiveUp && texts > counts_[IndexOf(ValueKind::kNumber)] +
                                                counts_[IndexOf(ValueKind::kDate)] +
                                                counts_[IndexOf(ValueKind::kBoolean)];
}

void ValueProfile::AddText(std::string_view text, const Place& place, const Spelling& given) {
  if (IsHopeless()) {
    ++counts_[IndexOf(ValueKind::kText)];
    return;
  }
  text = TrimValue(text);
  if (text.empty()) return;
  // The kind that the column has had is tried first. No text is of two kinds.
  const bool has_dates = counts_[IndexOf(ValueKind::kDate)] > 0;
  if (has_dates && TryDate(text, place, given)) return;
  if (ReadBoolean(text)) {
    Add(ValueKind::kBoolean, text, place);
  } else if (!TryNumber(text, place, given) && (has_dates || !TryDate(text, place, given))) {
    AddOther(text, place);
  }
}

void ValueProfile::AddString(std::string_view text, const Place& place, const Spelling& given) {
  if (IsHopeless()) {
    ++counts_[IndexOf(ValueKind::kText)];
    return;
  }
  const std::string_view trimmed = TrimValue(text);
  if (!trimmed.empty() && !TryDate(trimmed, place, given)) AddOther(trimmed, place);
}

void ValueProfile::AddNumber(std::string_view text, const Place& place) {
  if (TryNumber(text, place, {.mark = DecimalMark::kPoint})) return;
  if (ReadNonFinite(text)) non_finite_.Note(text, place);
  Add(ReadNonFinite(text) ? ValueKind::kNumber : ValueKind::kText, text, place);
}

// Markers and NaN count for no kind: among numbers they are numbers, and alone they are text.
void ValueProfile::AddOther(std::string_view text, const Place& place) {
  has_values_ = true;
  if (IsNullMarker(text)) return;
  if (ReadNonFinite(text)) {
    non_finite_.Note(text, place);
  } else {
    Add(ValueKind::kText, text, place);
  }
}

bool ValueProfile::TryNumber(std::string_view text, const Place& place, const Spelling& given) {
  if (text.size() <= kDigitsInEveryDouble && ParseShortInteger(text)) {
    const std::string_view digits = text.substr(text[0] == '-' ? 1 : 0);
    if (digits.size() > 1 && digits[0] == '0') return false;
    for (Numbers* numbers : {&with_point_, &with_comma_}) {
      numbers->whole_digits = std::max(numbers->whole_digits, static_cast<int>(digits.size()));
      numbers->has_non_serial |= !IsDaySerial(text, static_cast<int>(digits.size()));
    }
    Add(ValueKind::kNumber, text, place);
    return true;
  }
  std::string scratch;
  const auto try_mark = [&](char mark, Numbers& numbers) {
    const auto number = ReadNumber(text, mark, scratch);
    if (!number || number->has_leading_zero) return false;
    numbers.Add(*number, text, place);
    return true;
  };
  const bool point_reads = given.mark != DecimalMark::kComma && try_mark('.', with_point_);
  // Once the point is known to be the mark, only values that contradict it are of interest.
  const bool tries_comma =
      given.mark != DecimalMark::kPoint && !(point_reads && with_comma_.unreadable);
  const bool comma_reads = tries_comma && try_mark(',', with_comma_);
  if (!point_reads && !comma_reads) return false;
  if (!point_reads) with_point_.unreadable.Note(text, place);
  if (!comma_reads) with_comma_.unreadable.Note(text, place);
  Add(ValueKind::kNumber, text, place);
  return true;
}

bool ValueProfile::TryDate(std::string_view text, const Place& place, const Spelling& given) {
  const auto date = DateText::Read(text);
  if (!date) return false;
  auto time = date->As(given.date_order.value_or(DateOrder::kDayMonthYear));
  if (!given.date_order && date->depends_on_order()) {
    const auto month_first = date->As(DateOrder::kMonthDayYear);
    if (date->has_short_year()) {
      short_year_.Note(text, place);
    } else if (time.has_value() != month_first.has_value()) {
      (time ? not_month_first_ : not_day_first_).Note(text, place);
    }
    if (!time) time = month_first;
  }
  if (!time) return false;
  if (date->could_be_code()) date_code_.Note(text, place);
  if (time->dropped_digits) beyond_micros_.Note(text, place);
  (time->offset_micros ? zoned_ : unzoned_).Note(text, place);
  has_time_ |= date->has_time();
  Add(ValueKind::kDate, text, place);
  return true;
}

void ValueProfile::Merge(const ValueProfile& later) {
  for (std::size_t kind = 0; kind < kKinds; ++kind) {
    counts_[kind] += later.counts_[kind];
    firsts_[kind].Note(later.firsts_[kind]);
  }
  has_values_ |= later.has_values_;
  has_time_ |= later.has_time_;
  with_point_.Merge(later.with_point_);
  with_comma_.Merge(later.with_comma_);
  using Self = ValueProfile;
  for (const auto trait :
       {&Self::non_finite_, &Self::lone_comma_, &Self::not_day_first_, &Self::not_month_first_,
        &Self::impossible_date_, &Self::short_year_, &Self::date_code_, &Self::zoned_,
        &Self::unzoned_, &Self::beyond_micros_}) {
    (this->*trait).Note(later.*trait);
  }
}

Spelling ValueProfile::Detect(Spelling given) const {
  // Where the values contradict each other the earliest decides, so that the error is at the other.
  const auto comes_first = [](const Example& a, const Example& b) {
    return a && (!b || a.place.line <= b.place.line);
  };
  const auto mostly = [&](ValueKind kind) { return MostCommonKind() == kind; };
  if (given.mark < DecimalMark::kPoint && mostly(ValueKind::kNumber)) {
    if (comes_first(with_comma_.unreadable, with_point_.unreadable)) {
      given.mark = DecimalMark::kPoint;
    } else if (with_point_.unreadable && given.may_detect_comma) {
      given.mark = DecimalMark::kComma;
    }
  }
  if (!given.date_order && mostly(ValueKind::kDate) && (not_month_first_ || not_day_first_)) {
    given.date_order = comes_first(not_month_first_, not_day_first_) ? DateOrder::kDayMonthYear
                                                                     : DateOrder::kMonthDayYear;
  }
  return given;
}

void ValueProfile::Settle(const Spelling& spelling) {
  if (spelling.mark == DecimalMark::kComma) {
    with_point_ = with_comma_;
  } else if (!with_comma_.unreadable) {
    lone_comma_ = with_point_.unreadable;
  }
  const bool is_month_first = spelling.date_order == DateOrder::kMonthDayYear;
  impossible_date_ = is_month_first ? not_month_first_ : not_day_first_;
}

ValueKind ValueProfile::MostCommonKind() const {
  // Text, which is first, loses a tie.
  const auto* most = std::max_element(counts_.begin() + 1, counts_.end());
  if (*most == 0 || *most < counts_[IndexOf(ValueKind::kText)]) return ValueKind::kText;
  return static_cast<ValueKind>(most - counts_.begin());
}

std::optional<ValueProfile::Obstacle> ValueProfile::FindNumberObstacle() const {
  const Numbers& numbers = with_point_;
  if (lone_comma_) return Obstacle{&lone_comma_, "is a number only with --decimal-comma"};
  if (numbers.unreadable) {
    return Obstacle{&numbers.unreadable, "has another decimal mark than the values before it"};
  }
  if (!numbers.has_fraction && numbers.code) {
    return Obstacle{&numbers.code, "may be a code; --type makes it a number"};
  }
  if (!numbers.has_fraction && numbers.beyond_long) {
    return Obstacle{&numbers.beyond_long, "has too many digits for a long"};
  }
  if (numbers.beyond_double &&
      (non_finite_ || numbers.whole_digits + numbers.scale > kMaxDecimalPrecision)) {
    return Obstacle{&numbers.beyond_double, "would lose digits as a double"};
  }
  return std::nullopt;
}

std::optional<ValueProfile::Obstacle> ValueProfile::FindDateObstacle() const {
  if (date_code_) return Obstacle{&date_code_, "may be a code; --type makes it a date"};
  if (short_year_) return Obstacle{&short_year_, "has a two-digit year, which needs --date-order"};
  if (impossible_date_) {
    return Obstacle{&impossible_date_,
                    "has day and month in another order than the dates before it"};
  }
  if (zoned_ && unzoned_) {
    return Obstacle{&unzoned_,
                    "has no time zone, unlike others; --type COLUMN=timestamp takes it as UTC"};
  }
  if (beyond_micros_) {
    return Obstacle{&beyond_micros_,
                    "goes beyond microseconds; --type COLUMN=timestamp drops those digits"};
  }
  return std::nullopt;
}

std::optional<ValueProfile::Obstacle> ValueProfile::FindObstacle(ValueKind kind) const {
  static constexpr std::array<std::string_view, kKinds> kReasons = {
      "",
      "is not a number like the others",
      "is not true or false like the others",
      "is not a date like the others",
      "is not an object like the others",
      "is not an array like the others"};
  for (std::size_t other = 0; other < kKinds; ++other) {
    if (other == IndexOf(kind) || counts_[other] == 0) continue;
    const std::string& text = firsts_[other].text;
    const bool is_code = text.starts_with('0') && std::ranges::all_of(text, IsDigit);
    return Obstacle{&firsts_[other], is_code ? "has a leading zero" : kReasons[IndexOf(kind)]};
  }
  if (kind == ValueKind::kNumber) return FindNumberObstacle();
  if (non_finite_) return Obstacle{&non_finite_, kReasons[IndexOf(kind)]};
  return kind == ValueKind::kDate ? FindDateObstacle() : std::nullopt;
}

ValueKind ValueProfile::kind() const {
  const ValueKind kind = MostCommonKind();
  return FindObstacle(kind) ? ValueKind::kText : kind;
}

Type ValueProfile::ScalarType() const {
  switch (kind()) {
    case ValueKind::kBoolean:
      return {TypeKind::kBoolean};
    case ValueKind::kDate:
      if (!has_time_) return {TypeKind::kDate};
      return {zoned_ ? TypeKind::kTimestamp : TypeKind::kTimestampNtz};
    case ValueKind::kNumber:
      if (!with_point_.has_fraction && !non_finite_) return {TypeKind::kLong};
      if (!with_point_.beyond_double) return {TypeKind::kDouble};
      // All the precision there is, so that larger values can be appended.
      return Type::Decimal(kMaxDecimalPrecision, with_point_.scale);
    default:
      return {TypeKind::kString};
  }
}

std::optional<std::string> ValueProfile::ExplainText() const {
  const ValueKind kind = MostCommonKind();
  const Example& first_text = firsts_[IndexOf(ValueKind::kText)];
  const auto obstacle =
      kind != ValueKind::kText
          ? FindObstacle(kind)
          : ExplainNearNumber(first_text.text).transform([&](std::string_view reason) {
              return Obstacle{&first_text, reason};
            });
  if (!obstacle) return std::nullopt;
  return std::format("because {} {}", obstacle->example->Describe(), obstacle->reason);
}

std::optional<std::string> ValueProfile::ExplainDoubt(std::string_view name) const {
  if (kind() != ValueKind::kNumber) return std::nullopt;
  if (with_point_.shortened) {
    return std::format(
        "has {}, which is how a spreadsheet shortens a long id. If it is one, its last digits are "
        "lost: save the column again as text",
        with_point_.shortened.Describe());
  }
  if (with_point_.has_non_serial || !NamesDays(name)) return std::nullopt;
  return std::format(
      "has numbers such as {}. If a spreadsheet wrote them for dates, format the column as dates "
      "and save it again",
      firsts_[IndexOf(ValueKind::kNumber)].Describe());
}

}  // namespace fluvial::formats

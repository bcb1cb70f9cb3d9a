#include <algorithm>
#include <array>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/intervals.h"
#include "expr/time_units.h"

namespace fluvial::expr {
namespace {

/// Singular or plural.
const TimeUnit* IntervalUnit(std::string_view word) {
  if (word.ends_with('s') || word.ends_with('S')) word.remove_suffix(1);
  const TimeUnit* unit = FindTimeUnit(word);
  return unit != nullptr && unit->name != "QUARTER" ? unit : nullptr;
}

/// Adds up the parts of one literal.
class IntervalReader {
 public:
  explicit IntervalReader(TokenStream& tokens) : tokens_(tokens), start_(tokens.Next()) {}

  Syntax Read() {
    if (!AtPart()) AddWords(tokens_.Next().text);
    while (AtPart()) {
      const bool negative = tokens_.Accept("-");
      if (!negative) tokens_.Accept("+");
      const std::string& amount = tokens_.Next().text;
      const TimeUnit& unit = *IntervalUnit(tokens_.Next().text);
      if (!has_months_ && !has_micros_ && tokens_.Accept("TO")) {
        AddRange(Trim(amount), negative, unit, IntervalUnit(tokens_.Next().text));
        break;
      }
      Add(Trim(amount), negative, unit);
    }
    return Finish();
  }

 private:
  [[noreturn]] void Refuse(
      std::string_view problem =
          "this is not a valid interval. Write it like INTERVAL 2 DAYS, "
          "INTERVAL '1 hour 30 minutes' or INTERVAL '1-6' YEAR TO MONTH") const {
    tokens_.FailAt(start_, problem);
  }

  bool AtPart() const {
    const std::size_t sign = tokens_.Peek().Is("+") || tokens_.Peek().Is("-") ? 1 : 0;
    const TokenKind amount = tokens_.Peek(sign).kind;
    const Token& unit = tokens_.Peek(sign + 1);
    return (amount == TokenKind::kNumber || amount == TokenKind::kString) &&
           unit.kind == TokenKind::kWord && IntervalUnit(unit.text) != nullptr;
  }

  /// Returns the magnitude that it added.
  Int128 Add(std::string_view amount, bool negative, const TimeUnit& unit) {
    const bool is_second = unit.micros == kMicrosPerSecond;
    const auto parsed = ParseDecimal(amount, 20, is_second ? 6 : 0);
    if (!parsed || parsed->rounded ||
        amount.find_first_not_of(is_second ? "+-.0123456789" : "+-0123456789") != amount.npos) {
      Refuse();
    }
    const Int128 part = parsed->unscaled * (is_second ? 1 : unit.months + unit.micros);
    total_ += negative ? -part : part;
    (unit.months != 0 ? has_months_ : has_micros_) = true;
    has_time_ |= unit.micros % kMicrosPerDay != 0;
    return part;
  }

  /// As in '1 day 2 hours'.
  void AddWords(std::string_view text) {
    std::vector<std::string_view> words;
    while (!(text = Trim(text)).empty()) {
      words.push_back(text.substr(0, text.find_first_of(" \t\r\n")));
      text.remove_prefix(words.back().size());
    }
    std::size_t i = !words.empty() && EqualsIgnoringCase(words[0], "interval") ? 1 : 0;
    if (i == words.size()) Refuse();
    for (; i < words.size(); i += 2) {
      const TimeUnit* unit = i + 1 < words.size() ? IntervalUnit(words[i + 1]) : nullptr;
      if (unit == nullptr) Refuse();
      Add(words[i], false, *unit);
    }
  }

  /// As in '1 02:03' DAY TO MINUTE.
  void AddRange(std::string_view text, bool negative, const TimeUnit& first, const TimeUnit* last) {
    // Each unit that can lead another, with the separator after it and the next unit.
    constexpr auto kSteps = std::to_array<std::array<std::string_view, 3>>({
        {"YEAR", "-", "MONTH"},
        {"DAY", " ", "HOUR"},
        {"HOUR", ":", "MINUTE"},
        {"MINUTE", ":", "SECOND"},
    });
    if (&first == last) Refuse();
    negative ^= text.starts_with('-');
    if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
    const TimeUnit* larger = nullptr;
    for (const TimeUnit* unit = &first; larger != last;) {
      const auto* step =
          std::ranges::find_if(kSteps, [&](const auto& each) { return each[0] == unit->name; });
      const bool is_last = unit == last;
      if (!is_last && (step == kSteps.end() || !text.contains((*step)[1]))) Refuse();
      const std::string_view amount = is_last ? text : text.substr(0, text.find((*step)[1]));
      if (amount.find_first_of("+-") != amount.npos) Refuse();
      const Int128 part = Add(amount, negative, *unit);
      if (larger != nullptr && part >= larger->months + larger->micros) Refuse();
      if (is_last) return;
      text.remove_prefix(amount.size() + 1);
      larger = std::exchange(unit, FindTimeUnit((*step)[2]));
    }
    Refuse();
  }

  /// In the largest unit that is exact and keeps the kind: a date plus 24 hours is a timestamp.
  Syntax Finish() const {
    if (has_months_ && has_micros_) {
      Refuse(
          "an interval cannot mix years or months with smaller units. Add two intervals in turn");
    }
    if (!FitsInteger(has_months_ ? TypeKind::kInteger : TypeKind::kLong, total_)) {
      Refuse("this interval is too long. Write a shorter one");
    }
    const auto total = static_cast<std::int64_t>(total_);
    std::string_view name = has_time_ ? "HOUR" : "DAY";
    if (has_months_) name = total % 12 == 0 ? "YEAR" : "MONTH";
    if (has_time_ && total % FindTimeUnit("HOUR")->micros != 0) name = "MINUTE";
    if (has_time_ && total % FindTimeUnit("MINUTE")->micros != 0) name = "SECOND";
    const TimeUnit& unit = *FindTimeUnit(name);
    const std::int64_t size = unit.months + unit.micros;
    const std::string amount =
        total % size == 0 ? std::to_string(total / size) : FormatDecimal(total, 6);
    return {.form = Form::kInterval, .text = std::format("'{}' {}", amount, name), .value = total};
  }

  TokenStream& tokens_;
  const Token& start_;
  Int128 total_ = 0;
  bool has_months_ = false;
  bool has_micros_ = false;
  bool has_time_ = false;
};

}  // namespace

std::optional<Syntax> ParseInterval(TokenStream& tokens) {
  if (!tokens.Peek().Is("INTERVAL")) return std::nullopt;
  const bool has_sign = tokens.Peek(1).Is("+") || tokens.Peek(1).Is("-");
  const TokenKind amount = tokens.Peek(has_sign ? 2 : 1).kind;
  if (amount != TokenKind::kString && amount != TokenKind::kNumber) return std::nullopt;
  if (has_sign && IntervalUnit(tokens.Peek(3).text) == nullptr) return std::nullopt;
  return IntervalReader(tokens).Read();
}

NodePtr MakeIntervalLiteral(const Syntax& literal) {
  const TimeUnit& unit = *FindTimeUnit(literal.text.substr(literal.text.find(' ') + 1));
  Interval interval = unit.micros == kMicrosPerDay ? Interval::kDays : Interval::kTime;
  if (unit.months != 0) interval = Interval::kMonths;
  return MarkedAs(interval, MakeLiteral({TypeKind::kLong}, literal.value));
}

}  // namespace fluvial::expr

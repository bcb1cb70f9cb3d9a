#include "formats/read/scalar_reader.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "formats/read/date_text.h"

namespace fluvial::formats {
namespace {

/// 01 is as likely a month, and +5 a change.
constexpr int kMaxPaddedDigits = 2;
constexpr int kMinPhoneDigits = 7;

std::string AdviseOnType(const ColumnPlan& plan, std::string_view type) {
  if (plan.origin != TypeOrigin::kTable) return std::format("give --type {}={}", plan.path, type);
  return std::format(
      "export the table, then import that file{} with --overwrite-schema --type {}={}",
      plan.is_in_excerpt ? "" : " and this one", plan.path, type);
}

}  // namespace

void ScalarReader::FailUnfit(std::string_view text, std::string_view reason) const {
  Fail(ErrorCode::kInvalidValue, "{} does not fit the type {}: {}. Correct the value, or {}.",
       Quoted(text), ToString(plan_->field->type), reason, AdviseOnType(*plan_, "TYPE"));
}

bool ScalarReader::CheckForCode(std::string_view text) {
  const Type& type = plan_->field->type;
  const bool starts_oddly =
      text[0] == '+' || (text[0] == '0' && text.size() > 1 && IsDigit(text[1]));
  const bool is_whole = !type.is_floating() && type.scale == 0;
  if (!starts_oddly && (!is_whole || std::all_of(text.begin() + 1, text.end(), IsDigit)))
    return false;
  const auto number =
      ReadNumber(text, plan_->spelling.mark == DecimalMark::kComma ? ',' : '.', scratch_);
  if (!number) return false;
  const bool is_exponent = is_whole && (number->has_bare_exponent || number->IsShortened());
  if (number->has_fraction && !is_exponent) return false;
  if (is_exponent || (number->has_leading_zero && number->whole_digits > kMaxPaddedDigits) ||
      (text[0] == '+' && number->whole_digits >= kMinPhoneDigits)) {
    Fail(ErrorCode::kAmbiguousInput,
         "{} may be a code, which the type {} would change. If it is a number, give --type {}={}. "
         "To keep it as text, {}.",
         Quoted(text), ToString(type), plan_->path, ToString(type), AdviseOnType(*plan_, "string"));
  }
  return number->has_leading_zero || number->could_be_code;
}

void ScalarReader::FailUnreadable(std::string_view text) const {
  const Type& type = plan_->field->type;
  std::string remedy = "Correct it, or if it means that there is no value, give it to --null.";
  std::string scratch;
  const bool is_number = ReadNumber(text, '.', scratch) || ReadNumber(text, ',', scratch);
  if (type.is_numeric() && is_number) {
    remedy =
        "Its decimal mark is not that of the other values, or of --decimal-comma or "
        "--decimal-point. Write them all alike.";
  } else if (type.is_numeric() && IsAmount(text)) {
    remedy =
        std::format("Remove its currency or percent sign, or {}.", AdviseOnType(*plan_, "string"));
  } else if (type.kind == TypeKind::kDate || type.is_timestamp()) {
    if (is_number)
      remedy = "If a spreadsheet wrote this serial number, format the column as dates.";
    if (DateText::Read(text)) {
      remedy =
          "There is no such day in the order of the other dates, or of --date-order. Correct it.";
    }
  } else if (type.kind == TypeKind::kBinary) {
    remedy = "Write bytes in base64.";
  }
  Fail(ErrorCode::kInvalidValue, "{} is not a valid {}. {}", Quoted(text), ToString(type), remedy);
}

std::optional<NumberText> ScalarReader::Number(std::string_view text, DecimalMark mark) {
  if (mark == DecimalMark::kComma) return ReadNumber(text, ',', scratch_);
  const auto number = ReadNumber(text, '.', scratch_);
  const bool is_plain = number && number->plain.data() == text.data();
  if (mark == DecimalMark::kPoint || (mark == DecimalMark::kProbablyPoint && is_plain))
    return number;
  if (number && ReadsWithEitherMark(text)) {
    Fail(ErrorCode::kAmbiguousInput,
         "{} may have a decimal mark or a thousands separator, and nothing else in the file tells "
         "which. Give --decimal-point if numbers are written 1,234.5, or --decimal-comma if "
         "1.234,5.",
         Quoted(text));
  }
  if (!number && ReadNumber(text, ',', scratch_)) {
    Fail(ErrorCode::kAmbiguousInput,
         "{} is a number only if the comma is the decimal mark. If it is, give --decimal-comma.",
         Quoted(text));
  }
  return number;
}

std::optional<std::int64_t> ScalarReader::Integer(std::string_view text, DecimalMark mark,
                                                  std::int64_t max) {
  const auto quick = ParseShortInteger(text);
  if (quick && *quick <= max && *quick >= -max - 1) return quick;
  const auto number = Number(text, mark);
  if (!number) return std::nullopt;
  const auto parsed = ParseDecimal(number->plain, kMaxDecimalPrecision, 0);
  if (parsed && parsed->rounded) FailUnfit(text, "it is not a whole number");
  if (!parsed || parsed->unscaled > max || parsed->unscaled < -max - 1) {
    FailUnfit(text, "it is out of range");
  }
  return static_cast<std::int64_t>(parsed->unscaled);
}

std::optional<Int128> ScalarReader::Decimal(std::string_view text, DecimalMark mark) {
  const auto number = Number(text, mark);
  if (!number) return std::nullopt;
  const Type& type = plan_->field->type;
  const auto parsed = ParseDecimal(number->plain, type.precision, type.scale);
  if (!parsed) FailUnfit(text, "it is out of range");
  if (parsed->rounded) FailUnfit(text, "it would be rounded");
  return parsed->unscaled;
}

template <typename Float>
std::optional<Float> ScalarReader::Floating(std::string_view text, DecimalMark mark) {
  const auto number = Number(text, mark);
  if (!number) return ReadNonFinite(text).transform([](double x) { return static_cast<Float>(x); });
  const auto value = ParseNumber<Float>(number->plain);
  if (!value) FailUnfit(text, "it is out of range");
  // Fractions are expected to round. A whole number is likely an id, whose every digit counts.
  if (!number->has_fraction && number->whole_digits > std::numeric_limits<Float>::digits10) {
    const bool is_exact = std::is_same_v<Float, double>
                              ? FitsDouble(*number)
                              : ParseNumber<double>(number->plain) == static_cast<double>(*value);
    if (!is_exact) FailUnfit(text, "it would lose digits");
  }
  return value;
}

template std::optional<float> ScalarReader::Floating(std::string_view, DecimalMark);
template std::optional<double> ScalarReader::Floating(std::string_view, DecimalMark);

std::optional<DateTime> ScalarReader::Time(std::string_view text) const {
  const auto date = DateText::Read(text);
  if (!date) {
    if (text.size() != 8 || !ParseShortInteger(text)) return std::nullopt;
    return ParseDateTime(
        std::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6)));
  }
  const Spelling& spelling = plan_->spelling;
  if (date->has_short_year() && !spelling.date_order_is_given) {
    Fail(ErrorCode::kAmbiguousInput,
         "{} has a two-digit year. Give --date-order dmy, mdy or ymd to read it as one from 1969 "
         "to 2068.",
         Quoted(text));
  }
  if (!spelling.date_order && date->depends_on_order() &&
      (date->As(DateOrder::kDayMonthYear) || date->As(DateOrder::kMonthDayYear))) {
    Fail(ErrorCode::kAmbiguousInput,
         "{} may have the day or the month first, and the order is not settled. Give "
         "--date-order dmy or --date-order mdy.",
         Quoted(text));
  }
  return date->As(spelling.date_order.value_or(DateOrder::kDayMonthYear));
}

std::optional<std::int32_t> ScalarReader::Date(std::string_view text) const {
  if (const auto days = ParseDate(text)) return days;
  const auto time = Time(text);
  if (!time) return std::nullopt;
  if (time->local_micros % kMicrosPerDay != 0 || time->dropped_digits) {
    FailUnfit(text, "it has a time of day");
  }
  if (time->offset_micros.value_or(0) != 0) FailUnfit(text, "it has a time zone");
  return static_cast<std::int32_t>(time->local_micros / kMicrosPerDay);
}

std::optional<std::int64_t> ScalarReader::Timestamp(std::string_view text) const {
  auto time = ParseDateTime(text);
  if (!time) time = Time(text);
  if (!time) return std::nullopt;
  if (time->dropped_digits && plan_->origin != TypeOrigin::kUser) {
    Fail(ErrorCode::kInvalidValue,
         "{} goes beyond the microseconds that Delta stores. To drop those digits, name the "
         "column's type with --type.",
         Quoted(text));
  }
  if (plan_->field->type.kind == TypeKind::kTimestampNtz && time->offset_micros.value_or(0) != 0) {
    FailUnfit(text, "it has a time zone");
  }
  return time->utc_micros();
}

}  // namespace fluvial::formats

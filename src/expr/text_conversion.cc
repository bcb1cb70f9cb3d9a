#include "expr/text_conversion.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/text.h"

namespace fluvial::expr {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::string_view TrimControls(std::string_view text) {
  const auto is_control = [](unsigned char c) { return c <= ' ' || c == 0x7F; };
  while (!text.empty() && is_control(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_control(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view WithoutPlus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// For a well-formed number that no float can hold: whether it is too large rather than too small.
bool IsHuge(std::string_view number) {
  const std::size_t e = std::min(number.find_first_of("eE"), number.size());
  const double point = static_cast<double>(std::min(number.find('.'), e));
  const double first_digit = static_cast<double>(number.find_first_of("123456789"));
  if (e == number.size()) return point > first_digit;
  const auto exponent = ParseNumber<double>(WithoutPlus(number.substr(e + 1)));
  return exponent ? point - first_digit + *exponent > 0 : number[e + 1] != '-';
}

template <typename Float>
std::optional<double> ReadFloating(std::string_view text) {
  // Java allows a literal's suffix. The "f" of "inf" is none.
  if (text.size() > 1 && std::string_view("dDfF").contains(text.back()) &&
      std::string_view("0123456789.").contains(text[text.size() - 2])) {
    text.remove_suffix(1);
  }
  Float value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end || text.ends_with(')')) {
    return std::nullopt;
  }
  if (error != std::errc::result_out_of_range) return value;
  const double magnitude = IsHuge(text) ? std::numeric_limits<double>::infinity() : 0.0;
  return text.starts_with('-') ? -magnitude : magnitude;
}

/// "2024" and "2024-03" stand for their first day.
std::string WithMonthAndDay(std::string_view date) {
  std::string whole(date);
  if (date.empty()) return whole;
  for (auto parts = std::ranges::count(date.substr(1), '-'); parts < 2; ++parts) whole += "-1";
  return whole;
}

/// "9" and "9:5" in the form that ParseDateTime reads: "9:00" and "9:05".
std::string WithTwoDigitMinutes(std::string_view time) {
  if (time.find_first_not_of(kDigits) == std::string_view::npos) return std::string(time) + ":00";
  std::string padded(time);
  for (std::size_t colon = padded.find(':'); colon != std::string::npos;
       colon = padded.find(':', colon + 1)) {
    const std::size_t end = std::min(padded.find_first_not_of(kDigits, colon + 1), padded.size());
    if (end == colon + 2) padded.insert(colon + 1, "0");
  }
  return padded;
}

}  // namespace

std::optional<std::int64_t> TextToBoolean(std::string_view text) {
  const std::string word = FoldCase(TrimControls(text));
  if (word == "true" || word == "t" || word == "yes" || word == "y" || word == "1") return 1;
  if (word == "false" || word == "f" || word == "no" || word == "n" || word == "0") return 0;
  return std::nullopt;
}

std::optional<std::int64_t> TextToInteger(std::string_view text, TypeKind kind) {
  const auto value = ParseNumber<std::int64_t>(WithoutPlus(TrimControls(text)));
  return value && FitsInteger(kind, *value) ? value : std::nullopt;
}

std::optional<double> TextToFloating(std::string_view text, TypeKind kind) {
  text = WithoutPlus(TrimControls(text));
  return kind == TypeKind::kFloat ? ReadFloating<float>(text) : ReadFloating<double>(text);
}

std::optional<Int128> TextToDecimal(std::string_view text, const Type& type) {
  const auto parsed = ParseDecimal(TrimControls(text), type.precision, type.scale);
  if (!parsed) return std::nullopt;
  return parsed->unscaled;
}

std::optional<std::int64_t> TextToDate(std::string_view text) {
  text = TrimControls(text);
  // Spark ignores whatever follows a whole date and a separator.
  const std::size_t separator = text.find_first_of(" T");
  if (const auto days = ParseDate(text.substr(0, separator))) return *days;
  if (separator != std::string_view::npos) return std::nullopt;
  return ParseDate(WithMonthAndDay(text));
}

std::optional<DateTime> TextToDateTime(std::string_view text) {
  text = TrimControls(text);
  if (const auto parsed = ParseDateTime(text)) return parsed;
  const std::size_t separator = text.find_first_of(" T");
  if (separator == std::string_view::npos) return ParseDateTime(WithMonthAndDay(text));
  return ParseDateTime(std::string(text.substr(0, separator + 1)) +
                       WithTwoDigitMinutes(text.substr(separator + 1)));
}

std::optional<std::int64_t> TextToTimestamp(std::string_view text, TypeKind kind) {
  const auto parsed = TextToDateTime(text);
  if (!parsed) return std::nullopt;
  return kind == TypeKind::kTimestamp ? parsed->utc_micros() : parsed->local_micros;
}

std::string ValueToText(const Type& type, const Constant& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (type.kind == TypeKind::kDecimal) return FormatDecimal(As<Int128>(value), type.scale);
  if (type.kind == TypeKind::kDouble) return FormatLikeJava(As<double>(value));
  if (type.kind == TypeKind::kFloat) return FormatLikeJava(static_cast<float>(As<double>(value)));
  const auto number = As<std::int64_t>(value);
  if (type.kind == TypeKind::kBoolean) return number != 0 ? "true" : "false";
  if (type.kind == TypeKind::kDate) return FormatDate(static_cast<std::int32_t>(number));
  return type.is_timestamp() ? FormatDateTime(number) : std::to_string(number);
}

std::string_view ExampleText(const Type& type) {
  if (type.kind == TypeKind::kBoolean) return "'true'";
  if (type.kind == TypeKind::kDate) return "'2024-03-01'";
  if (type.is_timestamp()) return "'2024-03-01 12:30:00'";
  return type.is_integral() ? "'12'" : "'12.5'";
}

}  // namespace fluvial::expr

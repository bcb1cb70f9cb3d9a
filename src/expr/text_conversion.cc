#include "expr/text_conversion.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include <utf8proc.h>

#include "base/text.h"
#include "expr/timestamp_text.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

/// Java, which reads fractional numbers for Spark, does not count DEL.
std::string_view TrimControls(std::string_view text, bool with_delete = true) {
  const auto is_control = [=](unsigned char c) { return c <= ' ' || (with_delete && c == 0x7F); };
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
  text = TrimControls(text, false);
  if (text.size() == 4 && EqualsIgnoringCase(text.substr(1), "nan") && !text.ends_with("NaN")) {
    return std::nullopt;
  }
  text = WithoutPlus(text);
  return kind == TypeKind::kFloat ? ReadFloating<float>(text) : ReadFloating<double>(text);
}

std::optional<Int128> TextToDecimal(std::string_view text, const Type& type) {
  text = TrimControls(text, false);
  const auto parsed = ParseDecimal(text, type.precision, type.scale);
  if (!parsed) return std::nullopt;
  // Spark counts the digits that an exponent adds, even to a zero.
  if (const std::size_t e = text.find_first_of("eE"); e != text.npos && parsed->unscaled == 0) {
    const auto exponent = TextToInteger(text.substr(e + 1), TypeKind::kInteger);
    const auto places = static_cast<std::int64_t>(e - std::min(text.find('.'), e - 1) - 1);
    if (!exponent || *exponent - places >= kMaxDecimalPrecision) return std::nullopt;
  }
  return parsed->unscaled;
}

std::optional<std::int64_t> TextToDate(std::string_view text) {
  text = TrimControls(text);
  // Spark ignores whatever follows a whole date and a separator.
  const std::size_t separator = text.find_first_of(" T");
  if (const auto days = ParseDate(text.substr(0, separator))) return *days;
  if (separator != std::string_view::npos) return std::nullopt;
  return ReadPartialDate(text);
}

std::optional<DateTime> TextToDateTime(std::string_view text) {
  return ReadTimestamp(TrimControls(text)).value;
}

std::optional<std::int64_t> TextToTimestamp(std::string_view text, TypeKind kind) {
  const auto parsed = TextToDateTime(text);
  if (!parsed) return std::nullopt;
  return kind == TypeKind::kTimestamp ? parsed->utc_micros() : parsed->local_micros;
}

bool OnlySparkMayRead(std::string_view text, const Type& type) {
  text = TrimControls(text);
  if (type.is_timestamp()) return ReadTimestamp(text).needs_surroundings;
  if (type.is_floating()) {
    const std::string lower = FoldCase(text.substr(text.starts_with('-') ? 1 : 0));
    return WithoutPlus(lower).starts_with("0x") && lower.contains('p');
  }
  if (type.kind != TypeKind::kDecimal) return false;
  // Java knows the digits of every script.
  std::string ascii;
  for (std::string_view rest = text; !rest.empty();) {
    const std::int32_t character = TakeCharacter(rest);
    const bool is_digit = utf8proc_category(character) == UTF8PROC_CATEGORY_ND;
    AppendCharacter(is_digit && character > '9' ? '0' : character, ascii);
  }
  return ascii != text && TextToDecimal(ascii, type);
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

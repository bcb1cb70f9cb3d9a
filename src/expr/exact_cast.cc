#include "expr/exact_cast.h"

#include <cmath>

#include <arrow/array.h>

#include "base/calendar.h"
#include "base/text.h"
#include "expr/decimal.h"
#include "expr/text_conversion.h"

namespace fluvial::expr {
namespace {

// Each of these gives null for a value that would not be kept.
using ExactConversion = Constant (*)(const Constant& value, const Type& from, const Type& to);

template <typename T>
Constant ConstantOrNull(const std::optional<T>& value) {
  return value ? Constant(std::in_place_type<T>, *value) : Constant();
}

Constant ExactWhole(Int128 value, const Type& to) {
  const bool fits =
      to.kind == TypeKind::kBoolean ? value == 0 || value == 1 : FitsInteger(to.kind, value);
  return fits ? Constant(static_cast<std::int64_t>(value)) : Constant();
}

Constant ExactDecimalOfText(std::string_view text, const Type& to) {
  const auto parsed = ParseDecimal(text, to.precision, to.scale);
  return parsed && !parsed->rounded ? Constant(std::in_place_type<Int128>, parsed->unscaled)
                                    : Constant();
}

Constant ExactTime(Int128 micros, const Type& to) {
  if (to.is_timestamp()) return ExactWhole(micros, {TypeKind::kLong});
  return micros % kMicrosPerDay == 0 ? ExactWhole(micros / kMicrosPerDay, to) : Constant();
}

Constant ExactFromTime(const Constant& value, const Type& from, const Type& to) {
  return ExactTime(Int128{As<std::int64_t>(value)} * (from.is_timestamp() ? 1 : kMicrosPerDay), to);
}

Constant ExactFromInteger(const Constant& value, const Type& /*from*/, const Type& to) {
  const auto number = As<std::int64_t>(value);
  if (to.is_floating()) return static_cast<double>(number);
  if (to.kind != TypeKind::kDecimal) return ExactWhole(number, to);
  return ConstantOrNull(ShiftDecimal(number, to.scale, to.precision));
}

Constant ExactFromFloating(const Constant& value, const Type& from, const Type& to) {
  const auto number = As<double>(value);
  if (IsDateOrTimestamp(to)) return {};
  if (to.is_floating()) {
    const auto narrow = static_cast<float>(number);
    const bool is_beyond_float =
        std::isinf(narrow) != std::isinf(number) || (narrow == 0 && number != 0);
    return to.kind == TypeKind::kFloat && is_beyond_float ? Constant() : value;
  }
  if (to.kind == TypeKind::kDecimal) return ExactDecimalOfText(ValueToText(from, value), to);
  return number == 0 || number == 1 ? ExactWhole(static_cast<Int128>(number), to) : Constant();
}

Constant ExactFromDecimal(const Constant& value, const Type& from, const Type& to) {
  const auto unscaled = As<Int128>(value);
  if (to.is_floating()) return DecimalToFloating(unscaled, from.scale, to.kind);
  const Int128 one = PowerOfTen(from.scale);
  return unscaled % one == 0 ? ExactWhole(unscaled / one, to) : Constant();
}

/// A fraction is rounded, as in any float. An integer, which may well be an id, must be kept whole.
Constant ExactFloatingOfText(std::string_view text, const Type& to) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const std::optional<double> number = to.kind == TypeKind::kDouble
                                           ? ParseNumber<double>(text)
                                           : std::optional<double>(ParseNumber<float>(text));
  if (!number) return {};
  if (text.starts_with('-')) text.remove_prefix(1);
  const bool is_integer = text.find_first_not_of("0123456789") == std::string_view::npos;
  const bool may_be_rounded =
      is_integer && std::abs(*number) >= (to.kind == TypeKind::kDouble ? 0x1p53 : 0x1p24);
  if (may_be_rounded &&
      text.substr(text.find_first_not_of('0')) != std::format("{:.0f}", std::abs(*number)))
    return {};
  return *number;
}

/// Stricter than CAST, which takes "2024" for a date and passes over what follows one.
Constant ExactFromText(const Constant& value, const Type& /*from*/, const Type& to) {
  const std::string_view text = Trim(std::get<std::string>(value));
  if (to.kind == TypeKind::kBinary) return value;
  if (to.kind == TypeKind::kBoolean) return ConstantOrNull(TextToBoolean(text));
  if (to.kind == TypeKind::kDecimal) return ExactDecimalOfText(text, to);
  if (to.is_integral()) return ConstantOrNull(TextToInteger(text, to.kind));
  if (IsDateOrTimestamp(to)) {
    const auto time = ParseDateTime(text);
    // Without a zone in the column, engines disagree on whether to apply an offset or to drop it.
    if (!time || time->dropped_digits || (time->offset_micros && to.kind != TypeKind::kTimestamp))
      return {};
    return ExactTime(time->utc_micros(), to);
  }
  return ExactFloatingOfText(text, to);
}

Constant ExactToText(const Constant& value, const Type& from, const Type& /*to*/) {
  std::string text = ValueToText(from, value);
  return IsValidUtf8(text) ? Constant(std::move(text)) : Constant();
}

ExactConversion ChooseExactConversion(const Type& from, const Type& to) {
  if (from.kind == TypeKind::kString) return ExactFromText;
  // Engines spell a timestamp in too many ways.
  if (to.kind == TypeKind::kString) return from.is_timestamp() ? nullptr : ExactToText;
  // A time without a zone is most often local, not UTC.
  if (from.kind == TypeKind::kTimestampNtz && to.kind == TypeKind::kTimestamp) return nullptr;
  // Whether these fit would be luck, and a pipeline would break on a later day.
  if (from.is_floating() && to.is_integral()) return nullptr;
  if (from.kind == TypeKind::kDecimal && to.kind == TypeKind::kDecimal) return nullptr;
  if (IsDateOrTimestamp(from)) return IsDateOrTimestamp(to) ? ExactFromTime : nullptr;
  // To dates too, as a data frame's column of nothing but nulls is often a double.
  if (from.is_floating()) return to.kind == TypeKind::kBinary ? nullptr : ExactFromFloating;
  if (from.kind == TypeKind::kDecimal) return to.is_numeric() ? ExactFromDecimal : nullptr;
  const bool involves_boolean = from.kind == TypeKind::kBoolean
                                    ? to.is_numeric()
                                    : from.is_integral() && to.kind == TypeKind::kBoolean;
  return involves_boolean ? ExactFromInteger : nullptr;
}

}  // namespace

Kernel ExactCast(const Type& from, const Type& to, OnBadValue on_bad_value) {
  const ExactConversion convert = ChooseExactConversion(from, to);
  if (convert == nullptr) return {};
  return [=](Arrays arrays) {
    const arrow::Array& values = *arrays[0];
    const Reader reader(values);
    Writer writer(to, values.length());
    for (std::int64_t row = 0; row < values.length(); ++row) {
      if (reader.is_null(row)) {
        writer.Append(std::monostate());
        continue;
      }
      const Constant value = WithRepresentation(from, [&]<typename T>() {
        return Constant(std::in_place_type<Owned<T>>, reader.Get<T>(row));
      });
      const Constant converted = convert(value, from, to);
      if (IsNull(converted) && on_bad_value == OnBadValue::kFail) {
        Fail(ErrorCode::kInvalidValue,
             "{} cannot hold the {} {} without loss. Correct it, or convert the column first.",
             ToString(to), ToString(from), Quoted(ValueToText(from, value)));
      }
      std::visit([&](const auto& each) { writer.Append(each); }, converted);
    }
    return writer.Finish();
  };
}

}  // namespace fluvial::expr

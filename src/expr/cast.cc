#include "expr/cast.h"

#include <cmath>
#include <limits>

#include "base/calendar.h"
#include "base/text.h"
#include "expr/decimal.h"
#include "expr/nested_cast.h"
#include "expr/text_conversion.h"

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::optional;
using std::string_view;

constexpr int kMicrosDigits = 6;

optional<int64_t> IfFits(TypeKind kind, optional<Int128> value) {
  if (!value || !FitsInteger(kind, *value)) return std::nullopt;
  return static_cast<int64_t>(*value);
}

optional<int64_t> Truncate(double value, TypeKind kind) {
  // As a double the largest long is 2^63, which Spark therefore lets through.
  if (value == 0x1p63) return IfFits(kind, std::numeric_limits<int64_t>::max());
  if (std::isnan(value) || std::abs(value) > 0x1p63) return std::nullopt;
  return IfFits(kind, static_cast<int64_t>(value));
}

/// By its shortest digits, as in Java: 0.1 is not 0.1000000000000000055.
optional<Int128> FloatingToDecimal(double value, const Type& to) {
  return TextToDecimal(FormatLikeJava(value), to);
}

double SecondsOf(int64_t micros) { return static_cast<double>(micros) / kMicrosPerSecond; }

/// Chooses the kernel for two different primitive types; an empty one if there is no such cast.
class Conversion {
 public:
  Conversion(Type from, Type to, OnBadValue on_bad_value)
      : from_(std::move(from)), to_(std::move(to)), on_bad_value_(on_bad_value) {}

  Kernel Choose() const {
    if (from_.kind == TypeKind::kString) return FromString();
    if (to_.kind == TypeKind::kString) return ToText();
    if (from_.is_floating()) return FromFloating();
    if (from_.kind == TypeKind::kDecimal) return FromDecimal();
    if (IsDateOrTimestamp(from_)) return FromDateOrTimestamp();
    return from_.kind == TypeKind::kBinary ? nullptr : FromIntegerOrBoolean();
  }

 private:
  /// Whether Spark has a result for a value that does not convert here, so that null would differ.
  bool SparkMayConvert(const Constant& value) const {
    if (from_.kind == TypeKind::kString) return OnlySparkMayRead(As<string_view>(value), to_);
    if (from_.is_floating() || IsDateOrTimestamp(from_)) return false;
    return from_.kind == TypeKind::kBinary || to_.is_timestamp();
  }

  /// Throws, unless such a value becomes null.
  void NoResult(const Constant& value) const {
    const bool unsupported = on_bad_value_ != OnBadValue::kUnknown && SparkMayConvert(value);
    if (on_bad_value_ != OnBadValue::kFail && !unsupported) return;
    const std::string text = ValueToText(from_, value);
    std::string remedy = "Use TRY_CAST to get null for such values.";
    if (unsupported && from_.kind == TypeKind::kString) {
      remedy = std::format("This form is not supported; write it like {}.", ExampleText(to_));
    } else if (unsupported) {
      remedy = to_.is_timestamp() ? "It is out of range; for smaller units than seconds use "
                                    "timestamp_millis or timestamp_micros."
                                  : "It is not UTF-8; use hex or base64.";
    }
    Fail(ErrorCode::kInvalidValue, "cannot convert the {} {} to {}. {}", ToString(from_),
         std::holds_alternative<std::string>(value) ? Quoted(text) : text, ToString(to_), remedy);
  }

  /// `convert` takes a value and the two types, and returns an optional.
  template <typename Input, typename Convert>
  Kernel Each(Convert convert) const {
    return [self = *this, convert](Arrays arrays) {
      return MapRows<Input>(self.to_, arrays, [&](Input value) {
        auto converted = convert(value, self.from_, self.to_);
        if (!converted) self.NoResult(Owned<Input>(value));
        return converted;
      });
    };
  }

  Kernel FromString() const {
    if (to_.is_floating()) {
      return Each<string_view>([](string_view text, const Type&, const Type& to) {
        return TextToFloating(text, to.kind);
      });
    }
    if (to_.kind == TypeKind::kDecimal) {
      return Each<string_view>(
          [](string_view text, const Type&, const Type& to) { return TextToDecimal(text, to); });
    }
    if (to_.kind == TypeKind::kBinary) {
      return Each<string_view>(
          [](string_view text, const Type&, const Type&) { return optional(text); });
    }
    return Each<string_view>([](string_view text, const Type&, const Type& to) {
      if (to.is_integral()) return TextToInteger(text, to.kind);
      if (to.is_timestamp()) return TextToTimestamp(text, to.kind);
      return to.kind == TypeKind::kDate ? TextToDate(text) : TextToBoolean(text);
    });
  }

  Kernel ToText() const {
    return WithRepresentation(from_, [&]<typename T>() {
      return Each<T>([](T value, const Type& from, const Type&) -> optional<std::string> {
        std::string text = ValueToText(from, Owned<T>(value));
        if (from.kind == TypeKind::kBinary && !IsValidUtf8(text)) return std::nullopt;
        return text;
      });
    });
  }

  /// Whether the target is a type that numbers convert to, and that is held as an int64.
  bool to_whole_number() const {
    return to_.is_integral() || to_.kind == TypeKind::kBoolean || to_.kind == TypeKind::kTimestamp;
  }

  Kernel FromIntegerOrBoolean() const {
    if (to_.is_floating()) {
      return Each<int64_t>([](int64_t value, const Type&, const Type& to) -> optional<double> {
        if (to.kind == TypeKind::kFloat) return static_cast<float>(value);
        return static_cast<double>(value);
      });
    }
    if (to_.kind == TypeKind::kDecimal) {
      return Each<int64_t>([](int64_t value, const Type&, const Type& to) {
        return ShiftDecimal(value, to.scale, to.precision);
      });
    }
    if (!to_whole_number() || (from_.kind == TypeKind::kBoolean && to_.is_timestamp())) return {};
    return Each<int64_t>([](int64_t value, const Type&, const Type& to) {
      return IfFits(to.kind, Int128{value} * (to.is_timestamp() ? kMicrosPerSecond : 1));
    });
  }

  Kernel FromFloating() const {
    if (to_.is_floating()) {
      return Each<double>([](double value, const Type&, const Type&) { return optional(value); });
    }
    if (to_.kind == TypeKind::kDecimal) {
      return Each<double>(
          [](double value, const Type&, const Type& to) { return FloatingToDecimal(value, to); });
    }
    if (!to_whole_number()) return {};
    return Each<double>([](double value, const Type&, const Type& to) -> optional<int64_t> {
      if (to.kind == TypeKind::kBoolean) return value != 0 ? 1 : 0;
      return Truncate(to.is_timestamp() ? value * kMicrosPerSecond : value, to.kind);
    });
  }

  Kernel FromDecimal() const {
    if (to_.is_floating()) {
      return Each<Int128>([](Int128 value, const Type& from, const Type& to) {
        return optional(DecimalToFloating(value, from.scale, to.kind));
      });
    }
    if (to_.kind == TypeKind::kDecimal) {
      return Each<Int128>([](Int128 value, const Type& from, const Type& to) {
        return ShiftDecimal(value, to.scale - from.scale, to.precision);
      });
    }
    if (!to_whole_number()) return {};
    return Each<Int128>([](Int128 value, const Type& from, const Type& to) -> optional<int64_t> {
      if (to.kind == TypeKind::kBoolean) return value != 0 ? 1 : 0;
      const int shift = (to.is_timestamp() ? kMicrosDigits : 0) - from.scale;
      return IfFits(to.kind,
                    ShiftDecimal(value, shift, kMaxDecimalPrecision, Rounding::kTowardZero));
    });
  }

  Kernel FromDateOrTimestamp() const {
    if (IsDateOrTimestamp(to_)) {
      return Each<int64_t>([](int64_t value, const Type& from, const Type& to) {
        if (to.kind == TypeKind::kDate) return optional(FloorDivide(value, kMicrosPerDay));
        return IfFits(to.kind, Int128{value} * (from.is_timestamp() ? 1 : kMicrosPerDay));
      });
    }
    if (from_.kind != TypeKind::kTimestamp || !to_.is_numeric()) return {};
    if (to_.is_floating()) {
      return Each<int64_t>(
          [](int64_t micros, const Type&, const Type&) { return optional(SecondsOf(micros)); });
    }
    if (to_.kind == TypeKind::kDecimal) {
      return Each<int64_t>([](int64_t micros, const Type&, const Type& to) {
        return ShiftDecimal(micros, to.scale - kMicrosDigits, to.precision);
      });
    }
    return Each<int64_t>([](int64_t micros, const Type&, const Type& to) {
      return IfFits(to.kind, FloorDivide(micros, kMicrosPerSecond));
    });
  }

  Type from_;
  Type to_;
  OnBadValue on_bad_value_;
};

bool KeepsOrder(const Type& from, const Type& to) {
  if (from.is_floating()) return to.is_floating();
  return (from.is_numeric() && to.is_numeric()) ||
         (IsDateOrTimestamp(from) && IsDateOrTimestamp(to));
}

bool AlwaysConverts(const Type& from, const Type& to) {
  if (from.is_numeric()) return to.is_floating() || IsLossless(from, to);
  return from.is_timestamp() && IsDateOrTimestamp(to);
}

}  // namespace

NodePtr MakeCast(NodePtr operand, const Type& to, OnBadValue on_bad_value) {
  const Type from = operand->type;
  if (from == to) return operand;
  if (from.kind == TypeKind::kVoid) return MakeLiteral(to);
  if (!IsPrimitive(from) || !IsPrimitive(to)) {
    return MakeNestedCast(std::move(operand), to, on_bad_value);
  }
  Kernel kernel = PrimitiveCast(from, to, on_bad_value);
  if (!kernel) {
    Fail(ErrorCode::kInvalidExpression,
         "there is no cast from {} to {}. Cast to STRING first if the text is what you mean.",
         ToString(from), ToString(to));
  }
  const bool safe = AlwaysConverts(from, to);
  const bool makes_nulls = !safe && on_bad_value != OnBadValue::kFail;
  return MakeNode({.operation = KeepsOrder(from, to) && !makes_nulls ? Operation::kOrderedCast
                                                                     : Operation::kCall,
                   .type = to,
                   .operands = {std::move(operand)},
                   .kernel = std::move(kernel),
                   .failure = safe ? Failure::kNever : Failure::kPossible});
}

Kernel PrimitiveCast(const Type& from, const Type& to, OnBadValue on_bad_value) {
  if (from == to) return [](Arrays arrays) { return arrays[0]; };
  return Conversion(from, to, on_bad_value).Choose();
}

ArrayPtr TryCast(const ArrayPtr& values, const Type& from, const Type& to) {
  return from == to ? values : Conversion(from, to, OnBadValue::kUnknown).Choose()({&values, 1});
}

bool IsLossless(const Type& from, const Type& to) {
  if (IsDateOrTimestamp(from)) return to.is_timestamp();
  if (!from.is_numeric()) return false;
  if (to.kind == TypeKind::kDouble) {
    return from.kind != TypeKind::kLong && from.kind != TypeKind::kDecimal;
  }
  if (to.is_integral()) return from.kind <= to.kind;
  if (to.kind != TypeKind::kDecimal || from.is_floating()) return false;
  const Type exact = DecimalTypeOf(from);
  return to.scale >= exact.scale && to.precision - to.scale >= exact.precision - exact.scale;
}

}  // namespace fluvial::expr

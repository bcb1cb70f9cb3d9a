#include "protocol/value.h"

#include <cstring>
#include <utility>

#include <arrow/array.h>
#include <arrow/builder.h>

#include "base/calendar.h"
#include "base/text.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

template <typename Stored, typename Parsed>
std::optional<Value> As(const std::optional<Parsed>& parsed) {
  if (!parsed) return std::nullopt;
  return Value(std::in_place_type<Stored>, *parsed);
}

template <typename T>
T Fixed(const arrow::Array& array, std::int64_t row) {
  T value{};
  std::memcpy(&value, array.data()->buffers[1]->data() + (array.offset() + row) * sizeof(T),
              sizeof(T));
  return value;
}

template <typename Builder, typename Append>
ArrayPtr Build(std::span<const Value> values, const Type& type, const Append& append) {
  Builder builder(ToArrowType(type), arrow::default_memory_pool());
  Check(builder.Reserve(std::ssize(values)));
  for (const Value& value : values)
    Check(IsNull(value) ? builder.AppendNull() : append(builder, value));
  return Unwrap(builder.Finish());
}

template <typename Builder, typename Stored = std::int64_t>
ArrayPtr BuildNumbers(std::span<const Value> values, const Type& type) {
  return Build<Builder>(values, type, [](Builder& builder, const Value& value) {
    return builder.Append(static_cast<Builder::value_type>(std::get<Stored>(value)));
  });
}

template <typename Builder>
ArrayPtr BuildBytes(std::span<const Value> values, const Type& type) {
  return Build<Builder>(values, type, [](Builder& builder, const Value& value) {
    return builder.Append(std::get<std::string>(value));
  });
}

}  // namespace

std::optional<Value> ParseValue(std::string_view text, const Type& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      if (EqualsIgnoringCase(text, "true")) return std::int64_t{1};
      if (EqualsIgnoringCase(text, "false")) return std::int64_t{0};
      return std::nullopt;
    case TypeKind::kByte:
      return As<std::int64_t>(ParseNumber<std::int8_t>(text));
    case TypeKind::kShort:
      return As<std::int64_t>(ParseNumber<std::int16_t>(text));
    case TypeKind::kInteger:
      return As<std::int64_t>(ParseNumber<std::int32_t>(text));
    case TypeKind::kLong:
      return As<std::int64_t>(ParseNumber<std::int64_t>(text));
    case TypeKind::kFloat:
      return As<double>(ParseNumber<float>(text));
    case TypeKind::kDouble:
      return As<double>(ParseNumber<double>(text));
    case TypeKind::kDecimal: {
      const auto decimal = ParseDecimal(text, type.precision, type.scale);
      if (!decimal) return std::nullopt;
      return Value(std::in_place_type<Int128>, decimal->unscaled);
    }
    case TypeKind::kString:
    case TypeKind::kBinary:
      return std::string(text);
    case TypeKind::kDate:
      return As<std::int64_t>(ParseDate(text));
    case TypeKind::kTimestamp:
      return As<std::int64_t>(ParseDateTime(text).transform(&DateTime::utc_micros));
    case TypeKind::kTimestampNtz:
      return As<std::int64_t>(
          ParseDateTime(text).transform([](auto time) { return time.local_micros; }));
    default:
      return std::nullopt;
  }
}

std::string FormatValue(const Value& value, const Type& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return std::get<std::int64_t>(value) != 0 ? "true" : "false";
    case TypeKind::kFloat:
      return FormatLikeJava(static_cast<float>(std::get<double>(value)));
    case TypeKind::kDouble:
      return FormatLikeJava(std::get<double>(value));
    case TypeKind::kDecimal:
      return FormatDecimal(std::get<Int128>(value), type.scale);
    case TypeKind::kString:
    case TypeKind::kBinary:
      return std::get<std::string>(value);
    case TypeKind::kDate:
      return FormatDate(static_cast<std::int32_t>(std::get<std::int64_t>(value)));
    case TypeKind::kTimestamp:
      return FormatDateTime(std::get<std::int64_t>(value), 'T', 6) + "Z";
    case TypeKind::kTimestampNtz:
      return FormatDateTime(std::get<std::int64_t>(value), ' ', 6);
    default:
      return std::to_string(std::get<std::int64_t>(value));
  }
}

Value MicrosOfMillis(std::int64_t millis) {
  std::int64_t micros = 0;
  return __builtin_mul_overflow(millis, kMicrosPerMilli, &micros) ? Value() : micros;
}

Value ValueAt(const arrow::Array& array, std::int64_t row, const Type& type) {
  if (array.IsNull(row)) return {};
  switch (type.kind) {
    case TypeKind::kBoolean:
      return std::int64_t{static_cast<const arrow::BooleanArray&>(array).Value(row) ? 1 : 0};
    case TypeKind::kByte:
      return std::int64_t{Fixed<std::int8_t>(array, row)};
    case TypeKind::kShort:
      return std::int64_t{Fixed<std::int16_t>(array, row)};
    case TypeKind::kInteger:
    case TypeKind::kDate:
      return std::int64_t{Fixed<std::int32_t>(array, row)};
    case TypeKind::kLong:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
      return Fixed<std::int64_t>(array, row);
    case TypeKind::kFloat:
      return double{Fixed<float>(array, row)};
    case TypeKind::kDouble:
      return Fixed<double>(array, row);
    case TypeKind::kDecimal:
      return Value(std::in_place_type<Int128>, Fixed<Int128>(array, row));
    case TypeKind::kString:
    case TypeKind::kBinary:
      return static_cast<const arrow::BinaryArray&>(array).GetString(row);
    default:
      return {};
  }
}

ArrayPtr ArrayOfValues(std::span<const Value> values, const Type& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return BuildNumbers<arrow::BooleanBuilder>(values, type);
    case TypeKind::kByte:
      return BuildNumbers<arrow::Int8Builder>(values, type);
    case TypeKind::kShort:
      return BuildNumbers<arrow::Int16Builder>(values, type);
    case TypeKind::kInteger:
      return BuildNumbers<arrow::Int32Builder>(values, type);
    case TypeKind::kLong:
      return BuildNumbers<arrow::Int64Builder>(values, type);
    case TypeKind::kDate:
      return BuildNumbers<arrow::Date32Builder>(values, type);
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
      return BuildNumbers<arrow::TimestampBuilder>(values, type);
    case TypeKind::kFloat:
      return BuildNumbers<arrow::FloatBuilder, double>(values, type);
    case TypeKind::kDouble:
      return BuildNumbers<arrow::DoubleBuilder, double>(values, type);
    case TypeKind::kDecimal:
      return Build<arrow::Decimal128Builder>(values, type, [](auto& builder, const Value& value) {
        return builder.Append(reinterpret_cast<const std::uint8_t*>(&std::get<Int128>(value)));
      });
    case TypeKind::kString:
      return BuildBytes<arrow::StringBuilder>(values, type);
    case TypeKind::kBinary:
      return BuildBytes<arrow::BinaryBuilder>(values, type);
    default:
      return Unwrap(arrow::MakeArrayOfNull(ToArrowType(type), std::ssize(values)));
  }
}

bool IsPortableTime(std::int64_t value, TypeKind kind) {
  constexpr std::int64_t kFirstDayOfYear1 = -719'162;
  constexpr std::int64_t kFirstDayOfYear10000 = 2'932'897;
  const std::int64_t day = kind == TypeKind::kDate ? value : FloorDivide(value, kMicrosPerDay);
  return day >= kFirstDayOfYear1 && day < kFirstDayOfYear10000;
}

}  // namespace fluvial

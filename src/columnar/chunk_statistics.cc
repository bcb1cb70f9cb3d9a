#include "columnar/chunk_statistics.h"

#include <cmath>
#include <cstring>

#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include "base/calendar.h"

namespace fluvial {
namespace {

template <typename T>
T Load(std::string_view bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

/// The integer that a bound's bytes hold, whatever it stands for.
std::optional<Int128> StoredInteger(std::string_view bytes, parquet::Type::type physical) {
  if (physical == parquet::Type::INT32) return Load<std::int32_t>(bytes);
  if (physical == parquet::Type::INT64) return Load<std::int64_t>(bytes);
  const bool big_endian =
      physical == parquet::Type::FIXED_LEN_BYTE_ARRAY || physical == parquet::Type::BYTE_ARRAY;
  if (!big_endian || bytes.empty() || bytes.size() > sizeof(Int128)) return std::nullopt;
  Int128 value = (bytes[0] & 0x80) != 0 ? -1 : 0;
  for (const char byte : bytes) value = value * 256 + static_cast<unsigned char>(byte);
  return value;
}

std::int64_t MicrosPerTick(const parquet::LogicalType& logical) {
  if (logical.is_date()) return kMicrosPerDay;
  if (!logical.is_timestamp()) return 0;
  const auto unit = static_cast<const parquet::TimestampLogicalType&>(logical).time_unit();
  if (unit == parquet::LogicalType::TimeUnit::MILLIS) return kMicrosPerMilli;
  return unit == parquet::LogicalType::TimeUnit::MICROS ? 1 : 0;
}

Value DecimalBound(Int128 stored, int stored_scale, const Type& type) {
  Int128 unscaled = 0;
  if (stored_scale < 0 || stored_scale > type.scale ||
      __builtin_mul_overflow(stored, PowerOfTen(type.scale - stored_scale), &unscaled) ||
      !FitsPrecision(unscaled, type.precision)) {
    return {};
  }
  return Value(std::in_place_type<Int128>, unscaled);
}

Value IntegerBound(Int128 stored, const parquet::ColumnDescriptor& column, const Type& type) {
  const parquet::LogicalType& logical = *column.logical_type();
  const bool plain =
      (logical.is_none() || logical.is_int()) && column.sort_order() == parquet::SortOrder::SIGNED;
  if (type.kind == TypeKind::kDecimal && (plain || logical.is_decimal())) {
    return DecimalBound(stored, plain ? 0 : column.type_scale(), type);
  }
  const auto number = static_cast<std::int64_t>(stored);
  if (plain && type.is_integral())
    return ParseValue(std::to_string(number), type).value_or(Value());
  if (logical.is_date() && type.kind == TypeKind::kDate) return number;
  if (std::int64_t micros = 0; type.is_timestamp() && MicrosPerTick(logical) != 0 &&
                               !__builtin_mul_overflow(number, MicrosPerTick(logical), &micros)) {
    return micros;
  }
  return {};
}

Value BoundOf(std::string_view bytes, const parquet::ColumnDescriptor& column, const Type& type) {
  const parquet::Type::type physical = column.physical_type();
  if (physical == parquet::Type::FLOAT || physical == parquet::Type::DOUBLE) {
    const double number =
        physical == parquet::Type::FLOAT ? Load<float>(bytes) : Load<double>(bytes);
    return type.is_floating() && !std::isnan(number) ? Value(number) : Value();
  }
  if (physical == parquet::Type::BOOLEAN) {
    return type.kind == TypeKind::kBoolean ? Value(std::int64_t{Load<std::uint8_t>(bytes) & 1})
                                           : Value();
  }
  if (physical == parquet::Type::BYTE_ARRAY &&
      column.sort_order() == parquet::SortOrder::UNSIGNED) {
    return type.kind == TypeKind::kString || type.kind == TypeKind::kBinary
               ? Value(std::string(bytes))
               : Value();
  }
  const auto stored = StoredInteger(bytes, physical);
  return stored ? IntegerBound(*stored, column, type) : Value();
}

}  // namespace

ColumnStatistics StatisticsOfBounds(std::string_view min, std::string_view max,
                                    const parquet::ColumnDescriptor& column, const Type& type) {
  ColumnStatistics statistics;
  statistics.min = BoundOf(min, column, type);
  statistics.max = BoundOf(max, column, type);
  // A writer that let one bound become NaN cannot be trusted with the other.
  if (type.is_floating() && (IsNull(statistics.min) || IsNull(statistics.max))) return {};
  return statistics;
}

ColumnStatistics ChunkStatistics(const parquet::FileMetaData& file, int row_group, int leaf,
                                 const Type& type) {
  try {
    const auto group = file.RowGroup(row_group);
    // Arrow gives none where the writer is known to have sorted wrongly.
    const auto stored = group->ColumnChunk(leaf)->statistics();
    if (!stored) return {};
    ColumnStatistics statistics;
    if (stored->HasMinMax())
      statistics = StatisticsOfBounds(stored->EncodeMin(), stored->EncodeMax(),
                                      *file.schema()->Column(leaf), type);
    if (stored->HasNullCount()) statistics.null_count = stored->null_count();
    return statistics;
  } catch (const parquet::ParquetException&) {
    return {};
  }
}

}  // namespace fluvial

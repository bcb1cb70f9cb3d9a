#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include <arrow/buffer_builder.h>
#include <arrow/util/bit_util.h>

#include "base/arrow.h"
#include "base/numbers.h"
#include "protocol/schema.h"

// Loops over values are written once for each of four representations, not once for each type:
// int64 (booleans, integers, dates, timestamps), double, Int128 (decimals) and bytes.
//
// Throughout this layer an array of length 1 stands for that value in every row.

namespace fluvial::expr {

/// One value of a primitive type, or null.
using Constant = std::variant<std::monostate, std::int64_t, double, Int128, std::string>;

using Arrays = std::span<const ArrayPtr>;

inline bool IsNull(const Constant& value) { return std::holds_alternative<std::monostate>(value); }

/// A representation that does not point into an array.
template <typename T>
using Owned = std::conditional_t<std::is_same_v<T, std::string_view>, std::string, T>;

template <typename T>
T As(const Constant& value) {
  return std::get<Owned<T>>(value);
}

/// Whether values of the type have a representation and an order.
inline bool IsPrimitive(const Type& type) {
  return type.kind != TypeKind::kVoid && type.kind < TypeKind::kVariant;
}

inline bool IsDateOrTimestamp(const Type& type) {
  return type.kind == TypeKind::kDate || type.is_timestamp();
}

/// Calls `function.template operator()<T>()` with the representation of a primitive type.
template <typename Function>
auto WithRepresentation(const Type& type, const Function& function) {
  if (type.is_floating()) return function.template operator()<double>();
  if (type.kind == TypeKind::kDecimal) return function.template operator()<Int128>();
  if (type.kind == TypeKind::kString || type.kind == TypeKind::kBinary) {
    return function.template operator()<std::string_view>();
  }
  return function.template operator()<std::int64_t>();
}

/// Spark's order, in which NaN is above everything else and -0.0 equals 0.0.
struct SortsBefore {
  template <typename T>
  bool operator()(const T& a, const T& b) const {
    if constexpr (std::is_same_v<T, double>) {
      return a < b || (std::isnan(b) && !std::isnan(a));
    } else {
      return a < b;
    }
  }
};
inline constexpr SortsBefore kSortsBefore;

/// Reads an array, which must outlive it. Only is_null works for types that are not primitive.
class Reader {
 public:
  explicit Reader(const arrow::Array& array);

  bool is_null(std::int64_t row) const {
    return validity_ == nullptr ? all_null_ : !arrow::bit_util::GetBit(validity_, Slot(row));
  }

  template <typename T>
  T Get(std::int64_t row) const {
    const std::int64_t slot = Slot(row);
    if constexpr (std::is_same_v<T, std::string_view>) {
      const auto start = Load<std::int32_t>(slot);
      return {bytes_ + start, static_cast<std::size_t>(Load<std::int32_t>(slot + 1) - start)};
    } else if constexpr (std::is_same_v<T, double>) {
      return bit_width_ == 64 ? Load<double>(slot) : Load<float>(slot);
    } else if constexpr (std::is_same_v<T, Int128>) {
      return Load<Int128>(slot);
    } else {
      if (bit_width_ == 64) return Load<std::int64_t>(slot);
      if (bit_width_ == 32) return Load<std::int32_t>(slot);
      if (bit_width_ == 16) return Load<std::int16_t>(slot);
      if (bit_width_ == 8) return Load<std::int8_t>(slot);
      return arrow::bit_util::GetBit(values_, slot) ? 1 : 0;
    }
  }

  /// For booleans: not null, and equal to `truth`.
  bool Is(std::int64_t row, bool truth) const {
    return !is_null(row) && arrow::bit_util::GetBit(values_, Slot(row)) == truth;
  }

  /// The array's own index for a row.
  std::int64_t Index(std::int64_t row) const { return row & row_mask_; }

 private:
  std::int64_t Slot(std::int64_t row) const { return offset_ + Index(row); }

  template <typename T>
  T Load(std::int64_t slot) const {
    T value;
    std::memcpy(&value, values_ + slot * sizeof(T), sizeof(T));
    return value;
  }

  const std::uint8_t* validity_ = nullptr;
  const std::uint8_t* values_ = nullptr;
  const char* bytes_ = nullptr;
  std::int64_t offset_;
  std::int64_t row_mask_;
  int bit_width_;
  bool all_null_;
};

/// Builds an array of a primitive type from exactly `rows` values, which must fit the type.
class Writer {
 public:
  Writer(const Type& type, std::int64_t rows);

  void Append(bool value) { Append(std::int64_t{value ? 1 : 0}); }
  void Append(std::int64_t value) {
    if (bit_width_ == 1) {
      arrow::bit_util::SetBitTo(values_, row_++, value != 0);
    } else if (bit_width_ == 64) {
      Store(value);
    } else if (bit_width_ == 32) {
      Store(static_cast<std::int32_t>(value));
    } else if (bit_width_ == 16) {
      Store(static_cast<std::int16_t>(value));
    } else {
      Store(static_cast<std::int8_t>(value));
    }
  }
  void Append(double value) { bit_width_ == 64 ? Store(value) : Store(static_cast<float>(value)); }
  void Append(Int128 value) { Store(value); }
  void Append(std::string_view value);
  void Append(std::monostate null);

  template <typename T>
  void Append(const std::optional<T>& value) {
    value ? Append(*value) : Append(std::monostate());
  }

  ArrayPtr Finish();

 private:
  template <typename T>
  void Store(T value) {
    std::memcpy(values_ + row_++ * sizeof(T), &value, sizeof(T));
  }

  ArrowTypePtr type_;
  std::int64_t rows_;
  int bit_width_;  // Negative for strings and binaries, whose values_ are their end offsets.
  std::int64_t row_ = 0;
  BufferPtr validity_;
  BufferPtr values_buffer_;
  std::uint8_t* values_;
  arrow::BufferBuilder bytes_;
};

/// The length of the longest.
std::int64_t RowCount(Arrays arrays);

/// Applies `function` to each row, with the arrays read as `Inputs`. A null input gives null.
template <typename... Inputs, typename Function>
ArrayPtr MapRows(const Type& result, Arrays arrays, const Function& function) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    const std::array readers{Reader(*arrays[kIndex])...};
    const std::int64_t rows = RowCount(arrays);
    Writer writer(result, rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      if ((readers[kIndex].is_null(row) || ...)) {
        writer.Append(std::monostate());
      } else {
        writer.Append(function(readers[kIndex].template Get<Inputs>(row)...));
      }
    }
    return writer.Finish();
  }(std::index_sequence_for<Inputs...>());
}

/// Values of a type that is not primitive must be null.
ArrayPtr ArrayOfConstants(const Type& type, std::span<const Constant> values);

Constant ConstantAt(const arrow::Array& array, const Type& type, std::int64_t row);

/// Runs one of Arrow's element-wise functions.
ArrayPtr CallArrow(const std::string& function, Arrays arrays);

/// The values at `indices`, and null where an index is null.
ArrayPtr Take(const ArrayPtr& values, const ArrayPtr& indices);

/// Spells out an array that stands for all rows.
ArrayPtr Expand(const ArrayPtr& values, std::int64_t rows);

/// Whether an integer or a date can have this value.
bool FitsInteger(TypeKind kind, Int128 value);

}  // namespace fluvial::expr

#include "expr/values.h"

#include <algorithm>
#include <vector>

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>

#include "protocol/arrow_types.h"

namespace fluvial::expr {

Reader::Reader(const arrow::Array& array)
    : offset_(array.offset()),
      row_mask_(array.length() == 1 ? 0 : -1),
      bit_width_(array.type()->bit_width()),
      all_null_(array.type_id() == arrow::Type::NA) {
  const arrow::ArrayData& data = *array.data();
  if (!all_null_ && array.null_count() != 0) validity_ = array.null_bitmap_data();
  if (data.buffers.size() > 1) values_ = data.GetValues<std::uint8_t>(1, 0);
  if (data.buffers.size() > 2) bytes_ = data.GetValues<char>(2, 0);
}

Writer::Writer(const Type& type, std::int64_t rows)
    : type_(ToArrowType(type)), rows_(rows), bit_width_(type_->bit_width()) {
  const bool has_offsets = bit_width_ < 0;
  // Zeroed, which gives the first offset and the values under nulls.
  values_buffer_ =
      Unwrap(arrow::AllocateEmptyBitmap(has_offsets ? (rows + 1) * 32 : rows * bit_width_));
  values_ = values_buffer_->mutable_data() + (has_offsets ? sizeof(std::int32_t) : 0);
}

void Writer::Append(std::string_view value) {
  if (!std::in_range<std::int32_t>(bytes_.length() + std::ssize(value))) {
    Fail(ErrorCode::kLimitExceeded,
         "an expression makes more than 2 GiB of text for one batch of rows. Make shorter values.");
  }
  if (!value.empty()) Check(bytes_.Append(value));
  Store(static_cast<std::int32_t>(bytes_.length()));
}

void Writer::Append(std::monostate /*null*/) {
  if (!validity_) {
    validity_ = Unwrap(arrow::AllocateEmptyBitmap(rows_));
    arrow::bit_util::SetBitsTo(validity_->mutable_data(), 0, rows_, true);
  }
  arrow::bit_util::ClearBit(validity_->mutable_data(), row_);
  if (bit_width_ < 0) {
    Append(std::string_view());
  } else {
    ++row_;
  }
}

ArrayPtr Writer::Finish() {
  arrow::BufferVector buffers{validity_, values_buffer_};
  if (bit_width_ < 0) buffers.push_back(Unwrap(bytes_.Finish()));
  return arrow::MakeArray(arrow::ArrayData::Make(type_, rows_, std::move(buffers)));
}

std::int64_t RowCount(Arrays arrays) {
  std::int64_t rows = 0;
  for (const ArrayPtr& array : arrays) rows = std::max(rows, array->length());
  return rows;
}

ArrayPtr ArrayOfConstants(const Type& type, std::span<const Constant> values) {
  if (!IsPrimitive(type)) {
    return Unwrap(arrow::MakeArrayOfNull(ToArrowType(type), std::ssize(values)));
  }
  Writer writer(type, std::ssize(values));
  for (const Constant& value : values) {
    std::visit([&](const auto& held) { writer.Append(held); }, value);
  }
  return writer.Finish();
}

Constant ConstantAt(const arrow::Array& array, const Type& type, std::int64_t row) {
  const Reader reader(array);
  if (reader.is_null(row)) return {};
  return WithRepresentation(type,
                            [&]<typename T>() { return Constant(Owned<T>(reader.Get<T>(row))); });
}

ArrayPtr CallArrow(const std::string& function, Arrays arrays) {
  const std::int64_t rows = RowCount(arrays);
  std::vector<arrow::Datum> arguments;
  arguments.reserve(arrays.size());
  for (const ArrayPtr& array : arrays) {
    arguments.push_back(array->length() == rows ? arrow::Datum(array)
                                                : arrow::Datum(Unwrap(array->GetScalar(0))));
  }
  return Unwrap(arrow::compute::CallFunction(function, arguments)).make_array();
}

ArrayPtr Take(const ArrayPtr& values, const ArrayPtr& indices) {
  return Unwrap(arrow::compute::Take(*values, *indices));
}

ArrayPtr Expand(const ArrayPtr& values, std::int64_t rows) {
  if (values->length() == rows) return values;
  const BufferPtr zeros = Unwrap(arrow::AllocateEmptyBitmap(rows * 8));
  return Take(values, std::make_shared<arrow::Int8Array>(rows, zeros));
}

bool FitsInteger(TypeKind kind, Int128 value) {
  int bits = 64;
  if (kind == TypeKind::kByte) bits = 8;
  if (kind == TypeKind::kShort) bits = 16;
  if (kind == TypeKind::kInteger || kind == TypeKind::kDate) bits = 32;
  const Int128 bound = Int128{1} << (bits - 1);
  return value >= -bound && value < bound;
}

}  // namespace fluvial::expr

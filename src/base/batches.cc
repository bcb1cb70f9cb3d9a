#include "base/batches.h"

#include <bit>
#include <cstring>

#include <arrow/array/concatenate.h>
#include <arrow/builder.h>
#include <arrow/compute/api.h>

#include "base/gather.h"

namespace fluvial {
namespace {

void CountNulls(const arrow::ArrayData& data) {
  data.GetNullCount();
  for (const auto& child : data.child_data) CountNulls(*child);
}

}  // namespace

MaskPtr ToBooleans(std::span<const std::uint8_t> mask) {
  arrow::BooleanBuilder builder;
  Check(builder.AppendValues(mask.data(), std::ssize(mask)));
  return std::static_pointer_cast<arrow::BooleanArray>(Unwrap(builder.Finish()));
}

std::vector<std::int32_t> RowsWhere(const arrow::BooleanArray& mask) {
  std::vector<std::int32_t> rows(mask.true_count());
  if (rows.empty()) return rows;
  std::int32_t* next = rows.data();
  const std::int64_t length = mask.length();
  std::int64_t row = 0;
  if (mask.offset() % 8 == 0 && mask.null_count() == 0) {
    const std::uint8_t* const bytes = mask.values()->data() + mask.offset() / 8;
    for (std::uint64_t word = 0; row + 64 <= length; row += 64) {
      std::memcpy(&word, bytes + row / 8, sizeof word);
      for (; word != 0; word &= word - 1)
        *next++ = static_cast<std::int32_t>(row + std::countr_zero(word));
    }
  }
  for (; row < length; ++row) {
    if (mask.IsValid(row) && mask.Value(row)) *next++ = static_cast<std::int32_t>(row);
  }
  return rows;
}

BatchPtr Filtered(const BatchPtr& rows, const MaskPtr& keep) {
  if (!keep) return rows;
  const std::int64_t kept = keep->true_count();
  if (kept == rows->num_rows()) return rows;
  if (kept == 0 || rows->num_columns() == 0) return rows->Slice(0, kept);
  return TakeRows(rows, RowsWhere(*keep));
}

ArrayPtr TakeRows(const ArrayPtr& values, std::span<const std::int32_t> rows) {
  if (ArrayPtr gathered = GatherFlat(*values->data(), rows)) return gathered;
  const arrow::Int32Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  return Unwrap(
      arrow::compute::Take(*values, indices, arrow::compute::TakeOptions::NoBoundsCheck()));
}

BatchPtr TakeRows(const BatchPtr& batch, std::span<const std::int32_t> rows) {
  std::vector<ArrayPtr> columns;
  for (const ArrayPtr& column : batch->columns()) columns.push_back(TakeRows(column, rows));
  return arrow::RecordBatch::Make(batch->schema(), std::ssize(rows), std::move(columns));
}

ArrayPtr JoinArrays(const std::vector<ArrayPtr>& arrays) {
  // Arrow aborts when it joins maps whose keys have yet to be counted for nulls, as after a cast.
  for (const ArrayPtr& array : arrays) CountNulls(*array->data());
  return Unwrap(arrow::Concatenate(arrays), ErrorCode::kLimitExceeded,
                "the values are too large for one batch. Give fewer at a time");
}

BatchPtr Concatenated(const std::vector<BatchPtr>& batches) {
  if (batches.size() == 1) return batches[0];
  std::vector<ArrayPtr> columns;
  for (int column = 0; column < batches[0]->num_columns(); ++column) {
    std::vector<ArrayPtr> parts;
    for (const BatchPtr& batch : batches) parts.push_back(batch->column(column));
    columns.push_back(JoinArrays(parts));
  }
  std::int64_t rows = 0;
  for (const BatchPtr& batch : batches) rows += batch->num_rows();
  return arrow::RecordBatch::Make(batches[0]->schema(), rows, std::move(columns));
}

BatchPtr WithColumn(const BatchPtr& rows, const std::string& name, const ArrayPtr& values) {
  return Unwrap(rows->AddColumn(rows->num_columns(), name, values));
}

}  // namespace fluvial

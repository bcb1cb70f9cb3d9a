#include "base/batches.h"

#include <arrow/builder.h>
#include <arrow/compute/api.h>

namespace fluvial {

MaskPtr ToBooleans(std::span<const std::uint8_t> mask) {
  arrow::BooleanBuilder builder;
  Check(builder.AppendValues(mask.data(), std::ssize(mask)));
  return std::static_pointer_cast<arrow::BooleanArray>(Unwrap(builder.Finish()));
}

BatchPtr Filtered(const BatchPtr& rows, const MaskPtr& keep) {
  if (!keep) return rows;
  const std::int64_t kept = keep->true_count();
  if (kept == rows->num_rows()) return rows;
  if (kept == 0 || rows->num_columns() == 0) return rows->Slice(0, kept);
  return Unwrap(arrow::compute::Filter(rows, keep)).record_batch();
}

ArrayPtr TakeRows(const ArrayPtr& values, std::span<const std::int32_t> rows) {
  const arrow::Int32Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  return Unwrap(arrow::compute::Take(*values, indices, arrow::compute::TakeOptions::NoBoundsCheck()));
}

BatchPtr TakeRows(const BatchPtr& batch, std::span<const std::int32_t> rows) {
  std::vector<ArrayPtr> columns;
  for (const ArrayPtr& column : batch->columns()) columns.push_back(TakeRows(column, rows));
  return arrow::RecordBatch::Make(batch->schema(), std::ssize(rows), std::move(columns));
}

BatchPtr Concatenated(const std::vector<BatchPtr>& batches) {
  return batches.size() == 1 ? batches[0] : Unwrap(arrow::ConcatenateRecordBatches(batches));
}

BatchPtr WithColumn(const BatchPtr& rows, const std::string& name, const ArrayPtr& values) {
  return Unwrap(rows->AddColumn(rows->num_columns(), name, values));
}

}  // namespace fluvial

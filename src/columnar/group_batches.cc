#include "columnar/group_batches.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

namespace fluvial {
namespace {

constexpr std::string_view kUnsoundParquet = "it is not sound Parquet";

}  // namespace

GroupBatches::GroupBatches(parquet::arrow::FileReader& file, ArrowInput& input, int group,
                           std::span<const int> leaves, std::int64_t read_bytes)
    : file_(file), input_(input), group_(group), leaves_(leaves) {
  const auto metadata = file.parquet_reader()->metadata()->RowGroup(group);
  rows_ = metadata->num_rows();
  const parquet::arrow::SchemaManifest& manifest = file.manifest();
  std::vector<int> others;
  const parquet::arrow::SchemaField* last = nullptr;
  for (const int leaf : leaves) {
    const parquet::arrow::SchemaField* field = manifest.column_index_to_field.at(leaf);
    while (const auto* parent = manifest.GetParent(field)) field = parent;
    if (std::exchange(last, field) != field)
      columns_.push_back({field->field, FlatColumn::Open(input, *field, *metadata, read_bytes)});
    if (!columns_.back().flat) others.push_back(leaf);
  }
  if (others.size() == leaves.size()) columns_.clear();
  if (!others.empty() || columns_.empty()) StartArrow(others);
}

BatchPtr GroupBatches::Next() {
  BatchPtr batch = arrow_ ? NextOfArrow(rows_ - done_) : nullptr;
  if (!columns_.empty()) {
    try {
      batch = WithFlatColumns(batch);
    } catch (const Error& error) {
      input_.RethrowStoreFailure();
      if (error.code() != ErrorCode::kCorruptData) throw;
      batch = StartAgainWithArrow();
    }
  }
  done_ += batch->num_rows();
  return batch;
}

std::int64_t GroupBatches::flat_column_count() const {
  return std::ranges::count_if(columns_, [](const Column& each) { return each.flat != nullptr; });
}

void GroupBatches::StartArrow(std::span<const int> leaves) {
  arrow_.reset();
  arrow_ = Unwrap(file_.GetRecordBatchReader({group_}, {leaves.begin(), leaves.end()}),
                  ErrorCode::kCorruptData, kUnsoundParquet);
}

BatchPtr GroupBatches::NextOfArrow(std::int64_t remaining_rows) {
  BatchPtr batch = Unwrap(arrow_->Next(), ErrorCode::kCorruptData, kUnsoundParquet);
  if (!batch || batch->num_rows() == 0 || batch->num_rows() > remaining_rows)
    Fail(ErrorCode::kCorruptData, "a row group does not have the rows that the footer gives");
  Check(batch->Validate(), ErrorCode::kCorruptData, "its columns do not line up");
  return batch;
}

BatchPtr GroupBatches::WithFlatColumns(const BatchPtr& others) {
  const std::int64_t rows =
      others ? others->num_rows() : std::min(file_.properties().batch_size(), rows_ - done_);
  arrow::FieldVector fields;
  std::vector<ArrayPtr> arrays;
  for (int next = 0; const Column& column : columns_) {
    RequireOfChunk(column.flat || next < others->num_columns());
    arrays.push_back(column.flat ? column.flat->Read(rows) : others->column(next++));
    fields.push_back(column.field->WithType(arrays.back()->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
}

/// Gives the first rows that have not been given yet.
BatchPtr GroupBatches::StartAgainWithArrow() {
  columns_.clear();
  StartArrow(leaves_);
  for (std::int64_t passed = 0;;) {
    const BatchPtr batch = NextOfArrow(rows_ - passed);
    if (passed + batch->num_rows() > done_) return batch->Slice(done_ - passed);
    passed += batch->num_rows();
  }
}

}  // namespace fluvial

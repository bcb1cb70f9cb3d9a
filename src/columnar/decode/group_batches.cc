#include "columnar/decode/group_batches.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

namespace fluvial {
namespace {

constexpr std::string_view kUnsoundParquet = "it is not sound Parquet";

}  // namespace

GroupBatches::GroupBatches(parquet::arrow::FileReader& file, ArrowInput& input, int group,
                           std::span<const int> leaves, ChunkAccess access)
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
      columns_.push_back({field->field, FlatColumn::Open(input, *field, *metadata, access)});
    if (!columns_.back().flat) others.push_back(leaf);
  }
  if (others.size() == leaves.size()) columns_.clear();
  if (!others.empty()) StartArrow(others);
}

BatchPtr GroupBatches::Read(std::int64_t first, std::int64_t max_rows) {
  max_rows = std::min({max_rows, file_.properties().batch_size(), rows_ - first});
  const BatchPtr others = arrow_ ? ReadOfArrow(first, max_rows) : nullptr;
  if (others && columns_.empty()) return others;
  try {
    return WithFlatColumns(others, first, others ? others->num_rows() : max_rows);
  } catch (const Error& error) {
    input_.RethrowStoreFailure();
    if (error.code() != ErrorCode::kCorruptData) throw;
  }
  columns_.clear();
  StartArrow(leaves_);
  return ReadOfArrow(first, max_rows);
}

std::int64_t GroupBatches::flat_column_count() const {
  return std::ranges::count_if(columns_, [](const Column& each) { return each.flat != nullptr; });
}

void GroupBatches::StartArrow(std::span<const int> leaves) {
  arrow_.reset();
  arrow_rows_done_ = 0;
  arrow_ = Unwrap(file_.GetRecordBatchReader({group_}, {leaves.begin(), leaves.end()}),
                  ErrorCode::kCorruptData, kUnsoundParquet);
}

BatchPtr GroupBatches::ReadOfArrow(std::int64_t first, std::int64_t max_rows) {
  while (arrow_rows_done_ <= first) {
    arrow_batch_ = Unwrap(arrow_->Next(), ErrorCode::kCorruptData, kUnsoundParquet);
    if (!arrow_batch_ || arrow_batch_->num_rows() == 0 ||
        arrow_batch_->num_rows() > rows_ - arrow_rows_done_)
      Fail(ErrorCode::kCorruptData, "a row group does not have the rows that the footer gives");
    Check(arrow_batch_->Validate(), ErrorCode::kCorruptData, "its columns do not line up");
    arrow_rows_done_ += arrow_batch_->num_rows();
  }
  const std::int64_t passed = arrow_batch_->num_rows() - (arrow_rows_done_ - first);
  if (max_rows < arrow_rows_done_ - first) return arrow_batch_->Slice(passed, max_rows);
  const BatchPtr last = std::exchange(arrow_batch_, nullptr);
  return passed == 0 ? last : last->Slice(passed);
}

BatchPtr GroupBatches::WithFlatColumns(const BatchPtr& others, std::int64_t first,
                                       std::int64_t rows) {
  const std::int64_t skipped = first - std::exchange(flat_rows_done_, first + rows);
  arrow::FieldVector fields;
  std::vector<ArrayPtr> arrays;
  for (int next = 0; const Column& column : columns_) {
    if (column.flat) {
      column.flat->Skip(skipped);
      arrays.push_back(column.flat->Read(rows));
    } else {
      RequireOfChunk(next < others->num_columns());
      arrays.push_back(others->column(next++));
    }
    fields.push_back(column.field->WithType(arrays.back()->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
}

}  // namespace fluvial

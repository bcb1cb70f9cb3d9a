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
    : file_(file), input_(input), group_(group), leaves_(leaves), may_seek_(access.may_seek) {
  const auto metadata = file.parquet_reader()->metadata()->RowGroup(group);
  rows_ = metadata->num_rows();
  const parquet::arrow::SchemaManifest& manifest = file.manifest();
  std::vector<int> others;
  bool is_in_doubt = false;
  const parquet::arrow::SchemaField* last = nullptr;
  for (const int leaf : leaves) {
    const parquet::arrow::SchemaField* field = manifest.column_index_to_field.at(leaf);
    while (const auto* parent = manifest.GetParent(field)) field = parent;
    ChunkListing listing;
    if (may_seek_) {
      std::optional<std::uint32_t> sealed;
      if (access.seal != nullptr)
        sealed = access.seal->At(group, leaf, metadata->num_columns()).headers;
      listing = ListPages(input, *metadata->ColumnChunk(leaf), sealed);
    }
    is_in_doubt |= !listing.has_footers_encodings;
    if (std::exchange(last, field) != field)
      columns_.push_back(
          {field->field, FlatColumn::Open(input, *field, *metadata, access.read_bytes,
                                          std::move(listing.pages))});
    if (!columns_.back().flat) others.push_back(leaf);
  }
  if (others.size() == leaves.size()) columns_.clear();
  if (is_in_doubt) {
    LeaveAllToArrow();
  } else if (!others.empty()) {
    StartArrow(others);
  }
}

BatchPtr GroupBatches::Read(std::int64_t first, std::int64_t max_rows) {
  max_rows = std::min({max_rows, file_.properties().batch_size(), rows_ - first});
  BatchPtr others = arrow_ ? ReadOfArrow(first, max_rows) : nullptr;
  if (others && columns_.empty()) return others;
  try {
    return WithFlatColumns(others, first, others ? others->num_rows() : max_rows);
  } catch (const Error& error) {
    input_.RethrowStoreFailure();
    if (error.code() != ErrorCode::kCorruptData) throw;
  }
  LeaveAllToArrow();
  return ReadOfArrow(first, max_rows);
}

void GroupBatches::Finish() {
  const std::int64_t rows_done = columns_.empty() ? arrow_rows_done_ : flat_rows_done_;
  if (!may_seek_ && !leaves_.empty() && rows_done < rows_) Read(rows_ - 1);
}

std::int64_t GroupBatches::flat_column_count() const {
  return std::ranges::count_if(columns_, [](const Column& each) { return each.flat != nullptr; });
}

/// Arrow notices some damage only at the end of a page or a chunk, which the caller may never
/// reach.
void GroupBatches::LeaveAllToArrow() {
  columns_.clear();
  StartArrow(leaves_);
  ReadOfArrow(rows_ - 1, 1);
  StartArrow(leaves_);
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

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <parquet/arrow/reader.h>

#include "columnar/decode/flat_column.h"
#include "columnar/seal.h"

namespace fluvial {

/// What a read of a chunk's bytes costs.
struct ChunkAccess {
  /// The least that is worth reading at a time.
  std::int64_t read_bytes;
  /// Whether a small read for each page is cheap.
  bool may_seek = true;
  const Seal* seal = nullptr;
};

/// The batches of one row group, with the file's own names and types. A FlatColumn decodes each
/// column that it can, and Arrow the others. If one gives up, Arrow reads the rest of the group.
class GroupBatches {
 public:
  /// `leaves` ascend. Throws as Read does.
  GroupBatches(parquet::arrow::FileReader& file, ArrowInput& input, int group,
               std::span<const int> leaves, ChunkAccess access);

  /// From 1 to `max_rows` rows, starting with the group's row `first`, which the footer says that
  /// it has and which is after those given before. Throws kCorruptData, or what Parquet does.
  BatchPtr Read(std::int64_t first, std::int64_t max_rows = INT64_MAX);

  /// Without `may_seek`, only this shows that the rows given were in their right places.
  void Finish();

  /// Those that have not been left to Arrow so far.
  std::int64_t flat_column_count() const;

 private:
  /// A top-level field of which some leaf is wanted.
  struct Column {
    std::shared_ptr<arrow::Field> field;
    /// Null if Arrow decodes it.
    std::unique_ptr<FlatColumn> flat;
  };

  void LeaveAllToArrow();
  void StartArrow(std::span<const int> leaves);
  BatchPtr ReadOfArrow(std::int64_t first, std::int64_t max_rows);
  BatchPtr WithFlatColumns(const BatchPtr& others, std::int64_t first, std::int64_t rows);

  parquet::arrow::FileReader& file_;
  ArrowInput& input_;
  const int group_;
  const std::span<const int> leaves_;
  const bool may_seek_;
  std::int64_t rows_ = 0;
  /// Empty if Arrow decodes all.
  std::vector<Column> columns_;
  std::int64_t flat_rows_done_ = 0;
  /// Null if it decodes none.
  std::unique_ptr<arrow::RecordBatchReader> arrow_;
  /// Its latest batch, while some of that may be wanted.
  BatchPtr arrow_batch_;
  std::int64_t arrow_rows_done_ = 0;
};

}  // namespace fluvial

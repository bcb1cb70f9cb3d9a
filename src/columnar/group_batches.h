#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <parquet/arrow/reader.h>

#include "columnar/flat_column.h"

namespace fluvial {

/// The batches of one row group, with the file's own names and types. A FlatColumn decodes each
/// column that it can, and Arrow the others. If one gives up, Arrow reads the rest of the group.
class GroupBatches {
 public:
  /// `leaves` ascend. A FlatColumn reads at least `read_bytes` at a time.
  GroupBatches(parquet::arrow::FileReader& file, ArrowInput& input, int group,
               std::span<const int> leaves, std::int64_t read_bytes);

  /// Never empty. Only while the footer says that rows remain. Throws kCorruptData, or what
  /// Parquet does.
  BatchPtr Next();

  /// Those that have not been left to Arrow so far.
  std::int64_t flat_column_count() const;

 private:
  /// A top-level field of which some leaf is wanted.
  struct Column {
    std::shared_ptr<arrow::Field> field;
    /// Null if Arrow decodes it.
    std::unique_ptr<FlatColumn> flat;
  };

  void StartArrow(std::span<const int> leaves);
  BatchPtr NextOfArrow(std::int64_t remaining_rows);
  BatchPtr WithFlatColumns(const BatchPtr& others);
  BatchPtr StartAgainWithArrow();

  parquet::arrow::FileReader& file_;
  ArrowInput& input_;
  const int group_;
  const std::span<const int> leaves_;
  std::int64_t rows_ = 0;
  std::int64_t done_ = 0;
  /// Empty if Arrow decodes all.
  std::vector<Column> columns_;
  /// Null if it decodes none.
  std::unique_ptr<arrow::RecordBatchReader> arrow_;
};

}  // namespace fluvial

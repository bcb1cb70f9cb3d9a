#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/array.h>

#include "base/batches.h"
#include "protocol/actions.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// One byte for each row of a FileBatch: 1 if it is chosen.
using FileMask = std::vector<std::uint8_t>;

/// File actions in the order of the log, as Arrow columns. Immutable.
class FileBatch {
 public:
  enum Column : std::uint8_t {
    kKind,  ///< A FileActionKind; null in a row that holds no action.
    kPath,
    kPartitionValues,
    kSize,
    kTime,  ///< Of modification or deletion.
    kDataChange,
    kStatistics,
    kTags,
    kDeletionVector,
    kBaseRowId,
    kDefaultRowCommitVersion,
    kClusteringProvider,
  };

  /// In the order of Column. But for the first and kTime, they are as in a checkpoint.
  static const Schema& Columns();

  /// Those columns, empty.
  static std::vector<ArrayPtr> NoRows();

  /// Throws kCorruptLog if an action lacks a field that it needs.
  explicit FileBatch(std::vector<ArrayPtr> columns);

  std::int64_t size() const { return path_->length(); }
  const std::vector<ArrayPtr>& columns() const { return columns_; }

  std::optional<FileActionKind> kind(std::int64_t row) const {
    return kind_->IsNull(row) ? std::nullopt
                              : std::optional(static_cast<FileActionKind>(kind_->Value(row)));
  }
  std::string_view path(std::int64_t row) const { return path_->GetView(row); }
  /// Equal for all spellings of one path.
  std::uint64_t path_hash(std::int64_t row) const { return path_hashes_[row]; }
  std::int64_t size_bytes(std::int64_t row) const { return Number(kSize, row).value_or(0); }
  std::int64_t time_millis(std::int64_t row) const { return Number(kTime, row).value_or(0); }
  bool data_change(std::int64_t row) const;
  /// Empty if there are none.
  std::string_view statistics(std::int64_t row) const {
    return Text(kStatistics, row).value_or("");
  }
  std::optional<DeletionVectorDescriptor> deletion_vector(std::int64_t row) const;

  /// A partition column's values, with nulls for the rows that are not `wanted`.
  ArrayPtr PartitionValues(const TableDefinition& table, int column, const FileMask& wanted) const;

  /// The row as an object.
  FileAction Action(std::int64_t row) const;

  /// The columns with only the `wanted` rows.
  std::vector<ArrayPtr> Filtered(const FileMask& wanted) const;

 private:
  std::optional<std::int64_t> Number(Column column, std::int64_t row) const {
    const auto& numbers = static_cast<const arrow::Int64Array&>(*columns_[column]);
    return numbers.IsNull(row) ? std::nullopt : std::optional(numbers.Value(row));
  }
  std::optional<std::string_view> Text(Column column, std::int64_t row) const {
    return static_cast<const arrow::StringArray&>(*columns_[column])[row];
  }
  std::optional<NullableStringMap> Map(Column column, std::int64_t row) const;

  std::vector<ArrayPtr> columns_;
  const arrow::Int8Array* kind_;
  const arrow::StringArray* path_;
  std::vector<std::uint64_t> path_hashes_;
};

using FileBatchPtr = std::shared_ptr<const FileBatch>;

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "data/scan_task.h"

namespace fluvial {

/// Makes the rows of a scan's result from those of one file. The columns that the filter tests are
/// apart from the others, which so need to be read only where a row matches.
class RowAssembler {
 public:
  /// Ascending places in a batch. Absent stands for all.
  using Places = std::optional<std::vector<std::int32_t>>;

  /// Both outlive it.
  RowAssembler(const ScanSpec& spec, const FileAction& file);

  // What to read from the file.
  const Schema& tested_columns() const { return tested_.stored; }
  const Schema& other_columns() const { return others_.stored; }
  Schema AllColumns() const;

  /// From the tested columns as they are stored, for the two calls below.
  BatchPtr Tested(const arrow::RecordBatch& stored, std::int64_t first_row);

  /// Of the rows that are `wanted`, which a null pointer says of all.
  Places Matches(const BatchPtr& tested, const MaskPtr& wanted) const;

  /// `tested` and `stored_others` have the same rows.
  BatchPtr Assemble(const arrow::RecordBatch& tested, const arrow::RecordBatch& stored_others,
                    std::int64_t first_row, const Places& places);

  BatchPtr NoRows();

 private:
  struct Columns {
    /// Into the table's schema, ascending.
    std::vector<int> indices;
    /// Without the partition columns.
    Schema stored = Type::Struct({});
    ArrowSchemaPtr schema;
  };

  Columns ColumnsAt(std::vector<int> indices) const;
  BatchPtr Completed(const Columns& columns, const arrow::RecordBatch& stored,
                     std::int64_t first_row);
  ArrayPtr WithFileDefaults(int column, const ArrayPtr& values, std::int64_t first_row) const;
  ArrayPtr PartitionColumn(int column, std::int64_t rows);

  const ScanSpec& spec_;
  const FileAction& file_;
  const expr::BoundExpression* const filter_;
  const ArrowSchemaPtr schema_;
  Columns tested_;
  Columns others_;
  std::map<int, ArrayPtr> partition_columns_;
  BatchPtr no_rows_;
};

ArrayPtr RepeatedPartitionValue(const TableDefinition& table, const FileAction& file, int column,
                                std::int64_t rows);

}  // namespace fluvial

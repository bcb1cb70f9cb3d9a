#pragma once

#include <cstdint>
#include <vector>

#include "base/arrow.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// Adjacent rows of one partition.
struct PartitionRun {
  NullableStringMap values;  ///< As in the log.
  std::int64_t first_row;
  std::int64_t row_count;
};

struct PartitionedRows {
  /// For TakeRows: brings each partition's rows together, in their order. Empty if they are.
  std::vector<std::int32_t> order;
  std::vector<PartitionRun> runs;
};

/// `rows` have the table's schema.
PartitionedRows GroupByPartition(const arrow::RecordBatch& rows, const TableDefinition& table);

/// The rows as they will be read back: an empty partition value is stored as null.
BatchPtr WithEmptyPartitionValuesNull(BatchPtr rows, const TableDefinition& table);

}  // namespace fluvial

#pragma once

#include <span>
#include <vector>

#include "expr/expression.h"
#include "expr/skipping.h"
#include "log/file_set.h"
#include "protocol/statistics.h"

// The statistics of many files as Arrow columns, and choosing files by them.

namespace fluvial {

std::vector<StatisticsColumn> StatisticsColumns(const TableDefinition& table,
                                                std::span<const ColumnPath> paths);

/// One entry for each of `groups`.
expr::ColumnBounds ToBounds(std::span<const ColumnStatistics> groups, const Type& type);

/// The logged statistics of the indexed columns, with nulls for the files that are not `wanted`.
struct StatisticsArrays {
  ArrayPtr row_counts;
  ArrayPtr tight_bounds;
  /// Structs that are nested as the table is. Null pointers if no column is indexed.
  ArrayPtr min;
  ArrayPtr max;
  ArrayPtr null_counts;

  /// `names` chooses between the physical names and, with kNone, the user's.
  static StatisticsArrays Of(const FileBatch& files, const FileMask& wanted,
                             const TableDefinition& table, ColumnMapping names);
};

/// A struct of the partition columns' values, named likewise. A null pointer without partitioning.
ArrayPtr PartitionStruct(const FileBatch& files, const FileMask& wanted,
                         const TableDefinition& table, ColumnMapping names);

/// Exactly the files for which a condition on partition columns alone is true. It throws what the
/// condition does, where FilesThatMayMatch keeps what it cannot decide.
FileSelector PartitionsWhere(DefinitionPtr table, expr::BoundExpression condition);

bool ReadsOnlyPartitions(const TableDefinition& table, const expr::BoundExpression& condition);

/// Keeps the files that may hold a row for which `condition` is true.
FileSelector FilesThatMayMatch(DefinitionPtr table, expr::BoundExpression condition);

}  // namespace fluvial

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "protocol/actions.h"
#include "protocol/column_mapping.h"
#include "protocol/schema.h"

namespace fluvial {

/// What a table is, apart from its rows: protocol and metadata, and what follows from them.
struct TableDefinition {
  Protocol protocol;
  Metadata metadata;
  Schema schema;
  ColumnMapping mapping = ColumnMapping::kNone;
  /// Indices into the schema, in the order of partitioning.
  std::vector<int> partition_columns;

  /// Throws kUnsupportedFeature if Fluvial cannot read such a table, or kCorruptLog.
  static std::shared_ptr<const TableDefinition> Make(Protocol protocol, Metadata metadata);

  bool IsPartitionColumn(int column) const;

  /// Whether the protocol has the feature and the property switches it on.
  bool IsActive(std::string_view feature, std::string_view property) const;

  bool HasInCommitTimestamps() const;

  /// The leaves, outside arrays and maps, for which writers keep statistics.
  std::vector<ColumnPath> IndexedColumns() const;
};

using DefinitionPtr = std::shared_ptr<const TableDefinition>;

}  // namespace fluvial

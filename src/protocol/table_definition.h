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
  /// How many of the last columns are in files alone, and not the user's. See below.
  int hidden_columns = 0;
  /// Whether those are a row's id and commit version.
  bool has_row_ids = false;

  /// Throws kUnsupportedFeature if Fluvial cannot read such a table, or kCorruptLog.
  static std::shared_ptr<const TableDefinition> Make(Protocol protocol, Metadata metadata);

  bool IsPartitionColumn(int column) const;

  /// Whether the protocol has the feature and the property switches it on.
  bool IsActive(std::string_view feature, std::string_view property) const;

  /// Whether a catalog, and not the store, decides which commit comes next.
  bool IsManaged() const;
  bool HasInCommitTimestamps() const;
  bool HasChangeFeed() const;
  bool WritesDeletionVectors() const;
  /// Whether new files get row ids. To keep them through rewrites is more: see WithRowIds.
  bool AssignsRowIds() const;

  int visible_columns() const { return static_cast<int>(schema.children.size()) - hidden_columns; }

  /// The leaves, outside arrays and maps, for which writers keep statistics.
  std::vector<ColumnPath> IndexedColumns() const;
};

using DefinitionPtr = std::shared_ptr<const TableDefinition>;

// Views of a table for reading and writing files, never for the log.

/// With the id and the commit version of each row, if the table tracks rows. A scan fills them in;
/// a null that is written means a new id, or the version being committed.
DefinitionPtr WithRowIds(const DefinitionPtr& table);

inline constexpr const char* kChangeTypeColumn = "_change_type";

/// With kChangeTypeColumn, as in change files.
DefinitionPtr WithChangeType(const DefinitionPtr& table);

}  // namespace fluvial

#pragma once

#include "fluvial/options.h"
#include "protocol/table_definition.h"

// Which versions of a table a stream may pass. docs/streams.md gives the rules to users.

namespace fluvial {

/// The one set of columns in which a stream delivers all its rows.
struct StreamColumns {
  DefinitionPtr table;
  /// The version that has them.
  Version version = 0;
  /// Whether columns may have been dropped, renamed or replaced up to that version.
  bool allows_changes = false;

  /// Whether rows that were written for `written` at that version can be delivered.
  bool CanRead(const TableDefinition& written, Version at) const;

  /// These throw kSchemaChanged.
  void RequireCanRead(const TableDefinition& written, Version at) const;
  void RequireCanFollow(const TableDefinition& before, const TableDefinition& after,
                        Version at) const;
};

/// Throws kChangesUnavailable if the change feed is off.
void RequireFeedForStream(const TableDefinition& table, Version version);

}  // namespace fluvial

#pragma once

#include <set>
#include <string>
#include <vector>

#include "log/table_log.h"
#include "ops/changes/change_rows.h"

// What the change feed and streams both have to know of commits.

namespace fluvial {

/// Whether what was stored as `old` can be read as `type`. Fields may have come and gone.
bool ReadsAs(const Type& old, ColumnMapping old_mapping, const Type& type, ColumnMapping mapping);

/// The partition columns, by the names under which the log holds their values.
std::set<std::string> PhysicalPartitions(const TableDefinition& table);

/// Spark's merge may rewrite files without changing a row, and then writes no change file.
bool IsIdleMerge(const TableContext& context, const FileInfo& commit);

/// Completes the removed files of a partitioned table to which old writers gave only a path.
void FindPartitionsOfRemoved(TableLog& log, std::vector<ChangedFile>& changed, Version version);

}  // namespace fluvial

#pragma once

#include <vector>

#include "catalog/registry/records.h"
#include "log/table_log.h"

// From what storage has of a table to what a catalog records of it.

namespace fluvial::catalog {

Summary SummaryOf(const TableContext& context, const TableState& state, bool counts_rows = true);

/// The commits in the log after the version that the catalog knows, up to that of `state`.
std::vector<Event> EventsSince(const TableContext& context, const std::optional<TableRecord>& known,
                               const TableState& state);

/// With its sidecars.
std::vector<NewLogFile> FilesOfCheckpoint(const TableContext& context,
                                          const LogListing::Checkpoint& checkpoint);

/// Has a catalog hold as much of the published log as leads without a gap to its newest version.
/// If the table is managed already, only the commits that the catalog lacks, where those are there.
TableUpdate AdoptionOf(const TableContext& by_path, const std::optional<TableRecord>& known,
                       const Control& control);

/// Whether storage has a readable log there that is not this table's.
bool IsDisplaced(const TableContext& by_path, const TableRecord& table);
/// Throws kTableReplaced if so.
void RequireNotDisplaced(const TableContext& by_path, const TableRecord& table);

/// What an adoption rests on.
Reliance RelianceOn(const TableRecord& known);

}  // namespace fluvial::catalog

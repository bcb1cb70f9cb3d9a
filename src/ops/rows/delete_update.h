#pragma once

#include "fluvial/rows.h"
#include "ops/rows/row_changes.h"

namespace fluvial {

void StageDelete(LogTransaction& transaction, const DeleteOptions& options);
void StageTruncate(LogTransaction& transaction);
void StageUpdate(LogTransaction& transaction, const UpdateOptions& options);

/// The live files that `selector` wants. Enters the read in `change`.
std::vector<FileRef> ReadFiles(const FileSelector& selector, LogTransaction& transaction,
                               Change& change);

/// The files with rows for which `condition` is true, and those rows as deleted. It reads only the
/// condition's columns, and nothing if those are partition columns.
std::vector<TouchedFile> FindRowsToDelete(const expr::BoundExpression& condition,
                                          const DefinitionPtr& table, LogTransaction& transaction,
                                          const Control& control, Change& change);

/// Adds "numDeletedRows", unless that would take reading files that are dropped unread.
void CountDeletedRows(std::span<const TouchedFile> files, Change& change);

}  // namespace fluvial

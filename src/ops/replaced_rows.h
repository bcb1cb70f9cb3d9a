#pragma once

#include <span>

#include "data/table_writer.h"
#include "log/transaction.h"

// What each kind of overwrite takes out of a table. Each adds to `change` the files that it removes
// and writes, what it read, and its metrics.

namespace fluvial {

void RemoveAllRows(LogTransaction& transaction, Change& change);

/// The partitions that `new_files` lie in.
void RemovePartitionsOf(std::span<const FileAction> new_files, const DefinitionPtr& table,
                        LogTransaction& transaction, Change& change);

/// The rows for which `condition` is true. The other rows of their files are written again by
/// `spec`.
void RemoveRowsWhere(const expr::BoundExpression& condition, const WriteSpec& spec,
                     LogTransaction& transaction, Change& change, NewFiles& created);

}  // namespace fluvial

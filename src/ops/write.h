#pragma once

#include "base/batch_source.h"
#include "fluvial/definition.h"
#include "log/transaction.h"

namespace fluvial {

/// Creates, appends to or overwrites the table within the transaction. See Transaction::Write.
void StageWrite(LogTransaction& transaction, BatchSource& rows, const WriteOptions& options);

/// See Transaction::Create. `rows` may be null.
void StageCreate(LogTransaction& transaction, BatchSource* rows, const CreateOptions& options);

/// Whether to go on making a table where there may be one. Throws kTableExists, and what would
/// stop its rows being removed.
bool MayCreate(LogTransaction& transaction, IfExists if_exists);

/// Enters the removal of the files that `selector` wants in `change`.
void RemoveFiles(const FileSelector& selector, LogTransaction& transaction, Change& change);

}  // namespace fluvial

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

/// Throws if there is no table yet, but Parquet files in its folder.
void RequireNoStrayFiles(LogTransaction& transaction);

}  // namespace fluvial

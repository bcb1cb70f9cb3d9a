#pragma once

#include "base/batch_source.h"
#include "log/transaction.h"

namespace fluvial {

/// Creates, appends to or overwrites the table within the transaction. See Transaction::Write.
void StageWrite(LogTransaction& transaction, BatchSource& rows, const WriteOptions& options);

}  // namespace fluvial

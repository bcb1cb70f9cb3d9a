#pragma once

#include "base/batch_source.h"
#include "fluvial/rows.h"
#include "log/transaction.h"

namespace fluvial {

/// See Transaction::Merge.
void StageMerge(LogTransaction& transaction, BatchSource& source, const MergeOptions& options);

}  // namespace fluvial

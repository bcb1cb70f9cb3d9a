#pragma once

#include "fluvial/maintenance.h"
#include "log/transaction.h"

namespace fluvial {

// Neither records a read, so only the removal of a file that they rewrite conflicts with them.

CommitResult OptimizeTable(LogTransaction transaction, const OptimizeOptions& options);
CommitResult PurgeTable(LogTransaction transaction, const PurgeOptions& options);

}  // namespace fluvial

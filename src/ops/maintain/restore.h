#pragma once

#include "fluvial/maintenance.h"
#include "log/transaction.h"

namespace fluvial {

// Both give a table the files and the definition of some snapshot.

CommitResult RestoreTable(LogTransaction transaction, const RestoreOptions& options);
CommitResult CloneTable(LogTransaction transaction, const TableContext& source_context,
                        const TableState& source, const CloneOptions& options);

}  // namespace fluvial

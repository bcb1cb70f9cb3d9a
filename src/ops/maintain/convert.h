#pragma once

#include "fluvial/maintenance.h"
#include "log/transaction.h"

namespace fluvial {

CommitResult ConvertToTable(LogTransaction transaction, const ConvertOptions& options);

}  // namespace fluvial

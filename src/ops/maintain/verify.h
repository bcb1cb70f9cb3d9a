#pragma once

#include "fluvial/maintenance.h"
#include "log/table_log.h"

namespace fluvial {

VerifyResult VerifyTable(TableLog& log, const VerifyOptions& options);

/// Whether they have all in common that a checkpoint must keep.
bool HaveSameFacts(const TableState& one, const TableState& other);

}  // namespace fluvial

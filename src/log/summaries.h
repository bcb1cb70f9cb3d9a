#pragma once

#include "log/table_log.h"

// Checkpoints and log compactions of versions that need not be the newest.

namespace fluvial {

/// Throws kTableReplaced if `state` is no longer of this log, and kVersionNotFound if its commit
/// has been cleaned away.
void WriteCheckpointOf(TableLog& log, const StatePtr& state);

/// The reconciled actions of these versions, both included. It replaces one that is there.
void WriteLogCompaction(TableLog& log, Version first, Version last);

}  // namespace fluvial

#pragma once

#include <memory>

#include "fluvial/maintenance.h"
#include "log/table_log.h"

namespace fluvial {

/// First removes every trace of the feature from the table, then lowers the protocol. The former is
/// done on `base`, unless that is null; each later step begins on the newest version, and checks
/// that itself.
CommitResult DropTableFeature(const std::shared_ptr<TableLog>& log,
                              const DropFeatureOptions& options, TransactionOptions transaction,
                              const StatePtr& base);

}  // namespace fluvial

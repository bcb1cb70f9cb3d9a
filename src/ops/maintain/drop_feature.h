#pragma once

#include <memory>

#include "fluvial/maintenance.h"
#include "log/table_log.h"

namespace fluvial {

/// First removes every trace of the feature from the table, then lowers the protocol.
CommitResult DropTableFeature(const std::shared_ptr<TableLog>& log,
                              const DropFeatureOptions& options,
                              const TransactionOptions& transaction);

}  // namespace fluvial

#pragma once

#include <optional>
#include <string>

#include "fluvial/maintenance.h"
#include "log/transaction.h"

namespace fluvial {

/// It judges by the newest version. `base`, unless null, only has to be of the same table.
RepairResult RepairTable(const std::shared_ptr<TableLog>& log, const RepairOptions& options,
                         const TransactionOptions& transaction_options, const StatePtr& base);

/// The location of the file's deletion vector, if it has one that the store says is not there.
std::optional<std::string> MissingVectorOf(const TableContext& context, const FileAction& file);

}  // namespace fluvial

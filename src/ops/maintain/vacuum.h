#pragma once

#include <memory>

#include "fluvial/maintenance.h"
#include "log/table_log.h"

namespace fluvial {

/// It judges by the newest version. `base`, unless null, only has to be of the same table.
VacuumResult VacuumTable(const std::shared_ptr<TableLog>& log, const VacuumOptions& options,
                         TransactionOptions transaction, const StatePtr& base);

/// Deletes all the files of a table, its log last. As a vacuum does, it leaves whatever else lies
/// in the folder.
void DeleteTableFiles(const TableContext& context);

}  // namespace fluvial

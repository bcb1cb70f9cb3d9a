#pragma once

#include <memory>

#include "fluvial/maintenance.h"
#include "log/table_log.h"

namespace fluvial {

VacuumResult VacuumTable(const std::shared_ptr<TableLog>& log, const VacuumOptions& options);

}  // namespace fluvial

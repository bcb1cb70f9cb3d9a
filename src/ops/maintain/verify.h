#pragma once

#include "fluvial/maintenance.h"
#include "log/table_log.h"

namespace fluvial {

VerifyResult VerifyTable(TableLog& log, const VerifyOptions& options);

}  // namespace fluvial

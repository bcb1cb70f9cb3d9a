#pragma once

#include <memory>

#include "base/batch_source.h"
#include "fluvial/rows.h"
#include "log/table_log.h"

namespace fluvial {

/// See Table::Changes. The rows have the columns of the range's last version.
std::unique_ptr<BatchSource> ReadChangeFeed(TableLog& log, const ChangesOptions& options);

}  // namespace fluvial

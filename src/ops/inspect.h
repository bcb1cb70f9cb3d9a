#pragma once

#include <memory>

#include "base/batch_source.h"
#include "log/table_context.h"
#include "log/table_state.h"

namespace fluvial {

/// One row for each live file, with its partition values and statistics.
std::unique_ptr<BatchSource> ListFiles(StatePtr state);

/// One row, with the fields of Delta's DESCRIBE DETAIL and the columns.
BatchPtr DescribeTable(const TableContext& context, const TableState& state);

}  // namespace fluvial

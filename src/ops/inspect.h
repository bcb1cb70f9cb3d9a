#pragma once

#include <functional>
#include <memory>

#include "base/batch_source.h"
#include "log/table_context.h"
#include "log/table_state.h"

namespace fluvial {

/// One row for each live file, with its partition values and statistics.
std::unique_ptr<BatchSource> ListFiles(StatePtr state);

/// One row for each of some live files. The schema must not depend on which they are.
using RowsOfFiles = std::function<BatchPtr(const FileBatch&, const TableDefinition&)>;

std::unique_ptr<BatchSource> ListFiles(StatePtr state, RowsOfFiles rows_of);

/// Absent unless every file's statistics give its count.
std::optional<std::int64_t> LoggedRowCount(const TableState& state);

/// One row, with the fields of Delta's DESCRIBE DETAIL and the columns.
BatchPtr DescribeTable(const TableContext& context, const TableState& state);

}  // namespace fluvial

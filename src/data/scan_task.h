#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "expr/expression.h"
#include "log/table_context.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// What a scan returns, of whichever files it is given.
struct ScanSpec {
  DefinitionPtr table;
  /// Indices into the schema, in the order of the result.
  std::vector<int> columns;
  std::optional<expr::BoundExpression> filter;
  /// Returns the rows for which the filter is not true instead.
  bool invert_filter = false;

  /// All columns and rows.
  static ScanSpec Everything(DefinitionPtr table);

  ArrowSchemaPtr OutputSchema() const;
};

/// A unit of scanning: the row groups of one file whose middle lies in a range of its bytes. It is
/// plain data, planned from the log alone, so any thread or machine can run it.
struct ScanTask {
  FileAction file;
  std::int64_t start_offset = 0;
  std::int64_t end_offset = INT64_MAX;
};

/// Passes the task's rows to `handle` until that returns false. A batch may be empty, so that a
/// task in which nothing matches can still be stopped.
void RunScanTask(const TableContext& context, const ScanSpec& spec, const ScanTask& task,
                 const std::function<bool(BatchPtr)>& handle);

}  // namespace fluvial

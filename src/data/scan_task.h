#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/batches.h"
#include "expr/expression.h"
#include "log/table_context.h"
#include "protocol/row_set.h"
#include "protocol/table_definition.h"

namespace fluvial {

class FetchPacer;
class SharedOpens;

/// A row's position in its file, as a long. Not being UTF-8, the name is no table's.
inline constexpr const char* kPositionColumn = "\xFFposition";

/// What a scan returns, of whichever files it is given.
struct ScanSpec {
  DefinitionPtr table;
  /// Indices into the schema, in the order of the result.
  std::vector<int> columns;
  std::optional<expr::BoundExpression> filter;
  /// The filter rules out files, row groups and pages, but no row of the others.
  bool filter_only_skips = false;
  /// Adds a last column, kPositionColumn.
  bool with_positions = false;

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
  /// Among the files of the scan.
  std::size_t file_index = 0;

  // Lent by the scan that runs it, if that reads from a remote store. They only make it faster.
  FetchPacer* pacer = nullptr;
  SharedOpens* shared_opens = nullptr;
};

/// Returns whether to go on.
using BatchHandler = std::function<bool(BatchPtr)>;

/// Passes the task's rows to `handle` until that returns false. A batch may be empty, so that a
/// task in which nothing matches can still be stopped. `only_rows` takes the place of the file's
/// deletion vector.
void RunScanTask(const TableContext& context, const ScanSpec& spec, const ScanTask& task,
                 const BatchHandler& handle, const RowSet* only_rows = nullptr);

/// For a batch with positions, in their order: which of its rows are in `rows`.
MaskPtr RowsIn(const RowSet& rows, const arrow::RecordBatch& batch);

std::span<const std::int64_t> PositionsOf(const arrow::RecordBatch& batch);

}  // namespace fluvial

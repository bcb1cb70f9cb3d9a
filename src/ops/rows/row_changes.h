#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "data/scan.h"
#include "data/table_writer.h"
#include "log/transaction.h"
#include "protocol/row_set.h"

namespace fluvial {

/// What an operation does to the rows of one live file.
struct TouchedFile {
  FileRef file;
  RowSet deleted;
  RowSet updated;
  /// All its rows are deleted, though they are not listed.
  bool is_dropped = false;
};

/// Rows that take the places of some rows of a batch.
struct PlacedRows {
  BatchPtr rows;
  std::vector<std::int32_t> places;
};

/// Gets rows that are to be updated, with their positions, on any thread. `file` indexes the
/// touched files. Those for which it returns nothing must be passed to AddUpdated later.
using RowUpdater = std::function<std::vector<PlacedRows>(std::size_t file, const BatchPtr& rows)>;

struct RowChangeCounts {
  std::int64_t copied_rows = 0;
  std::int64_t added_files = 0;
  std::int64_t added_bytes = 0;
  std::int64_t removed_files = 0;
  std::int64_t removed_bytes = 0;
  std::int64_t change_files = 0;
  std::int64_t vectors_added = 0;
  std::int64_t vectors_removed = 0;
  std::int64_t vectors_updated = 0;
};

/// Carries out deletes, updates and inserts: writes deletion vectors or rewrites files, and writes
/// change files where the file actions alone would not tell what changed. All rows that it takes
/// and gives have the schema of WithRowIds(table).
class RowChanges {
 public:
  /// The files that it writes go in `created`.
  RowChanges(TableContext context, const DefinitionPtr& table, std::vector<TouchedFile> files,
             Control control, NewFiles& created);

  /// Before Apply, for a part of a commit whose other parts have change files, which must then
  /// tell all that changed.
  void RecordEveryChange();

  /// First, and once.
  void Apply(const RowUpdater& update = {});
  void AddUpdated(const BatchPtr& rows);
  void AddInserted(const BatchPtr& rows);

  /// Enters the file actions in `change`.
  RowChangeCounts Finish(Change& change);

 private:
  bool IsCopied(const TouchedFile& file) const { return !uses_vectors_ && !file.is_dropped; }
  void RunTask(std::size_t file, const ScanTask& task, const RowUpdater& update,
               const BatchHandler& handle) const;
  std::vector<BatchPtr> Changed(std::size_t file, const BatchPtr& rows,
                                const RowUpdater& update) const;
  void AddNew(const BatchPtr& rows, std::string_view change_type);
  BatchPtr AsChange(const arrow::RecordBatch& rows, std::string_view change_type) const;
  void ReplaceFiles(Change& change, RowChangeCounts& counts);

  const TableContext context_;
  const DefinitionPtr stored_;
  const DefinitionPtr with_change_type_;
  const ArrowSchemaPtr stored_schema_;
  const ArrowSchemaPtr change_schema_;
  const Control control_;
  const bool uses_vectors_;
  std::vector<TouchedFile> files_;
  NewFiles& created_;
  DataWriter data_;
  std::optional<DataWriter> changes_;
  std::int64_t inserted_rows_ = 0;
};

/// Rows of WithRowIds(table) as change rows, whose schema is that of WithChangeType(table).
BatchPtr AsChangeRows(const arrow::RecordBatch& rows, const ArrowSchemaPtr& change_schema,
                      std::string_view change_type);

/// The metrics that DELETE and UPDATE share.
void AddRewriteMetrics(const RowChangeCounts& counts, Change& change);

/// A merge's, after "numTargetRowsUpdated".
void AddMergeMetrics(const RowChangeCounts& counts, std::int64_t inserted, Change& change);

/// Times an operation that first finds rows and then changes them, for its metrics.
class PhaseClock {
 public:
  explicit PhaseClock(Environment& environment) : environment_(environment) {}
  void EndScan() { scanned_ = environment_.NowMillis(); }
  void AddMetrics(Change& change) const;

 private:
  Environment& environment_;
  std::int64_t started_ = environment_.NowMillis();
  std::int64_t scanned_ = started_;
};

}  // namespace fluvial

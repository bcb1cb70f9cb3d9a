#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/batch_source.h"
#include "data/scan_task.h"
#include "log/table_state.h"

namespace fluvial {

/// A live file of a snapshot.
struct FileRef {
  FileBatchPtr files;
  std::int64_t row;

  FileAction action() const { return files->Action(row); }
};

std::vector<FileRef> SelectFiles(const TableState& state, const FileSelector& selector,
                                 int threads);

/// Resolves the names and the filter. Throws kColumnNotFound or kInvalidExpression.
ScanSpec BindScan(const DefinitionPtr& table, const ScanOptions& options,
                  const expr::Context& expressions);

/// The files that the scan has to look at.
FileSelector SelectorOf(const ScanSpec& spec);

/// The rows of `files` in their order, decoded ahead on all threads within the memory budget.
/// Nothing is read before the first batch is asked for.
std::unique_ptr<BatchSource> StreamFiles(const TableContext& context, ScanSpec spec,
                                         std::vector<FileRef> files,
                                         std::optional<std::int64_t> limit, Control control);

/// StreamFiles, of the live files that the scan has to look at.
std::unique_ptr<BatchSource> ScanState(const TableContext& context, const TableState& state,
                                       ScanSpec spec, const ScanOptions& options);

/// Passes a task's batches to the handler, on any thread.
using TaskRunner = std::function<void(const ScanTask&, const BatchHandler&)>;

/// As StreamFiles, of whatever `run` makes of each task. `activity` is a literal, for progress.
std::unique_ptr<BatchSource> StreamTasks(const TableContext& context, ArrowSchemaPtr schema,
                                         std::vector<FileRef> files, TaskRunner run,
                                         std::string_view activity, Control control);

/// Passes the rows of `files` to `visit`, on all threads and in no order, with their file's index.
void VisitRows(const TableContext& context, const ScanSpec& spec, const std::vector<FileRef>& files,
               const Control& control,
               const std::function<void(std::size_t file, const BatchPtr& rows)>& visit);

}  // namespace fluvial

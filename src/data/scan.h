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
ScanSpec BindScan(const DefinitionPtr& table, const ScanOptions& options);

/// The files that the scan has to look at.
FileSelector SelectorOf(const ScanSpec& spec);

/// The rows of `files` in their order, decoded ahead on all threads within the memory budget.
/// Nothing is read before the first batch is asked for.
std::unique_ptr<BatchSource> StreamFiles(TableContext context, ScanSpec spec,
                                         std::vector<FileRef> files,
                                         std::optional<std::int64_t> limit, Control control);

}  // namespace fluvial

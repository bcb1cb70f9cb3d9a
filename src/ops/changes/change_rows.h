#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/scan.h"
#include "log/new_files.h"

namespace fluvial {

namespace change_type {
inline constexpr std::string_view kInsert = "insert";
inline constexpr std::string_view kDelete = "delete";
inline constexpr std::string_view kPreimage = "update_preimage";
inline constexpr std::string_view kPostimage = "update_postimage";
}  // namespace change_type

ArrayPtr RepeatedChangeType(std::string_view type, std::int64_t rows);

/// A file that holds changed rows: a change file, or a data file that was added or removed.
struct ChangedFile {
  FileRef file;
  /// For an added file that the same commit removes with another deletion vector.
  std::optional<FileRef> before;

  /// Whether the commit takes this file, or some of its rows, out of the table.
  bool removes() const { return before || file.files->kind(file.row) == FileActionKind::kRemove; }
};

/// The files that tell what the file actions of one commit changed, removed ones first.
std::vector<ChangedFile> ChangedFilesOf(std::span<const FileBatchPtr> actions);

/// The same by its adds and removes alone, whether or not it has change files. `with_rewrites` also
/// takes those that say they change no data.
std::vector<ChangedFile> ChangedDataFilesOf(std::span<const FileBatchPtr> actions,
                                            bool with_rewrites = false);

/// As RunScanTask, for a data file that was added or removed. `handle` also gets kInsert or
/// kDelete.
void ReadChangedRows(const TableContext& context, const ScanSpec& spec, const ChangedFile& changed,
                     const ScanTask& task,
                     const std::function<bool(std::string_view type, const BatchPtr&)>& handle);

/// As RunScanTask, with rows of WithChangeType(table).
void ReadChangedRows(const TableContext& context, const DefinitionPtr& table,
                     const ChangedFile& changed, const ScanTask& task, const BatchHandler& handle);

/// Writes change files that say what these adds and removes do, and returns their actions.
std::vector<FileAction> WriteChangeFiles(const TableContext& context, const DefinitionPtr& table,
                                         std::span<const FileAction> actions,
                                         const Control& control, NewFiles& created);

}  // namespace fluvial

#include "ops/changes/change_rows.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "base/batches.h"
#include "base/uri.h"
#include "data/file_rows.h"
#include "data/table_writer.h"
#include "log/json_log.h"

namespace fluvial {
namespace {

std::vector<FileRef> ActionsOfKind(std::span<const FileBatchPtr> actions, FileActionKind kind,
                                   bool with_rewrites) {
  std::vector<FileRef> found;
  for (const FileBatchPtr& files : actions) {
    for (std::int64_t row = 0; row < files->size(); ++row) {
      if (files->kind(row) == kind && (with_rewrites || files->data_change(row)))
        found.push_back({files, row});
    }
  }
  return found;
}

}  // namespace

ArrayPtr RepeatedChangeType(std::string_view type, std::int64_t rows) {
  return Unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(std::string(type)), rows));
}

std::vector<ChangedFile> ChangedFilesOf(std::span<const FileBatchPtr> actions) {
  const std::vector<FileRef> recorded =
      ActionsOfKind(actions, FileActionKind::kChangeData, /*with_rewrites=*/true);
  if (recorded.empty()) return ChangedDataFilesOf(actions);
  return std::vector<ChangedFile>(recorded.begin(), recorded.end());
}

std::vector<ChangedFile> ChangedDataFilesOf(std::span<const FileBatchPtr> actions,
                                            bool with_rewrites) {
  std::vector<ChangedFile> changed;
  std::unordered_map<std::string, std::size_t> removed;
  for (const FileRef& file : ActionsOfKind(actions, FileActionKind::kRemove, with_rewrites)) {
    removed[DecodeLogPath(file.files->path(file.row))] = changed.size();
    changed.push_back({file});
  }
  for (const FileRef& file : ActionsOfKind(actions, FileActionKind::kAdd, with_rewrites)) {
    const auto same = removed.find(DecodeLogPath(file.files->path(file.row)));
    if (same == removed.end()) {
      changed.push_back({file});
    } else {
      changed[same->second] = {file, changed[same->second].file};
    }
  }
  return changed;
}

void ReadChangedRows(const TableContext& context, const DefinitionPtr& table,
                     const ChangedFile& changed, const ScanTask& task, const BatchHandler& handle) {
  if (task.file.kind == FileActionKind::kChangeData) {
    RunScanTask(context, ScanSpec::Everything(WithChangeType(table)), task, handle);
    return;
  }
  const auto label = [&](std::string_view type, const BatchPtr& rows) {
    return handle(WithColumn(rows, kChangeTypeColumn, RepeatedChangeType(type, rows->num_rows())));
  };
  ReadChangedRows(context, ScanSpec::Everything(table), changed, task, label);
}

void ReadChangedRows(const TableContext& context, const ScanSpec& spec, const ChangedFile& changed,
                     const ScanTask& task,
                     const std::function<bool(std::string_view, const BatchPtr&)>& handle) {
  const auto read = [&](std::string_view type, const RowSet* only_rows) {
    if (only_rows != nullptr && only_rows->empty()) return;
    RunScanTask(context, spec, task, std::bind_front(handle, type), only_rows);
  };
  if (!changed.before) {
    read(task.file.kind == FileActionKind::kAdd ? change_type::kInsert : change_type::kDelete,
         nullptr);
    return;
  }
  const RowSet deleted_after = DeletedRowsOf(context, task.file, INT64_MAX, task.shared_opens);
  RowSet revived = DeletedRowsOf(context, changed.before->action(), INT64_MAX, task.shared_opens);
  RowSet deleted = deleted_after;
  deleted.Remove(revived);
  revived.Remove(deleted_after);
  read(change_type::kDelete, &deleted);
  read(change_type::kInsert, &revived);
}

std::vector<FileAction> WriteChangeFiles(const TableContext& context, const DefinitionPtr& table,
                                         std::span<const FileAction> actions,
                                         const Control& control, NewFiles& created) {
  const std::vector<ChangedFile> changed =
      ChangedFilesOf(ParseJsonLog(ActionLines(actions), kOwnCommit, 1).files);
  const auto run = [&](const ScanTask& task, const BatchHandler& handle) {
    ReadChangedRows(context, table, changed[task.file_index], task, handle);
  };
  const TableContext half = WithMemoryShare(context, 0.5);
  DataWriter writer(
      half,
      {.table = WithChangeType(table), .control = control, .kind = FileActionKind::kChangeData},
      created);
  writer.AddAll(*StreamTasks(
      half, nullptr,
      changed | std::views::transform(&ChangedFile::file) | std::ranges::to<std::vector>(), run,
      "recording changes", control));
  return writer.Finish().files;
}

}  // namespace fluvial

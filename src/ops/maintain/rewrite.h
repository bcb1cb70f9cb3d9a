#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "data/scan.h"
#include "data/table_writer.h"
#include "log/transaction.h"

namespace fluvial {

using FileGroup = std::vector<FileRef>;

/// One group for each partition, each in the order given.
std::vector<FileGroup> ByPartition(const std::vector<FileRef>& files);

/// The partitions that a user's condition chooses. Throws if it reads other columns.
FileSelector ChosenPartitions(LogTransaction& transaction, const std::optional<std::string>& where);

/// Their live files. Records no read.
std::vector<FileRef> FilesOfPartitions(LogTransaction& transaction,
                                       const std::optional<std::string>& where);

/// Those of `files` for which `is_wanted` holds. It is called on all threads.
std::vector<FileRef> FilesWhere(const TableContext& context, const std::vector<FileRef>& files,
                                const Control& control,
                                const std::function<bool(const FileAction&)>& is_wanted);

/// Replaces files by others with the same rows.
struct Rewrite {
  /// How the old files are read, and how the new ones are written.
  DefinitionPtr from;
  DefinitionPtr to = from;
  std::optional<std::int64_t> target_file_bytes;
  Control control;
  /// The columns to order each partition's rows by. With none they keep their order.
  std::vector<ColumnPath> zorder_by;

  /// Enters the actions and OPTIMIZE's metrics in `change`.
  void Run(const TableContext& context, std::span<const FileGroup> partitions, Change& change,
           NewFiles& created) const;

  /// The part of Run that needs no log: stores the rows, and gives the new files.
  std::vector<FileAction> Write(const TableContext& context, std::span<const FileGroup> partitions,
                                NewFiles& created) const;
};

/// The other part: enters in `change` that the `written` files replace those of the partitions.
void RecordRewrite(const TableContext& context, std::span<const FileGroup> partitions,
                   std::vector<FileAction> written, Change& change);

}  // namespace fluvial

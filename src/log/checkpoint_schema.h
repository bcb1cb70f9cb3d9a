#pragma once

#include <span>
#include <string_view>

#include "log/file_batch.h"
#include "protocol/schema.h"

namespace fluvial {

/// A checkpoint's columns for the actions that are not about files. The first field of each is
/// one that the action must have. The last two are only in v2 checkpoints.
const Schema& OtherActionColumns();

/// A checkpoint's `add` or `remove` column, as far as a FileBatch holds it.
struct FileActionLayout {
  FileActionKind kind;
  Field column;
  /// For each field of the column.
  std::vector<FileBatch::Column> sources;
};

/// For adds, then removes.
std::span<const FileActionLayout> FileActionLayouts();

}  // namespace fluvial

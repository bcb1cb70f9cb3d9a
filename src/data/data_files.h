#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "base/work_queue.h"
#include "columnar/parquet_writer.h"
#include "data/data_file_format.h"
#include "log/new_files.h"

namespace fluvial {

/// Whether readers of a folder pass over a file or folder of this name. A partition column's name
/// may start with an underscore too.
inline bool IsHiddenName(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
}

/// Whether the path ends in a name of the form that DataFiles gives, which Spark's are not.
bool IsOwnDataFileName(std::string_view path);

/// Puts row groups into their partition's current file, and starts another at the target size.
class DataFiles {
 public:
  static constexpr std::size_t kMaxOpenFiles = 32;

  /// Every file is entered in `created`, which like `watch` outlives this object.
  DataFiles(const TableContext& context, const DataFileFormat& format, FileActionKind kind,
            std::int64_t target_bytes, NewFiles& created, const Watch& watch);

  /// `partition` is known by its address. With `is_last` it gets no more rows.
  void Append(const NullableStringMap* partition, DataRowGroup group, bool is_last);

  /// Closes all files durably, and returns their actions in the order in which they were begun.
  std::vector<FileAction> Finish();

 private:
  struct OpenFile {
    const NullableStringMap* partition;
    std::size_t action;
    ParquetWriter writer;
    FileStatistics statistics;
  };
  using Position = std::list<OpenFile>::iterator;

  struct ClosedFile {
    std::size_t action;
    std::int64_t size_bytes;
    std::int64_t unsent_bytes;
  };

  Position Open(const NullableStringMap* partition);
  void Close(Position file);
  void LimitHeldFooters();
  bool HasRoomToClose(std::int64_t unsent_bytes) const;
  void AwaitOldestClose();

  const TableContext& context_;
  const DataFileFormat& format_;
  FileActionKind kind_;
  std::int64_t target_bytes_;
  NewFiles& created_;
  const Watch& watch_;
  std::vector<FileAction> actions_;
  std::list<OpenFile> open_;  // The least recently used first.
  std::int64_t closing_bytes_ = 0;
  WorkQueue<ClosedFile> closing_;
};

}  // namespace fluvial

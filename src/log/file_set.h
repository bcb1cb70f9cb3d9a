#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "log/file_batch.h"

namespace fluvial {

/// Clears the entries of `chosen` for the files that it does not want.
using FileSelector = std::function<void(const FileBatch& files, FileMask& chosen)>;

/// The live files and the tombstones of one version. Immutable; versions share their batches.
class FileSet {
 public:
  struct Totals {
    std::int64_t files = 0;
    std::int64_t bytes = 0;
    std::int64_t deletion_vectors = 0;
    std::int64_t deleted_rows = 0;
    std::int64_t without_partition_values = 0;
  };

  struct Segment {
    FileBatchPtr files;
    /// The actions that no later one has superseded.
    std::shared_ptr<const FileMask> current;
    Totals live_totals;

    /// The current actions of one kind: adds are live files, removes are tombstones.
    FileMask Current(FileActionKind kind) const;
  };

  FileSet() = default;

  /// Of actions that are already reconciled, as a checkpoint's are.
  explicit FileSet(std::span<const FileBatchPtr> reconciled);

  /// The set after these actions, oldest first.
  FileSet Apply(std::span<const FileBatchPtr> actions) const;

  const std::vector<Segment>& segments() const { return segments_; }

  /// Of the live files.
  Totals totals() const;

  /// Calls `visit` for each live file that `selector` wants, in the order of the log. An empty
  /// selector wants all.
  void ForEachLive(
      const FileSelector& selector, int threads,
      const std::function<void(const FileBatchPtr& files, std::int64_t row)>& visit) const;

 private:
  void MergeSmallSegments();

  std::vector<Segment> segments_;
};

}  // namespace fluvial

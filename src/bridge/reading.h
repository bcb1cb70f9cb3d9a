#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fluvial/table.h"

// Ways to read a table that only the language bindings need. It is not installed, and may change.

namespace fluvial::bridge {

// The actions, as the log writes them.
FLUVIAL_API std::string MetadataJson(const Snapshot& snapshot);
FLUVIAL_API std::string ProtocolJson(const Snapshot& snapshot);

/// Gives the commitInfo of each commit that the log has now, newest first, and then nothing. Each
/// has its `version`, and the `timestamp` that time travel goes by. Threads may not share it.
FLUVIAL_API std::function<std::optional<std::string>()> CommitInfos(const Snapshot& any_version);

/// The data files that may hold rows for which a condition is true. Threads may share it.
class FLUVIAL_API FileChoice {
 public:
  using Partition = std::map<std::string, std::optional<std::string>>;

  FileChoice(const Snapshot& snapshot, const std::optional<std::string>& condition);

  std::vector<std::string> Locations() const;

  /// Each once, with the values in one spelling.
  std::vector<Partition> Partitions() const;

  /// The partition columns, with one row for each of Locations().
  Stream PartitionValues() const;

  /// The rows of these files, whether the condition is true for them or not.
  Stream Scan(const ScanOptions& options) const;

  /// All rows of the file at this place in Locations().
  Stream ScanFile(std::size_t index, const Control& control) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

/// Table::Changes, narrowed by the columns and the filter of `scan`. As in delta-rs,
/// `_commit_version` is unsigned and `_commit_timestamp` is in milliseconds, without a zone.
FLUVIAL_API Stream ScanChanges(const Table& table, const ChangesOptions& range,
                               const ScanOptions& scan);

}  // namespace fluvial::bridge

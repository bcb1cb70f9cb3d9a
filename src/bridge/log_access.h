#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fluvial/table.h"

// Direct access to a table's log, for the language bindings. It is not installed, and may change.

namespace fluvial::bridge {

/// One row for each data file: path (as in the log), size_bytes, modification_time (milliseconds),
/// num_records, and the structs null_count, min, max, partition and deletion_vector, each only
/// where the table has such. `flatten` makes a column of each leaf, named as in "min.a.b".
FLUVIAL_API Stream AddActions(const Snapshot& snapshot, bool flatten);

/// One row for each file with a deletion vector: filepath (a URI), and selection_vector, a list
/// that is true for each row that is not deleted.
FLUVIAL_API Stream DeletionVectors(const Snapshot& snapshot, const Control& control);

/// By the files' statistics, so without the rows of a file that has none.
FLUVIAL_API std::int64_t CountLoggedRows(const Snapshot& snapshot);

/// The version that a commit through `table` has just made, if possible without a look at the log.
FLUVIAL_API Snapshot JustCommitted(const Table& table, Version version);

FLUVIAL_API void Checkpoint(const Snapshot& snapshot);

/// Writes the log compaction file of these versions, both included.
FLUVIAL_API void CompactLog(const Table& table, Version first, Version last);

/// A Parquet file that the caller has put into the table's folder, or wants out of the table.
struct FileChange {
  bool is_removal = false;
  /// From the table's folder, as `deltalake` takes it.
  std::string path{};
  std::optional<std::int64_t> size_bytes{};
  std::map<std::string, std::optional<std::string>> partition_values{};
  std::int64_t time_millis = 0;
  bool data_change = true;
  std::optional<std::string> statistics_json{};
};

struct FileCommit {
  std::vector<FileChange> files{};
  /// With kOverwrite, the files that the table has are removed.
  WriteMode mode = WriteMode::kAppend;
  /// With kOverwrite: a condition on partition columns that narrows that down.
  std::optional<std::string> replace_where{};
  /// The table's columns and partitioning, and all else that a new table needs.
  CreateOptions table{};
};

/// Commits files that Fluvial did not write, to a table that it creates if there is none.
FLUVIAL_API CommitResult CommitFiles(const Table& table, const FileCommit& commit,
                                     const TransactionOptions& transaction);

}  // namespace fluvial::bridge

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fluvial/definition.h"
#include "fluvial/error.h"
#include "fluvial/options.h"

// Later releases add fields to these structs, at the end and with defaults. Fill them by name.

namespace fluvial {

struct OptimizeOptions {
  /// A condition on partition columns, which chooses the partitions.
  std::optional<std::string> where{};
  /// Rewrites every file so that rows which are near in all these columns lie together.
  std::vector<std::string> zorder_by{};
  /// For a clustered table: also rewrites the files that are clustered already.
  bool full = false;
  /// Absent means the property `delta.targetFileSize`, or else 128 MiB.
  std::optional<std::int64_t> target_file_bytes{};
  Control control{};
};

struct PurgeOptions {
  /// A condition on partition columns, which chooses the partitions.
  std::optional<std::string> where{};
  Control control{};
};

struct VacuumOptions {
  /// Only lists the files.
  bool dry_run = true;
  /// Absent means the property `delta.deletedFileRetentionDuration`, or else 7 days.
  std::optional<std::chrono::milliseconds> retention{};
  /// Allows a retention below the table's. Running readers and writers may then lose their files.
  bool force = false;
  Control control{};
  /// Whether files that the log does not mention go too, and not only those that it removed.
  bool unlisted_files = true;
  /// Their files stay, however old.
  std::vector<Version> keep_versions{};
};

struct VacuumResult {
  /// Those deleted, or that would be, as paths from the table's folder.
  std::vector<std::string> files{};
  std::int64_t bytes = 0;
  std::vector<std::string> notices{};
};

/// Give a version or a time.
struct RestoreOptions {
  std::optional<Version> version{};
  std::optional<Timestamp> timestamp{};
  Control control{};
  /// Leaves out the files that have been vacuumed, and so their rows.
  bool ignore_missing_files = false;
};

struct RepairOptions {
  /// Only lists the files.
  bool dry_run = true;
  Control control{};
};

struct RepairResult {
  /// The data files that are missing, as paths from the table's folder unless they lie outside.
  std::vector<std::string> files{};
  CommitResult commit{};
};

struct CloneOptions {
  IfExists if_exists = IfExists::kFail;
  /// Set on top of the source's.
  std::map<std::string, std::string> properties{};
  Control control{};
};

struct ConvertOptions {
  /// The name and type of each level of `name=value` folders. Absent means that they are worked
  /// out: a column is a long or a date if all its values are, and otherwise a string.
  std::optional<std::vector<ColumnDefinition>> partition_by{};
  bool collect_statistics = true;
  std::map<std::string, std::string> properties{};
  Control control{};
  /// The folders are named by the bare values of `partition_by`, as in `2025/3`.
  bool bare_folder_names = false;
  std::optional<std::string> name{};
  std::optional<std::string> comment{};
};

struct DropFeatureOptions {
  /// As the protocol names it, such as "deletionVectors".
  std::string feature{};
  /// For checkpointProtection alone: deletes the log that is over 24 hours old.
  bool truncate_history = false;
  Control control{};
};

struct VerifyOptions {
  /// Decodes every row of the newest version. Otherwise data files are only looked for.
  bool read_data = true;
  Control control{};
};

struct RebuildLogOptions {
  /// Takes in the commits that only storage has, as it may after the catalog lost its newest.
  bool adopt_newer = false;
  Control control{};
};

struct RebuildLogResult {
  Version version = 0;
  /// How many log files were missing or wrong, and have been written.
  std::int64_t files = 0;
};

struct Problem {
  ErrorCode code = ErrorCode::kCorruptLog;
  /// The file that is missing or damaged.
  std::string location{};
  std::string message{};
};

struct VerifyResult {
  /// None if the table is sound.
  std::vector<Problem> problems{};
  // How many were checked.
  std::int64_t commits = 0;
  std::int64_t checkpoints = 0;
  std::int64_t data_files = 0;
};

}  // namespace fluvial

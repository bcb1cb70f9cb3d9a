#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "fluvial/parquet.h"

// Later releases add fields to these structs, at the end and with defaults. Fill them by name.

namespace fluvial {

class Snapshot;

/// A table's versions count from 0.
using Version = std::int64_t;

using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

struct Progress {
  /// For people, such as "writing". It is "committing" at the last moment at which a commit can be
  /// stopped. Valid during the callback.
  std::string_view activity{};
  std::int64_t rows = 0;
  std::int64_t bytes_done = 0;
  std::int64_t bytes_total = 0;  ///< 0 if unknown.
};

/// Watches and stops long work.
struct Control {
  /// Once a stop is requested the work throws kCancelled, unless it has already committed.
  std::stop_token stop{};
  /// Called often, on the thread that called Fluvial. What it throws ends the work as a stop does.
  std::function<void(const Progress&)> on_progress{};
};

/// What one operation may use.
struct Resources {
  int threads = 0;  ///< 0 means one for each core that the process may use.
  std::int64_t memory_budget_bytes = std::int64_t{512} << 20;  ///< For rows in flight.
};

/// How to reach a store: such keys as `aws_region`, in any letter case. The environment gives what
/// is not said here. See docs/storage.md.
using StorageOptions = std::map<std::string, std::string>;

struct TableOptions {
  Resources resources{};
  StorageOptions storage_options{};
};

struct ScanOptions {
  /// Top-level columns, in any letter case, in the order wanted. Absent means all.
  std::optional<std::vector<std::string>> columns{};
  /// A Spark SQL condition. Only rows for which it is true are returned.
  std::optional<std::string> filter{};
  std::optional<std::int64_t> limit{};
  Control control{};
};

struct HistoryOptions {
  std::optional<std::int64_t> limit{};
};

/// What a write does to a table that exists. Every mode creates a table that does not.
enum class WriteMode {
  kAppend = 0,
  kOverwrite = 1,
  kOverwritePartitions = 2,  ///< Replaces the partitions that the new rows fall in.
  kErrorIfExists = 3,
  kIgnore = 4,
};

enum class SchemaMode {
  kEnforce = 0,    ///< Refuses columns that the table lacks.
  kMerge = 1,      ///< Adds them.
  kOverwrite = 2,  ///< Replaces schema and partitioning. Only when overwriting the whole table.
};

struct WriteOptions {
  WriteMode mode = WriteMode::kAppend;
  SchemaMode schema_mode = SchemaMode::kEnforce;
  /// For a new table or an overwritten schema, absent means none. Otherwise it is absent or the
  /// table's own.
  std::optional<std::vector<std::string>> partition_by{};
  /// With kOverwrite: replaces only the rows that satisfy this, as every new row must.
  std::optional<std::string> replace_where{};
  /// Table properties to set in the same commit.
  std::map<std::string, std::string> properties{};
  /// Absent means the property `delta.targetFileSize`, or else 128 MiB.
  std::optional<std::int64_t> target_file_bytes{};
  Control control{};
  /// The table's name and description, to set in the same commit.
  std::optional<std::string> name{};
  std::optional<std::string> comment{};
  /// With kEnforce: refuses rows that lack a column which has no default and is not generated.
  bool require_all_columns = false;
  /// Also accepts a column of another type than the table's, where that loses nothing of its
  /// values. docs/tables.md lists the pairs.
  bool convert_values = false;
  /// Gives new columns the metadata of their Arrow fields. Otherwise only "comment" is kept.
  bool keep_field_metadata = false;
};

enum class Isolation {
  /// The history is one that running the transactions one after another would give.
  kSerializable = 0,
  /// As that, except that this transaction may be ordered before a concurrent blind append.
  kWriteSerializable = 1,
};

/// An application's own progress, stored with a commit to make its retries harmless.
struct AppVersion {
  std::string app_id{};
  std::int64_t version = 0;
  /// Absent means the time of the commit.
  std::optional<Timestamp> updated{};
};

struct TransactionOptions {
  Isolation isolation = Isolation::kSerializable;
  /// If the table already has this application at this version or later, nothing is written.
  std::optional<AppVersion> app_version{};
  /// Free text for the history.
  std::optional<std::string> user_metadata{};
  /// The name in the history. Absent means the operating system's user.
  std::optional<std::string> user_name{};
  /// A snapshot of this table to work on, in place of the newest. The commit fails if a later
  /// version conflicts.
  std::shared_ptr<const Snapshot> base{};
  /// Besides `app_version`. Nothing is written if the table already has them all.
  std::vector<AppVersion> more_app_versions{};
  /// More fields for the commit's entry in the history, as JSON texts by name.
  std::map<std::string, std::string> commit_info{};
  /// How often the commit may move on past other writers' commits. Absent means without limit.
  std::optional<int> max_retries{};
  /// Whether the commit writes a checkpoint when one is due.
  bool checkpoint = true;
  /// In place of the property `delta.enableExpiredLogCleanup`.
  std::optional<bool> clean_log{};
  ParquetOptions parquet{};
  /// In place of the table's.
  std::optional<Resources> resources{};
};

struct CommitResult {
  /// The new version, or if nothing was committed the one that was read.
  Version version = 0;
  /// False if there was nothing to do, as with WriteMode::kIgnore or a repeated AppVersion.
  bool committed = false;
  /// Delta's operation metrics, such as "numOutputRows" and "numFiles".
  std::map<std::string, std::int64_t> metrics{};
  /// Things that the user should hear of but that did not stop the commit.
  std::vector<std::string> notices{};
};

}  // namespace fluvial

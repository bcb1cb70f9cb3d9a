#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

// Later releases add fields to these structs, at the end and with defaults. Fill them by name.

namespace fluvial {

/// A table's versions count from 0.
using Version = std::int64_t;

using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

struct Progress {
  std::string_view activity{};  ///< For people, such as "writing". Valid during the callback.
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

struct TableOptions {
  Resources resources{};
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
};

struct TransactionOptions {
  Isolation isolation = Isolation::kSerializable;
  /// If the table already has this application at this version or later, nothing is written.
  std::optional<AppVersion> app_version{};
  /// Free text for the history.
  std::optional<std::string> user_metadata{};
  /// The name in the history. Absent means the operating system's user.
  std::optional<std::string> user_name{};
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

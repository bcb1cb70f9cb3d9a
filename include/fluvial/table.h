#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fluvial/error.h"
#include "fluvial/options.h"
#include "fluvial/stream.h"

namespace fluvial {

using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

/// Reads an ISO 8601 date or time, such as "2025-03-01 12:00:00+02:00". One without a zone is UTC.
FLUVIAL_API Timestamp ParseTimestamp(std::string_view text);

/// The release of this library, such as "0.1.0".
FLUVIAL_API std::string_view LibraryVersion();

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

/// One version of a table. It never changes, is cheap to copy, and threads may share it.
class FLUVIAL_API Snapshot {
 public:
  Version version() const;
  const std::vector<std::string>& partition_columns() const;
  const std::map<std::string, std::string>& properties() const;

  /// Damage to the log that did not stop this version being read, such as a bad checkpoint.
  const std::vector<std::string>& notices() const;

  /// Fills `out`, which the caller releases.
  void GetSchema(ArrowSchema* out) const;

  /// The version that this application last committed, if any.
  std::optional<std::int64_t> app_version(std::string_view app_id) const;

  /// The rows. Files are read ahead on other threads, and come in the order of the log.
  Stream Scan(const ScanOptions& options = {}) const;

  /// One row for each data file, with its partition values and statistics.
  Stream Files() const;

  /// One row: location, size, protocol, properties and columns.
  Stream Describe() const;

 private:
  friend struct Internals;
  struct Impl;
  explicit Snapshot(std::shared_ptr<const Impl> impl);

  std::shared_ptr<const Impl> impl_;
};

/// Reads and writes that commit together, against the version that was newest at the start.
/// Destroying it uncommitted deletes the files that it wrote.
///
/// Thread safety: one thread at a time. Separate transactions on one table may run at once, in
/// any threads and processes.
class FLUVIAL_API Transaction {
 public:
  Transaction(Transaction&&) noexcept;
  Transaction& operator=(Transaction&&) noexcept;
  ~Transaction();

  /// As Snapshot::Scan, with this transaction's writes so far. Commit() fails if another writer
  /// changes what the filter may cover.
  Stream Scan(const ScanOptions& options = {});

  /// Writes data files, which nobody else sees before Commit(). If it throws, the transaction is
  /// as it was before the call.
  void Write(Stream rows, const WriteOptions& options = {});

  /// Publishes the writes as one new version, durably. Readers see all of them or none.
  ///
  /// Throws Error with:
  ///  - a code that is_conflict(): nothing was published; redo the work in a new transaction.
  ///  - kCommitStateUnknown: it may be published; check the history before retrying.
  ///  - any other code: nothing was published.
  CommitResult Commit() &&;

 private:
  friend struct Internals;
  struct Impl;
  explicit Transaction(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

/// The Delta table at a location, which the first write creates. It remembers the newest version
/// that it has seen, so keeping one makes later calls cheap. Threads may share it; copies share
/// that memory.
class FLUVIAL_API Table {
 public:
  /// `location` is a path or a `file:` URI. Reads nothing yet.
  explicit Table(std::string_view location, const TableOptions& options = {});

  /// The absolute location.
  const std::string& location() const;

  bool Exists() const;

  /// Throws kTableNotFound, as all that read do.
  Snapshot Latest() const;

  /// Throws kVersionNotFound.
  Snapshot AtVersion(Version version) const;

  /// The version that was newest at `time`. Throws kVersionNotFound for a time in the future or
  /// before the oldest readable version.
  Snapshot AtTimestamp(Timestamp time) const;

  /// One row for each commit still in the log, newest first.
  Stream History(const HistoryOptions& options = {}) const;

  Transaction Begin(const TransactionOptions& options = {}) const;

  /// Begin, Write and Commit in one.
  CommitResult Write(Stream rows, const WriteOptions& options = {},
                     const TransactionOptions& transaction = {}) const;

  /// Writes a checkpoint of the newest version, and returns that version.
  Version Checkpoint() const;

 private:
  friend struct Internals;
  struct Impl;
  explicit Table(std::shared_ptr<Impl> impl);

  std::shared_ptr<Impl> impl_;
};

}  // namespace fluvial

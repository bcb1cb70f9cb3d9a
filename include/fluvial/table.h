#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fluvial/definition.h"
#include "fluvial/error.h"
#include "fluvial/maintenance.h"
#include "fluvial/options.h"
#include "fluvial/rows.h"
#include "fluvial/stream.h"

namespace fluvial {

/// Reads an ISO 8601 date or time, such as "2025-03-01 12:00:00+02:00". One without a zone is UTC.
FLUVIAL_API Timestamp ParseTimestamp(std::string_view text);

/// The release of this library, such as "0.1.0".
FLUVIAL_API std::string_view LibraryVersion();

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

  // Nobody else sees what these do before Commit(), and each sees those before it. If one throws,
  // the transaction is as it was before the call.

  void Create(const CreateOptions& options);
  void Create(Stream rows, const CreateOptions& options = {});
  void Write(Stream rows, const WriteOptions& options = {});
  void Delete(const DeleteOptions& options);
  void Update(const UpdateOptions& options);
  /// Throws kMultipleMatches if several source rows match one target row, unless the only
  /// kMatched clause deletes without a condition.
  void Merge(Stream source, const MergeOptions& options);
  void Alter(const Alteration& alteration, const Control& control = {});

  /// Publishes the changes as one new version, durably. Readers see all of them or none.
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

  /// The rows that were inserted, updated and deleted, oldest version first, with the columns
  /// `_change_type`, `_commit_version` and `_commit_timestamp` after the table's. Throws
  /// kChangesUnavailable unless `delta.enableChangeDataFeed` was true throughout.
  Stream Changes(const ChangesOptions& options) const;

  // Each of these is Begin, the call of that name and Commit in one.

  CommitResult Create(const CreateOptions& options,
                      const TransactionOptions& transaction = {}) const;
  CommitResult Create(Stream rows, const CreateOptions& options = {},
                      const TransactionOptions& transaction = {}) const;
  CommitResult Write(Stream rows, const WriteOptions& options = {},
                     const TransactionOptions& transaction = {}) const;
  CommitResult Delete(const DeleteOptions& options,
                      const TransactionOptions& transaction = {}) const;
  CommitResult Update(const UpdateOptions& options,
                      const TransactionOptions& transaction = {}) const;
  CommitResult Merge(Stream source, const MergeOptions& options,
                     const TransactionOptions& transaction = {}) const;
  CommitResult Alter(const Alteration& alteration, const Control& control = {},
                     const TransactionOptions& transaction = {}) const;

  // Maintenance: see docs/maintenance.md.

  /// Joins small files, or orders rows. It changes no row, and never conflicts with appends.
  CommitResult Optimize(const OptimizeOptions& options = {},
                        const TransactionOptions& transaction = {}) const;

  /// Rewrites the files that still hold deleted rows or dropped columns.
  CommitResult Purge(const PurgeOptions& options = {},
                     const TransactionOptions& transaction = {}) const;

  /// Makes a new version with the rows, columns and properties of an old one. Throws kFileNotFound
  /// if a file of it has been vacuumed.
  CommitResult Restore(const RestoreOptions& options,
                       const TransactionOptions& transaction = {}) const;

  /// Makes this table a shallow clone: it refers to the source's data files, and copies none.
  CommitResult CloneFrom(const Snapshot& source, const CloneOptions& options = {},
                         const TransactionOptions& transaction = {}) const;

  /// Makes a table of the Parquet files in its folder, which stay as they are.
  CommitResult Convert(const ConvertOptions& options = {},
                       const TransactionOptions& transaction = {}) const;

  /// Removes a feature from the protocol, in several commits, so that older engines can use the
  /// table. If it fails midway the table is sound, and it can be called again.
  CommitResult DropFeature(const DropFeatureOptions& options,
                           const TransactionOptions& transaction = {}) const;

  /// Deletes the files that no version within the retention needs. A dry run by default.
  VacuumResult Vacuum(const VacuumOptions& options = {},
                      const TransactionOptions& transaction = {}) const;

  /// Takes the data files that are missing out of the table, so that the others can be read again.
  /// A dry run by default.
  RepairResult Repair(const RepairOptions& options = {},
                      const TransactionOptions& transaction = {}) const;

  /// Deletes the log files that have outlived `delta.logRetentionDuration`, and returns their
  /// number. Commits do this whenever they write a checkpoint.
  std::int64_t CleanLog() const;

  /// Writes the lists of live files through which Presto, Athena and Hive read the table.
  void GenerateManifests() const;

  /// Checks the log, its checkpoints and the newest version's files. Damage is its result, not an
  /// exception.
  VerifyResult Verify(const VerifyOptions& options = {}) const;

  /// For a managed table: makes `_delta_log` again what the catalog says it is.
  RebuildLogResult RebuildLog(const RebuildLogOptions& options = {}) const;

  /// Writes a checkpoint of the newest version, and returns that version.
  Version Checkpoint() const;

 private:
  friend struct Internals;
  struct Impl;
  explicit Table(std::shared_ptr<Impl> impl);

  std::shared_ptr<Impl> impl_;
};

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fluvial/table.h"

// Names for tables, and transactions across them: see docs/catalog.md. A name is "table" or
// "schema.table", in any letter case. Schemas and views are made, and names changed, in SQL.
// Later releases add fields to these structs, at the end and with defaults. Fill them by name.

namespace fluvial {

/// Counts the commits to all of a catalog's managed tables, and the changes to its names and
/// grants.
using LakeVersion = std::int64_t;

struct LakeCommit {
  /// The new lake version, or if nothing was committed the one that was read.
  LakeVersion version = 0;
  /// Of the tables that got a new version, by "schema.table".
  std::map<std::string, CommitResult> tables{};
};

/// The managed tables as they were at one moment. It is cheap to copy, and threads may share it.
class FLUVIAL_API LakeSnapshot {
 public:
  LakeVersion version() const;

  /// By the name that it had then. Throws kTableNotFound, or kUnsupportedFeature if it was not
  /// managed.
  Snapshot Open(std::string_view name) const;

 private:
  friend struct Internals;
  struct Impl;
  explicit LakeSnapshot(std::shared_ptr<const Impl> impl);

  std::shared_ptr<const Impl> impl_;
};

/// Reads and writes of managed tables that see one lake version, and commit together or not at all.
/// Destroying it uncommitted deletes the files that it wrote.
///
/// Thread safety: one thread at a time.
class FLUVIAL_API LakeTransaction {
 public:
  LakeTransaction(LakeTransaction&&) noexcept;
  LakeTransaction& operator=(LakeTransaction&&) noexcept;
  ~LakeTransaction();

  /// One table's part, which lasts until Commit and cannot commit by itself. If the name is free,
  /// it may create a managed table. Throws kUnsupportedFeature for an external one.
  Transaction& On(std::string_view name);

  /// Whether it has anything to commit.
  bool has_changes() const;

  /// Checks the keys, and commits. Throws as Transaction::Commit does; a change to what was only
  /// read is a conflict too, unless nothing was written.
  LakeCommit Commit(const Control& control = {}) &&;

 private:
  friend struct Internals;
  struct Impl;
  explicit LakeTransaction(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

struct RegisterOptions {
  /// For all the tables. Absent means "default", or for a table that lies deeper, the name of its
  /// first folder.
  std::optional<std::string> schema{};
  /// Also takes the tables that another catalog manages, which must never be used again.
  bool take_over = false;
  Control control{};
};

struct RegisterResult {
  /// Those that are new to the catalog.
  std::vector<std::string> names{};
  /// How many it had already. What it knows of them has been brought up to date.
  std::int64_t known = 0;
  /// The tables that were left out, or that were taken over and do not fit the others.
  std::vector<Problem> problems{};
};

/// Threads may share it; copies share its connection.
class FLUVIAL_API Catalog {
 public:
  /// `uri` is the path of a SQLite file, which is created if need be, "postgresql://...", or a
  /// server's "https://...". The options are for all its tables. A server's token is the storage
  /// option `fluvial_token`, or else the variable FLUVIAL_TOKEN.
  explicit Catalog(std::string_view uri, const TableOptions& options = {});

  /// Throws kTableNotFound.
  Table Open(std::string_view name) const;

  /// As Open, but if the name is free, the table's first commit enters it. Its folder is
  /// `location`, or else one in the schema's.
  Table Target(std::string_view name, const std::optional<std::string>& location = {}) const;

  LakeSnapshot Latest() const;
  /// These throw kVersionNotFound.
  LakeSnapshot AtVersion(LakeVersion version) const;
  LakeSnapshot AtTimestamp(Timestamp time) const;

  /// The options have no base and no application versions.
  LakeTransaction Begin(const TransactionOptions& options = {}) const;

  /// Enters the Delta tables at any depth under a folder or URI, named after their folders.
  RegisterResult Register(std::string_view location, const RegisterOptions& options = {}) const;

  /// Copies the whole catalog, as it is at one moment, to a new file.
  void Backup(const std::string& file) const;

  /// Fills this empty catalog from a backup, and takes in the commits that its managed tables have
  /// published since. Returns what the user should hear of.
  std::vector<std::string> Restore(const std::string& file) const;

 private:
  friend struct Internals;
  struct Impl;
  explicit Catalog(std::shared_ptr<Impl> impl);

  std::shared_ptr<Impl> impl_;
};

}  // namespace fluvial

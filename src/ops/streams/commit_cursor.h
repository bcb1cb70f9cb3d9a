#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "log/history.h"
#include "log/table_log.h"
#include "ops/changes/change_rows.h"
#include "ops/streams/position.h"

namespace fluvial {

/// Reads a table's commits one after another, for as long as it stays the same table. It lists the
/// log only when it has come to the end of its last listing. One thread at a time.
class CommitCursor {
 public:
  struct Commit {
    Version version;
    FileInfo file;
    std::int64_t millis;
    DefinitionPtr before;
    DefinitionPtr after;
    LogActions actions;
    /// Its adds and removes. A file that was in the table already has its `before`.
    std::vector<ChangedFile> changed;
  };

  /// Just before the position's commit, or after its snapshot. `log` outlives it. Throws
  /// kTableReplaced or kVersionNotFound, as the other calls do.
  CommitCursor(TableLog& log, const StreamPosition& position);
  CommitCursor(const CommitCursor&) = delete;
  CommitCursor& operator=(const CommitCursor&) = delete;

  Version next_version() const { return next_; }
  /// As of the last commit that was read.
  const DefinitionPtr& definition() const { return definition_; }
  /// The version that it started after. Null once it has read a commit.
  const StatePtr& start() const { return start_; }
  /// The time of that version.
  std::int64_t StartMillis() const;

  /// Says that time has passed since the last call, so that the log may have changed.
  void ExpireListing() { is_listing_fresh_ = is_confirmed_ = false; }

  /// Makes sure, for at most one request, that the table has not been replaced.
  void Confirm();

  /// The newest version, by a fresh listing.
  Version Newest();

  /// Absent at the end of the log. If it throws, the cursor has not moved.
  std::optional<Commit> Next();

  /// For reading more of the commit that was returned last.
  const TableContext& reading() const { return reading_; }

 private:
  /// The last commit that was read, by which a log that was made anew is told from this one.
  struct Anchor {
    Version version;
    FileInfo file;
    std::optional<std::uint64_t> digest;
  };

  StatePtr StateAt(Version version);
  void RequireTableStands(Version version);
  void List();
  void CheckAnchor(const LogListing& listing);
  Commit Read(const FileInfo& file);
  void FindReaddedFiles(Commit& commit);
  void Pass(const Commit& commit);
  [[noreturn]] void FailFallenOff(Version version) const;

  TableLog& log_;
  std::string table_id_;
  Version next_;
  DefinitionPtr definition_;
  StatePtr start_;
  std::optional<Anchor> anchor_;
  /// The version before this one cannot be rebuilt, so nothing is known of it.
  std::optional<Version> first_known_;
  /// Of the live files' paths. A hit is checked against a snapshot.
  std::unordered_set<std::uint64_t> live_hashes_;

  LogListing listing_;
  std::optional<CommitTimes> file_times_;
  TableContext reading_;
  bool is_listing_fresh_ = false;
  bool is_confirmed_ = false;
};

/// Throws kTableReplaced.
[[noreturn]] void FailStreamOfReplacedTable(const TableContext& context);

}  // namespace fluvial

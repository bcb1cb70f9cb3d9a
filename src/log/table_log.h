#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "log/table_context.h"
#include "log/table_state.h"

namespace fluvial {

/// Builds a table's snapshots from its log, and keeps the newest so that the next one costs only
/// the commits since. Threads may share it.
class TableLog {
 public:
  explicit TableLog(TableContext context) : context_(std::move(context)) {}

  const TableContext& context() const { return context_; }

  /// Whether there is a log, readable or not.
  bool Exists() const;

  /// A state of kNoVersion if there is no table.
  StatePtr LatestOrEmpty();

  /// These throw kTableNotFound, and At also kVersionNotFound.
  StatePtr Latest();
  StatePtr At(Version version);
  LogListing ListAll() const;

  /// `state`, or if its commit file was touched since, its equal as the log has it now. `listing`
  /// starts at its version. Throws kTableReplaced.
  StatePtr Confirmed(const LogListing& listing, const StatePtr& state);
  /// The same, for one listing.
  StatePtr Confirmed(const StatePtr& state);

  /// Throws kTableReplaced if `earlier`, which may be null, is of another table than `newest`. It
  /// makes a request only if the two give cause for doubt.
  void RequireFollows(const TableState& newest, const StatePtr& earlier);

  /// Throws kTableReplaced unless `state` leads to `listing`, which starts at its version.
  void RequireSameTable(const LogListing& listing, const TableState& state);

  /// The newest state seen, without a look at the log. It may be null.
  StatePtr remembered();

  /// Offers a state that a commit has made.
  void Remember(const StatePtr& state);

  /// Whether `listing` shows the very commit that `state` ends with.
  static bool Continues(const LogListing& listing, const TableState& state);

 private:
  StatePtr Advanced(const StatePtr& state, std::optional<Version> wanted) const;
  StatePtr Load(std::optional<Version> wanted) const;
  StatePtr LoadListedFrom(Version first, std::optional<Version> wanted) const;
  StatePtr LoadFromFullListing(std::optional<Version> wanted) const;
  StatePtr LoadFrom(const LogListing& listing, std::optional<Version> wanted) const;

  TableContext context_;
  std::mutex mutex_;
  StatePtr newest_;
};

LogActions ReadCommit(const TableContext& context, const FileInfo& commit, int threads);

/// Throws kUnsupportedFeature if a catalog manages the table, and this is not the way through it.
void RequireAccess(const TableContext& context, const TableDefinition& table, Version version);

/// Throws kCatalogBehind, since a commit would take the place of one that may be acknowledged.
void RequireAllRatified(const TableContext& context, const LogListing& listing);

[[noreturn]] void FailNoTable(const TableContext& context);
[[noreturn]] void FailReplaced(const TableContext& context);

}  // namespace fluvial

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "expr/expression.h"
#include "fluvial/options.h"
#include "log/conflicts.h"
#include "log/new_files.h"
#include "log/table_log.h"

namespace fluvial {

/// All that one operation does to a table.
struct Change {
  /// For the history, in Delta Spark's words.
  std::string operation;
  Properties parameters;
  std::map<std::string, std::int64_t> metrics;

  /// Null if protocol and metadata stay as they are.
  DefinitionPtr definition;
  /// The definition is only there to create a missing table: if another writer creates the same
  /// table first, this change may follow that one.
  bool yields_creation = false;
  /// Where one file is both removed and added, the removal comes first.
  std::vector<FileAction> files;
  /// Live files that are added again, unchanged but for what the log says of them.
  std::vector<FileAction> restated_files;
  std::vector<DomainMetadata> domains;
  /// See Footprint::reads.
  std::vector<FileSelector> reads;
  std::vector<std::string> notices;
  /// Files from before it cannot be read by the new schema.
  bool replaces_schema = false;
  /// It makes a version even if it has no action, for the sake of the history.
  bool is_recorded_if_empty = false;
  /// The files that it adds were named by the caller, so another writer may commit them too.
  bool adds_foreign_files = false;
  /// For the result alone, since Spark's history has none of these.
  std::map<std::string, std::int64_t> unrecorded_metrics;
  /// It adds files that were removed, which a vacuum that starts meanwhile may delete.
  bool revives_files = false;
};

/// Gathers changes against one version, and commits them after whatever they do not conflict with.
/// Every commit to a table passes through here. One thread at a time.
class LogTransaction {
 public:
  /// Reads `base`, or the newest version if that is null; `options.base` is for the layer above to
  /// turn into it. Throws kTableReplaced, but kUnsupportedFeature only once something is staged.
  /// `is_one_call` says that Commit follows with no step of the user's between. A remote table's
  /// log is then listed once instead of twice: at the start, or if there is a base, at the commit.
  LogTransaction(std::shared_ptr<TableLog> log, TransactionOptions options,
                 const StatePtr& base = nullptr, bool is_one_call = false);

  /// The table's, with the options' resources and Parquet options.
  const TableContext& context() const { return *context_; }

  /// The version that was read, with the changes so far. Its definition is null if there is no
  /// table.
  const StatePtr& view();

  /// The view, for an operation that changes it. Throws kTableNotFound or kUnsupportedFeature.
  StatePtr WritableView();

  /// The view's, without the work of building the view.
  const DefinitionPtr& definition() const {
    return definition_ ? definition_ : footprint_.read_state->definition;
  }

  TableLog& log() const { return *log_; }

  /// For the operations' expressions. Its time is that at which the transaction began.
  expr::Context& expressions() { return expressions_; }

  /// Whether the table already has the options' AppVersions, so that nothing is to be written.
  bool is_repeat() const { return is_repeat_; }

  /// Whether the caller chose the version that was read, which may then be of any age.
  bool has_base() const { return has_base_; }

  void RecordRead(FileSelector files) { footprint_.reads.push_back(std::move(files)); }
  void RecordDomainRead(std::string domain) { footprint_.domains.insert(std::move(domain)); }

  /// For an operation that may find the definition already as it is asked to make it.
  void RecordDefinitionRead() { reads_definition_ = true; }

  /// For a statement that is an operation by another name, as REPLACE TABLE is a creation.
  void RenameLastOperation(std::string name) {
    if (!operations_.empty()) operations_.back().operation = std::move(name);
  }

  /// Takes over the files that the change created. If it throws, nothing is staged.
  void Stage(Change change, NewFiles created);

  /// If a commit has change files, readers look at nothing else of it. Where some operations wrote
  /// them and others did not, this passes the file actions of each of the others to `record`, and
  /// stages the change files that it returns.
  void CompleteChangeFiles(
      const std::function<std::vector<FileAction>(std::span<const FileAction>, NewFiles&)>& record);

  /// Throws unless the table, as it is in the view, lets rows be removed.
  void RequireRemovalAllowed();

  /// The version that was read, without the changes.
  const StatePtr& read_state() const { return footprint_.read_state; }

  /// Whether a commit would make a version.
  bool has_changes() const;
  bool has_reads() const { return !footprint_.reads.empty() || reads_definition_; }
  /// Of the operations so far.
  std::map<std::string, std::int64_t> metrics() const;

  /// Of a table in this one's catalog, or null if that is this table. Throws kTableNotFound.
  DefinitionPtr DefinitionOf(std::string_view name) const;
  /// For a transaction that is part of a larger one, which sees the other tables in its own way.
  void FindSiblingsBy(std::function<DefinitionPtr(std::string_view name)> find) {
    find_sibling_ = std::move(find);
  }
  bool has_siblings() const { return find_sibling_ != nullptr; }

  /// As Transaction::Commit, and only once. `control` may stop it until the commit is published.
  CommitResult Commit(const Control& control);

 private:
  friend class PendingCommit;

  void StageFiles(Change& change);
  Json CommitInfo(std::int64_t now_millis) const;
  std::string OtherActionLines(const TableState& previous, const Properties& tags,
                               Json& info) const;
  const TableDefinition& DefinitionAfter(const TableState& previous) const;
  StatePtr CatchUp(StatePtr state, ConflictChecker& checker);
  StatePtr CheckEachCommit(StatePtr state, const LogListing& listing, ConflictChecker& checker);
  void RequireNothingStillToDo();
  void CountRetry();
  StatePtr JoinConcurrentCreation();
  void ConfirmBase();
  bool MayClaimUnlisted() const;
  void RequireClaimFollows(const TableState& previous, TableState& claimed) const;
  bool WithdrawStrayClaim(const TableState& previous, const TableState& claimed) const;
  void PauseAfterLoss(int attempt, std::int64_t attempt_millis) const;

  std::shared_ptr<TableLog> log_;
  TransactionOptions options_;
  std::unique_ptr<const TableContext> context_;  // References to it outlive a move.
  std::string id_;
  Json callers_info_;
  std::vector<AppVersion> apps_;
  std::int64_t began_millis_;
  bool is_one_call_;
  bool is_base_unconfirmed_;
  Footprint footprint_;
  bool has_base_;
  bool reads_definition_ = false;
  bool is_repeat_;
  std::int64_t retries_ = 0;
  StatePtr view_;  // Null when it has to be rebuilt.

  std::vector<Change> operations_;  // Without their actions, which are gathered below.
  DefinitionPtr definition_;
  std::vector<FileAction> files_;
  std::set<std::string> restated_paths_;
  /// Of each operation that changed rows and wrote no change file.
  std::vector<std::vector<FileAction>> unrecorded_changes_;
  std::map<std::string, DomainMetadata> domains_;
  expr::Context expressions_;
  NewFiles created_;
  std::function<DefinitionPtr(std::string_view name)> find_sibling_;
};

}  // namespace fluvial

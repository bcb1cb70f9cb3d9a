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
};

/// Gathers changes against one version, and commits them after whatever they do not conflict with.
/// Every commit to a table passes through here. One thread at a time.
class LogTransaction {
 public:
  /// Reads the newest version. Throws kUnsupportedFeature only once something is staged.
  LogTransaction(std::shared_ptr<TableLog> log, TransactionOptions options);

  const TableContext& context() const { return log_->context(); }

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

  /// Whether the table already has the options' AppVersion, so that nothing is to be written.
  bool is_repeat() const;

  void RecordRead(FileSelector files) { footprint_.reads.push_back(std::move(files)); }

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

  /// As Transaction::Commit. `control` may stop it until the commit is published.
  CommitResult Commit(const Control& control) &&;

 private:
  void StageFiles(Change& change);
  Json CommitInfo(std::int64_t now_millis) const;
  std::string OtherActionLines(const TableState& previous) const;
  const TableDefinition& DefinitionAfter(const TableState& previous) const;
  StatePtr CatchUp(StatePtr state, ConflictChecker& checker);
  StatePtr JoinConcurrentCreation();
  void RequireClaimFollows(const TableState& previous) const;
  void AfterCommit(const StatePtr& state, std::vector<std::string>& notices);

  std::shared_ptr<TableLog> log_;
  TransactionOptions options_;
  std::string id_;
  Footprint footprint_;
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
};

}  // namespace fluvial

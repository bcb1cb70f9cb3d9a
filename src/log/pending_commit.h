#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "log/transaction.h"

namespace fluvial {

/// A transaction on its way into the log. By path that is one call. A catalog takes the steps one
/// by one, for several tables at a time.
class PendingCommit {
 public:
  /// Makes the new files durable. The transaction outlives this, and takes no more changes.
  explicit PendingCommit(LogTransaction& transaction);

  /// For a server: a client's commit, which is to follow the very version that the transaction
  /// read, and has no changes of its own. Without bytes the client only relies on that version.
  /// Where CatchUp finds a newer one it throws kTooManyRetries.
  PendingCommit(LogTransaction& transaction, std::string bytes, const LogActions& actions);

  LogTransaction& transaction() const { return transaction_; }
  /// As at the start: a transaction forgets its own definition if it joins a rival's creation.
  bool has_changes() const { return has_changes_; }
  /// With the changes.
  const TableDefinition& definition() const;
  /// Whether nothing that it says of its files can be taken on trust.
  bool is_offered() const { return is_offered_; }
  const TableContext& context() const { return transaction_.context(); }
  const CommitResult& result() const { return result_; }

  /// Tries for the next version's file until it wins or meets a conflict.
  CommitResult ClaimPath(const Control& control);

  /// Moves `previous` on to the newest version. Throws if a commit on the way conflicts.
  void CatchUp();
  const StatePtr& previous() const { return previous_; }

  /// Makes the commit that would follow `previous`, which the next calls describe.
  void Propose(const Properties& tags = {});
  StatePtr next() const { return next_; }
  const std::string& bytes() const { return bytes_; }
  const Json& info() const { return info_; }
  const std::vector<FileBatchPtr>& file_actions() const { return file_actions_; }
  /// Whether it removes and replaces none.
  bool only_adds_files() const;

  /// Gives up the files that the commit names, so that they are not deleted.
  void KeepFiles();
  void KeepFilesIfInDoubt(const std::exception& failure);
  void PauseAfterLoss(int attempt, std::int64_t start_millis) const;

  /// After a catalog has taken the proposal. It throws nothing.
  CommitResult FinishRatified(FileInfo commit, const std::function<void()>& publish);

  /// After a server has taken it, which does all the rest.
  CommitResult FinishServed(FileInfo commit, const std::vector<std::string>& notices);

  /// For a step after which the commit stands, whatever happens in it. Returns whether it worked.
  bool NoteFailureOf(std::string_view step, const std::function<void()>& work);

 private:
  void WriteChecksum() const;
  void FinishClaim();
  CommitResult Finish();

  LogTransaction& transaction_;
  ConflictChecker checker_;
  CommitResult result_;
  std::unordered_set<std::string> named_;
  StatePtr previous_;
  std::shared_ptr<TableState> next_;
  Json info_;
  std::string file_lines_;
  std::vector<FileBatchPtr> file_actions_;
  std::string bytes_;
  bool has_changes_;
  bool is_offered_ = false;
};

/// For a commit that is offered to a server.
[[noreturn]] void FailOvertaken();

/// The caller's last chance to stop a commit.
void ReportCommitting(const Control& control);

}  // namespace fluvial

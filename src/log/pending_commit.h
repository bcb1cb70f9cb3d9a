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

  LogTransaction& transaction() const { return transaction_; }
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
};

/// The caller's last chance to stop a commit.
void ReportCommitting(const Control& control);

}  // namespace fluvial

#include "log/pending_commit.h"

#include <future>

#include "base/control.h"
#include "base/uri.h"
#include "log/checkpoint.h"
#include "log/commit_checksum.h"
#include "log/json_log.h"
#include "log/log_cleanup.h"
#include "log/row_tracking.h"
#include "log/version_checksum.h"
#include "protocol/deletion_vector.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

/// How often a listing may lack the commit that a claim has just lost to.
constexpr int kMaxUnseenWinners = 8;

/// The data files and deletion vectors that these actions keep in the table.
std::unordered_set<std::string> LocationsAdded(std::span<const FileAction> files,
                                               const std::string& table) {
  std::unordered_set<std::string> locations;
  for (const FileAction& file : files) {
    locations.insert(ResolveLogPath(table, file.path));
    if (!file.deletion_vector) continue;
    if (auto extent = LocateVector(*file.deletion_vector, table))
      locations.insert(std::move(extent->location));
  }
  return locations;
}

void DateRemovals(std::span<FileAction> files, std::int64_t millis) {
  for (FileAction& file : files) {
    if (file.kind == FileActionKind::kRemove) file.time_millis = millis;
  }
}

}  // namespace

PendingCommit::PendingCommit(LogTransaction& transaction)
    : transaction_(transaction),
      checker_(transaction.footprint_, context().location),
      result_{.version = transaction.read_state()->version,
              .metrics = transaction.metrics(),
              .notices = transaction.read_state()->notices},
      has_changes_(transaction.has_changes()) {
  if (!has_changes_) {
    transaction.ConfirmBase();
    // The first attempt may have been cut off between publishing its commit and syncing it.
    if (transaction.is_repeat()) context().store->SyncFolder(context().LogFolder());
    if (transaction.definition() && !transaction.is_repeat()) transaction.RequireNothingStillToDo();
  } else {
    if (transaction.operations_.empty())
      transaction.Stage({.operation = "WRITE"}, NewFiles(context().store));
    for (const Change& operation : transaction.operations_)
      result_.notices.append_range(operation.notices);
    named_ = LocationsAdded(transaction.files_, context().location);
    transaction.created_.Sync(context());
  }
  previous_ = transaction.read_state();
}

PendingCommit::PendingCommit(LogTransaction& transaction, std::string bytes,
                             const LogActions& actions)
    : transaction_(transaction),
      checker_(transaction.footprint_, context().location),
      previous_(transaction.read_state()),
      file_actions_(actions.files),
      bytes_(std::move(bytes)),
      has_changes_(!bytes_.empty()),
      is_offered_(true) {
  if (!has_changes_) return;
  info_ = ParseCommitInfo(bytes_, kOwnCommit);
  next_ = std::make_shared<TableState>(
      previous_->After(actions, previous_->version + 1, context().location));
}

const TableDefinition& PendingCommit::definition() const {
  return is_offered_ && next_ ? *next_->definition : transaction_.DefinitionAfter(*previous_);
}

void PendingCommit::CatchUp() {
  if (!is_offered_) {
    previous_ = transaction_.CatchUp(previous_, checker_);
    return;
  }
  const LogListing listing = context().committer->List(std::max<Version>(previous_->version, 0));
  RequireAllRatified(context(), listing);
  if (listing.highest_mentioned > previous_->version) FailOvertaken();
  if (previous_->version != kNoVersion) transaction_.log().RequireSameTable(listing, *previous_);
}

void PendingCommit::Propose(const Properties& tags) {
  if (is_offered_) return;
  const std::vector<FileAction>& files = transaction_.files_;
  std::string other_lines = transaction_.OtherActionLines(*previous_, tags, info_);
  // Row ids follow on from the winners'.
  const bool numbers_rows = transaction_.DefinitionAfter(*previous_).AssignsRowIds();
  // A server takes no earlier time, which would shorten the files' retention.
  const bool dates_removals =
      context().keeper && std::ranges::contains(files, FileActionKind::kRemove, &FileAction::kind);
  if (const bool edits = numbers_rows || dates_removals; edits || !next_) {
    std::vector<FileAction> edited = edits ? files : std::vector<FileAction>();
    if (const auto mark = numbers_rows ? AssignRowIds(edited, *previous_) : std::nullopt)
      other_lines += ActionLine("domainMetadata", mark->ToJson());
    if (dates_removals) DateRemovals(edited, context().environment->NowMillis());
    file_lines_ = ActionLines(edits ? edited : files);
    // Reading the commit back before publishing it shows that readers will be able to.
    file_actions_ = ParseJsonLog(file_lines_, kOwnCommit, context().resources.threads).files;
  }
  LogActions actions = ParseJsonLog(other_lines, kOwnCommit, 1);
  actions.files = file_actions_;
  next_ = std::make_shared<TableState>(
      previous_->After(actions, previous_->version + 1, context().location));
  bytes_ = WithCommitChecksum(other_lines + file_lines_);
}

bool PendingCommit::only_adds_files() const {
  return !is_offered_ && transaction_.footprint_.removed_paths.empty() &&
         transaction_.footprint_.foreign_locations.empty();
}

void PendingCommit::KeepFiles() {
  transaction_.created_.Release([&](const std::string& file) { return named_.contains(file); });
}

void PendingCommit::KeepFilesIfInDoubt(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr || error->code() == ErrorCode::kCommitStateUnknown) KeepFiles();
}

void PendingCommit::PauseAfterLoss(int attempt, std::int64_t start_millis) const {
  transaction_.PauseAfterLoss(attempt, context().environment->NowMillis() - start_millis);
}

CommitResult PendingCommit::ClaimPath(const Control& control) {
  int unseen_winners = 0;
  // No cap by default: each lost race is another writer's commit, so the table is making progress.
  for (int attempt = 0;; ++attempt) {
    const std::int64_t start_millis = context().environment->NowMillis();
    const Version before = previous_->version;
    if (attempt > 0 || !transaction_.MayClaimUnlisted()) CatchUp();
    unseen_winners = attempt > 0 && previous_->version == before ? unseen_winners + 1 : 0;
    if (unseen_winners > kMaxUnseenWinners) {
      Fail(ErrorCode::kStorageFailure,
           "cannot commit to {}: version {} exists, but the store leaves it out of its listings. "
           "Nothing was written. Check the store, and any gateway or cache before it.",
           context().location, before + 1);
    }
    if (previous_->is_managed()) {
      RequireAccess(context(), *previous_->definition, previous_->version);
      Fail(ErrorCode::kProtocolChanged,
           "cannot commit to {}: another writer created it first. Nothing was written; try again.",
           context().location);
    }
    Propose();
    ReportCommitting(control);
    try {
      next_->commit_file = context().committer->Claim(next_->version, bytes_);
    } catch (const std::exception& failure) {
      KeepFilesIfInDoubt(failure);
      throw;
    }
    if (next_->commit_file) {
      KeepFiles();
      FinishClaim();
      return Finish();
    }
    PauseAfterLoss(attempt, start_millis);
  }
}

CommitResult PendingCommit::FinishRatified(FileInfo commit, const std::function<void()>& publish) {
  next_->commit_file = std::move(commit);
  if (NoteFailureOf("publishing it in _delta_log, which the next commit tries again,", publish))
    NoteFailureOf("writing its checksum", [this] { WriteChecksum(); });
  return Finish();
}

CommitResult PendingCommit::FinishServed(FileInfo commit, const std::vector<std::string>& notices) {
  next_->commit_file = std::move(commit);
  result_.notices.append_range(notices);
  return Finish();
}

bool PendingCommit::NoteFailureOf(std::string_view step, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    result_.notices.push_back(std::format("version {} is committed, but {} failed: {}",
                                          next_->version, step, error.what()));
    return false;
  }
}

void PendingCommit::WriteChecksum() const {
  context().store->PutIfAbsent(context().LogFile(ChecksumName(next_->version)),
                               ChecksumJson(*next_, info_.at("txnId").get<std::string>()),
                               Durability::kUnsynced);
}

/// Checks the claim and writes its checksum, at a remote store both at once.
void PendingCommit::FinishClaim() {
  // With both policies, a thread that cannot be had does not fail the commit.
  const auto policy = context().is_remote() && context().writes_in_background
                          ? std::launch::async | std::launch::deferred
                          : std::launch::deferred;
  std::future<void> checksum = std::async(policy, [this] { WriteChecksum(); });
  try {
    transaction_.RequireClaimFollows(*previous_, *next_);
  } catch (const Error&) {
    checksum = {};  // Waits for one that is being written.
    if (transaction_.WithdrawStrayClaim(*previous_, *next_)) FailReplaced(context());
    throw;
  }
  NoteFailureOf("writing its checksum", [&] { checksum.get(); });
}

/// The commit stands whatever happens here.
CommitResult PendingCommit::Finish() {
  result_.version = next_->version;
  result_.committed = true;
  transaction_.log().Remember(next_);
  if (context().keeper) return result_;
  const TransactionOptions& options = transaction_.options_;
  const bool is_due = IsCheckpointDue(*next_);
  if (is_due && options.checkpoint)
    NoteFailureOf("writing its checkpoint", [&] { WriteCheckpoint(context(), *next_); });
  const TableDefinition& table = *next_->definition;
  if (options.clean_log.value_or(
          is_due && FlagProperty(table.metadata.properties, property::kLogCleanup, true))) {
    NoteFailureOf("cleaning the log", [&] {
      if (options.clean_log ||
          IsWorthCleaningAgain(context(), next_->version - CheckpointInterval(table)))
        CleanLog(transaction_.log(), *next_);
    });
  }
  return result_;
}

void FailOvertaken() {
  Fail(ErrorCode::kTooManyRetries,
       "another commit came first. Check this one against it, and offer it again.");
}

void ReportCommitting(const Control& control) {
  ReportProgress(control, {.activity = "committing"});
  CheckStop(control);  // The callback may have asked for it.
}

}  // namespace fluvial

#include <algorithm>

#include "log/read_ahead.h"
#include "log/transaction.h"

// How a transaction gets past the commits that came after the version that it read.

namespace fluvial {
namespace {

/// Whether files written for `ours` are just as they would have been for `theirs`.
bool SameTable(const TableDefinition& ours, const TableDefinition& theirs) {
  return ours.schema == theirs.schema && ours.partition_columns == theirs.partition_columns &&
         ours.protocol == theirs.protocol && ours.metadata.properties == theirs.metadata.properties;
}

/// What the commits from `before` to `after` did in all, files and domains left aside.
LogActions NetEffect(const TableState& before, const TableState& after) {
  LogActions effect;
  if (after.definition->protocol != before.definition->protocol)
    effect.protocol = after.definition->protocol;
  if (after.definition->metadata != before.definition->metadata)
    effect.metadata = after.definition->metadata;
  for (const auto& [id, transaction] : after.app_transactions) {
    const auto old = before.app_transactions.find(id);
    if (old == before.app_transactions.end() || old->second.version != transaction.version)
      effect.app_transactions.push_back(transaction);
  }
  return effect;
}

}  // namespace

/// Checks the commits since `state` for conflicts, and returns the newest state. Looking before
/// each claim also keeps a commit out of a gap in the log, where no reader would find it.
StatePtr LogTransaction::CatchUp(StatePtr state, ConflictChecker& checker) {
  const LogListing listing = context().committer->List(std::max<Version>(state->version, 0));
  RequireAllRatified(context(), listing);
  if (state->version == kNoVersion) {
    if (!created_.IsOldestThere()) FailReplaced(context());
    if (listing.highest_mentioned == kNoVersion) return state;
    state = JoinConcurrentCreation();
    CountRetry();
    return state;
  }
  if (std::exchange(is_base_unconfirmed_, false)) state = log_->Confirmed(listing, state);
  log_->RequireSameTable(listing, *state);
  if (listing.highest_mentioned <= state->version) return state;
  CountRetry();

  // No file of another commit matters to a blind append, so being far behind costs it nothing.
  if (has_base_ && footprint_.reads.empty() && footprint_.removed_paths.empty() &&
      footprint_.foreign_locations.empty() && footprint_.domains.empty() &&
      !footprint_.changes_definition) {
    StatePtr newest = log_->LatestOrEmpty();
    if (newest->version < listing.highest_mentioned ||
        newest->definition->metadata.id != state->definition->metadata.id)
      FailReplaced(context());
    checker.Check(NetEffect(*state, *newest), newest->version);
    return newest;
  }
  return CheckEachCommit(std::move(state), listing, checker);
}

StatePtr LogTransaction::CheckEachCommit(StatePtr state, const LogListing& listing,
                                         ConflictChecker& checker) {
  const Version first = state->version + 1;
  if (StatePtr known = log_->remembered(); known && TableLog::Continues(listing, *known))
    state = std::move(known);
  const TableContext reading = ReadingAhead(context(), CommitFilesOf(listing, first));
  for (Version version = first; version <= listing.highest_mentioned; ++version) {
    const auto commit = listing.commits.find(version);
    if (commit == listing.commits.end()) {
      Fail(has_base_ ? ErrorCode::kVersionNotFound : ErrorCode::kCorruptLog,
           "cannot commit to {}: version {} came during this transaction and is no longer in the "
           "log, so it cannot be checked for conflicts. Nothing was written; try again.",
           context().location, version);
    }
    const LogActions winner = ReadCommit(reading, commit->second, context().resources.threads);
    if (context().checks_conflicts) checker.Check(winner, version);
    if (version <= state->version) continue;
    TableState next = state->After(winner, version, context().location);
    next.commit_file = commit->second;
    state = std::make_shared<const TableState>(std::move(next));
  }
  return state;
}

/// For a transaction that ends without a claim.
void LogTransaction::ConfirmBase() {
  if (std::exchange(is_base_unconfirmed_, false))
    footprint_.read_state = log_->Confirmed(footprint_.read_state);
}

/// That there was nothing to do in a base says nothing of the versions since.
void LogTransaction::RequireNothingStillToDo() {
  // Beside other tables, the joint commit looks at it.
  if (!has_base_ || has_siblings() || (footprint_.reads.empty() && !reads_definition_)) return;
  ConflictChecker checker(footprint_, context().location);
  CatchUp(footprint_.read_state, checker);
}

void LogTransaction::CountRetry() {
  if (!options_.max_retries || ++retries_ <= *options_.max_retries) return;
  Fail(ErrorCode::kTooManyRetries,
       "cannot commit to {}: other writers came first, and only {} retries are allowed. Nothing "
       "was written; try again, or allow more.",
       context().location, *options_.max_retries);
}

/// Appends that race to create one table all succeed, as they would a moment later.
StatePtr LogTransaction::JoinConcurrentCreation() {
  StatePtr current = log_->Latest();
  const bool may_follow =
      std::ranges::all_of(operations_, &Change::yields_creation) && footprint_.reads.empty();
  if (!may_follow || !SameTable(*definition_, *current->definition)) {
    Fail(ErrorCode::kProtocolChanged,
         "cannot create {}: another writer created it first. Nothing was written; try again.",
         context().location);
  }
  LogActions so_far;
  for (const auto& [id, transaction] : current->app_transactions)
    so_far.app_transactions.push_back(transaction);
  for (const FileSet::Segment& segment : current->files.segments())
    so_far.files.push_back(segment.files);
  ConflictChecker(footprint_, context().location).Check(so_far, current->version);
  definition_ = nullptr;
  footprint_.changes_definition = false;
  return current;
}

}  // namespace fluvial

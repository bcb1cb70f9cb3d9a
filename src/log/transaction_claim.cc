#include <algorithm>

#include "log/transaction.h"

// What a transaction does around a claim: when it dares one, and whether one that it won counts.

namespace fluvial {
namespace {

/// How old a listing may be for a claim to go by it.
constexpr std::int64_t kFreshListingMillis = 1000;
/// More than the clocks of a store's servers differ, and far less than any log is kept.
constexpr std::int64_t kStoreClockSlackMillis = 10'000;

constexpr std::int64_t kLocalPauseMicros = 500;
constexpr int kLocalPauseDoublings = 7;
constexpr std::int64_t kMaxRemoteAttemptMillis = 500;
constexpr int kRemotePauseDoublings = 4;

/// A store deletes a batch in no order, so the commit before ours can outlast the one whose name
/// we took. But then the commits after ours are older than it. `listing` starts at `previous`.
bool StandsInLine(const LogListing& listing, const TableState& previous) {
  const auto ours = listing.commits.find(previous.version + 1);
  if (!TableLog::Continues(listing, previous) || ours == listing.commits.end()) return false;
  return std::all_of(ours, listing.commits.end(), [&](const auto& later) {
    return later.second.modified_millis >= ours->second.modified_millis - kStoreClockSlackMillis;
  });
}

}  // namespace

bool LogTransaction::MayClaimUnlisted() const {
  const std::int64_t age = context().environment->NowMillis() - began_millis_;
  return is_one_call_ && context().is_remote() && !has_base_ &&
         !footprint_.read_state->is_managed() && footprint_.read_state->commit_file && age >= 0 &&
         age <= kFreshListingMillis;
}

/// Log cleanup frees the names of old commits, oldest first. A writer that stalled for that long
/// may have claimed one, where no reader looks.
void LogTransaction::RequireClaimFollows(const TableState& previous, TableState& claimed) const {
  if (!previous.commit_file) return;
  try {
    if (!context().is_remote()) {
      if (context().store->Stat(context().LogFile(previous.commit_file->name))) return;
    } else if (const LogListing listing = context().committer->List(previous.version);
               StandsInLine(listing, previous)) {
      // The reply to the claim may give another time than the one that readers will see.
      claimed.commit_file = listing.commits.at(claimed.version);
      return;
    }
  } catch (const Error& error) {
    // A local claim follows its listing at once, so nothing speaks against it.
    if (!context().is_remote()) return;
    Fail(ErrorCode::kCommitStateUnknown,
         "version {} of {} was written, but the log could not be read to confirm it. Look at the "
         "table's history before writing these rows again. The cause: {}",
         claimed.version, context().location, error.what());
  }
  Fail(ErrorCode::kCommitStateUnknown,
       "the log of {} was cleaned up or replaced while version {} was being committed, so that "
       "commit may have been passed over. Look at the rows before writing again.",
       context().location, claimed.version);
}

/// A claim that reached the store after its table was deleted follows a gap, or another table's
/// commit, and would spoil a table that is made there anew. It is taken back unless someone has
/// built on it. Returns whether it is gone.
bool LogTransaction::WithdrawStrayClaim(const TableState& previous,
                                        const TableState& claimed) const {
  try {
    const LogListing listing = context().committer->List(previous.version);
    const bool may_follow = listing.commits.contains(previous.version)
                                ? TableLog::Continues(listing, previous)
                                : !listing.checkpoints.empty();
    const bool is_built_on =
        listing.highest_mentioned != claimed.version ||
        (!listing.checkpoints.empty() && listing.checkpoints.back().version == claimed.version);
    if (may_follow || is_built_on || !TableLog::Continues(listing, claimed)) return false;
    context().store->Discard(context().LogFile(ChecksumName(claimed.version)));
    context().store->Discard(context().LogFile(CommitName(claimed.version)));
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Rivals collide unless they start an attempt's length apart, so at a remote store that is the
/// unit of the pause.
void LogTransaction::PauseAfterLoss(int attempt, std::int64_t attempt_millis) const {
  const std::int64_t longest_micros =
      context().is_remote()
          ? (std::clamp<std::int64_t>(attempt_millis, 1, kMaxRemoteAttemptMillis) * 1000)
                << std::min(attempt, kRemotePauseDoublings)
          : kLocalPauseMicros << std::min(attempt, kLocalPauseDoublings);
  Environment& environment = *context().environment;
  environment.Sleep(std::chrono::microseconds(environment.RandomBits() %
                                              static_cast<std::uint64_t>(longest_micros)));
}

}  // namespace fluvial

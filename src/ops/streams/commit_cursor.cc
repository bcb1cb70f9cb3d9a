#include "ops/streams/commit_cursor.h"

#include "base/uri.h"
#include "log/read_ahead.h"

namespace fluvial {
namespace {

/// A commit's time is raised above those of the commits before it, so this many more are listed.
constexpr Version kCommitsListedForTimes = 100;

std::uint64_t DigestOfPaths(const LogActions& actions) {
  std::uint64_t sum = 0;
  for (const FileBatchPtr& files : actions.files) {
    for (std::int64_t row = 0; row < files->size(); ++row)
      if (files->kind(row)) sum += files->path_hash(row);
  }
  return sum;
}

}  // namespace

void FailStreamOfReplacedTable(const TableContext& context) {
  Fail(ErrorCode::kTableReplaced,
       "the stream cannot go on: its offset is of another table than the one now at {}, which was "
       "deleted, made anew or rolled back. Check the location, or start a new stream without that "
       "offset.",
       context.location);
}

CommitCursor::CommitCursor(TableLog& log, const StreamPosition& position)
    : log_(log),
      table_id_(position.table_id),
      next_(position.version + (position.is_in_snapshot ? 1 : 0)),
      reading_(log.context()) {
  const StatePtr newest = log_.LatestOrEmpty();
  if (newest->version == kNoVersion || newest->version < next_ - 1)
    FailStreamOfReplacedTable(log_.context());
  const auto state_at = [&](Version version) {
    return version == newest->version ? newest : StateAt(version);
  };
  StatePtr state = start_ = next_ > 0 ? state_at(next_ - 1) : nullptr;
  if (!state && !position.is_in_snapshot) {
    state = state_at(next_);
    first_known_ = next_;
  }
  if (!state) {
    RequireTableStands(position.version);
    FailFallenOff(position.version);
  }
  // A commit may give the table another id, and a stream may start with that commit.
  const bool may_change_id = !position.is_in_snapshot && state->version < newest->version;
  if (state->definition->metadata.id != table_id_ && !may_change_id)
    FailStreamOfReplacedTable(log_.context());
  definition_ = state->definition;
  if (state->commit_file) anchor_ = {state->version, *state->commit_file};
  live_hashes_.reserve(state->files.totals().files);
  state->files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    live_hashes_.insert(files->path_hash(row));
  });
  List();
}

std::int64_t CommitCursor::StartMillis() const {
  const Version version = start_->version;
  if (!definition_->HasInCommitTimestamps() && listing_.commits.contains(version))
    return file_times_.value().MillisOf(version);
  if (const auto millis = CommitMillis(log_.context(), *start_)) return *millis;
  const auto checkpoint =
      std::ranges::find(listing_.checkpoints, version, &LogListing::Checkpoint::version);
  return checkpoint != listing_.checkpoints.end() ? checkpoint->parts.front().modified_millis : 0;
}

/// Null if the log no longer reaches it.
StatePtr CommitCursor::StateAt(Version version) {
  try {
    return log_.At(version);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kVersionNotFound) throw;
    return nullptr;
  }
}

/// Where no commit is left to tell by, the table's id and version have to.
void CommitCursor::RequireTableStands(Version version) {
  const StatePtr newest = log_.LatestOrEmpty();
  if (newest->version < version || newest->definition->metadata.id != table_id_)
    FailStreamOfReplacedTable(log_.context());
}

void CommitCursor::FailFallenOff(Version version) const {
  Fail(ErrorCode::kVersionNotFound,
       "the stream cannot go on: the log of {} no longer reaches back to its offset, at version "
       "{}, so rows would be missed. Start a new stream from a snapshot, and raise "
       "delta.logRetentionDuration above the longest time that a stream may stand still.",
       log_.context().location, version);
}

void CommitCursor::List() {
  LogListing listing =
      log_.context().committer->List(std::max<Version>(next_ - 1 - kCommitsListedForTimes, 0));
  CheckAnchor(listing);
  listing_ = std::move(listing);
  file_times_.emplace(log_.context(), listing_, TableDefinition{});
  reading_ = ReadingAhead(log_.context(), CommitFilesOf(listing_, next_));
  is_listing_fresh_ = is_confirmed_ = true;
}

void CommitCursor::CheckAnchor(const LogListing& listing) {
  const Version reached = std::max<Version>(next_ - 1, 0);
  if (!anchor_ || !listing.commits.contains(anchor_->version)) {
    RequireTableStands(reached);
    return;
  }
  Anchor& anchor = *anchor_;
  const FileInfo& file = listing.commits.at(anchor.version);
  if (file.tag == anchor.file.tag) return;
  // Copying or touching a file also changes its tag.
  RequireTableStands(reached);
  if (file.size != anchor.file.size ||
      (anchor.digest && anchor.digest != DigestOfPaths(ReadCommit(log_.context(), file, 1))))
    FailStreamOfReplacedTable(log_.context());
  anchor.file = file;
}

void CommitCursor::Confirm() {
  if (is_confirmed_) return;
  if (anchor_ && listing_.commits.contains(next_)) {
    const auto file = log_.context().store->Stat(log_.context().LogFile(anchor_->file.name));
    is_confirmed_ = file && file->tag == anchor_->file.tag;
  }
  if (!is_confirmed_) List();
}

Version CommitCursor::Newest() {
  if (!is_listing_fresh_) List();
  return std::max(listing_.highest_mentioned, next_ - 1);
}

std::optional<CommitCursor::Commit> CommitCursor::Next() {
  Confirm();
  if (!listing_.commits.contains(next_) && Newest() < next_) return std::nullopt;
  const auto file = listing_.commits.find(next_);
  if (file == listing_.commits.end()) FailFallenOff(next_);
  try {
    Commit commit = Read(file->second);
    Pass(commit);
    return commit;
  } catch (const Error& error) {
    // What was read ahead keeps its failures, so another try needs another listing.
    listing_ = {};
    ExpireListing();
    if (error.code() != ErrorCode::kFileNotFound) throw;
    List();
    if (!listing_.commits.contains(next_)) FailFallenOff(next_);
    throw;
  }
}

CommitCursor::Commit CommitCursor::Read(const FileInfo& file) {
  Commit commit{.version = next_, .file = file, .before = definition_, .after = definition_};
  const LogActions& actions = commit.actions =
      ReadCommit(reading_, file, reading_.resources.threads);
  if (actions.protocol || actions.metadata) {
    commit.after = TableDefinition::Make(actions.protocol.value_or(definition_->protocol),
                                         actions.metadata.value_or(definition_->metadata));
    // This refuses a table that a catalog has come to manage.
    if (commit.after->IsManaged()) log_.Latest();
  }
  commit.millis = commit.after->HasInCommitTimestamps() && actions.in_commit_timestamp
                      ? *actions.in_commit_timestamp
                      : file_times_.value().MillisOf(next_);
  commit.changed = ChangedDataFilesOf(actions.files);
  if (first_known_ != next_) FindReaddedFiles(commit);
  return commit;
}

/// An add of a live file only replaces what the log says of it, even if it claims to change data.
void CommitCursor::FindReaddedFiles(Commit& commit) {
  std::unordered_map<std::string, ChangedFile*> suspects;
  for (ChangedFile& each : commit.changed) {
    const auto& [files, row] = each.file;
    if (!each.removes() && live_hashes_.contains(files->path_hash(row)))
      suspects[DecodeLogPath(files->path(row))] = &each;
  }
  if (suspects.empty()) return;
  const StatePtr before = StateAt(next_ - 1);
  if (!before) FailFallenOff(next_);
  for (const FileRef& live : SelectFiles(*before, {}, 1)) {
    const auto same = suspects.find(DecodeLogPath(live.files->path(live.row)));
    if (same != suspects.end()) same->second->before = live;
  }
}

void CommitCursor::Pass(const Commit& commit) {
  for (const FileActionKind kind : {FileActionKind::kRemove, FileActionKind::kAdd}) {
    for (const FileBatchPtr& files : commit.actions.files) {
      for (std::int64_t row = 0; row < files->size(); ++row) {
        if (files->kind(row) != kind) continue;
        if (kind == FileActionKind::kAdd) {
          live_hashes_.insert(files->path_hash(row));
        } else {
          live_hashes_.erase(files->path_hash(row));
        }
      }
    }
  }
  anchor_ = {next_, commit.file, DigestOfPaths(commit.actions)};
  definition_ = commit.after;
  start_ = nullptr;
  ++next_;
}

}  // namespace fluvial

#include "log/table_log.h"

#include <algorithm>
#include <ranges>

#include "base/work_queue.h"
#include "log/checkpoint.h"
#include "log/damage.h"
#include "log/json_log.h"
#include "log/log_cleanup.h"
#include "log/read_ahead.h"
#include "log/version_checksum.h"

namespace fluvial {
namespace {

/// How many damaged checkpoints are passed over before replaying from version 0.
constexpr int kMaxCheckpointsTried = 3;
/// A state this far behind is loaded anew, which may find a checkpoint.
constexpr Version kMaxCommitsToCatchUp = 100;
/// The longest that the common writers go without a checkpoint.
constexpr Version kUsualCheckpointGap = 100;
constexpr std::int64_t kLogBytesWorthThreads = 256 << 10;

[[noreturn]] void FailMissingCommit(const TableContext& context, Version version) {
  Fail(ErrorCode::kCorruptLog,
       "the commit {} is missing, though the log has files of that or a later version. Restore it "
       "from a backup, or read an earlier version.",
       context.LogFile(CommitName(version)));
}

/// The newest version. A checksum or checkpoint beyond the last commit shows that one was lost.
Version NewestOf(const TableContext& context, const LogListing& listing) {
  if (listing.highest_mentioned > listing.newest())
    FailMissingCommit(context, listing.newest() + 1);
  return listing.newest();
}

/// A log compaction stands in only for commits that are gone. Writers have shipped compactions that
/// revive deleted rows, and the commits are what the table is.
std::vector<const FileInfo*> FilesToReplay(const TableContext& context, const LogListing& listing,
                                           Version first, Version last) {
  const auto has_gap = [&](Version from, Version to) {
    return std::distance(listing.commits.lower_bound(from), listing.commits.upper_bound(to)) <=
           to - from;
  };
  std::vector<const FileInfo*> files;
  while (first <= last) {
    const auto commit = listing.commits.find(first);
    const FileInfo* file = commit == listing.commits.end() ? nullptr : &commit->second;
    Version reached = first;
    for (auto [each, end] = listing.compactions.equal_range(first); each != end; ++each) {
      const LogListing::Compaction& compaction = each->second;
      if (compaction.last <= reached || compaction.last > last || !has_gap(first, compaction.last))
        continue;
      reached = compaction.last;
      file = &compaction.file;
    }
    if (file == nullptr) FailMissingCommit(context, first);
    files.push_back(file);
    first = reached + 1;
  }
  return files;
}

/// The order of a compaction's lines means nothing, so none of them may undo another.
void RequireReconciled(const LogActions& compaction, const std::string& location) {
  const auto action_count = [](const FileSet& files) {
    std::int64_t count = 0;
    for (const FileSet::Segment& segment : files.segments())
      count += std::ranges::count(*segment.current, 1);
    return count;
  };
  if (action_count(FileSet().Apply(compaction.files)) == action_count(FileSet(compaction.files)))
    return;
  FailDamagedLog(
      location, "it has several actions for one file, and the commits that it stands for are gone");
}

LogActions ReadInOrder(const TableContext& context, const std::vector<const FileInfo*>& files) {
  std::int64_t bytes = 0;
  for (const FileInfo* file : files) bytes += file->size;
  const int threads = bytes < kLogBytesWorthThreads ? 1 : context.resources.threads;
  std::vector<LogActions> parts(files.size());
  ParallelFor(files.size(), threads, [&](std::size_t i) {
    const std::string location = context.LogFile(files[i]->name);
    parts[i] = ReadJsonLog(*context.store, location, files[i]->size, threads);
    if (location.ends_with(".compacted.json")) RequireReconciled(parts[i], location);
  });
  const auto timestamp = parts.empty() ? std::nullopt : parts.back().in_commit_timestamp;
  LogActions actions = LogActions::Joined(std::move(parts));
  actions.in_commit_timestamp = timestamp;
  return actions;
}

std::shared_ptr<TableState> Verified(const TableContext& context, const LogListing& listing,
                                     TableState state) {
  if (const auto commit = listing.commits.find(state.version); commit != listing.commits.end()) {
    state.commit_file = commit->second;
  }
  if (listing.checksums.contains(state.version)) {
    if (auto notice = VerifyChecksum(context, state)) state.notices.push_back(*std::move(notice));
  }
  if (listing.unratified) {
    state.notices.push_back(
        std::format("these rows may be stale: storage has the commit {}, which the catalog does "
                    "not know. See `fluvial verify`.",
                    context.LogFile(CommitName(*listing.unratified))));
  }
  return std::make_shared<TableState>(std::move(state));
}

/// For reading the checkpoint, which may be null, then `files`, then the checksum of `version`.
TableContext ReplayContext(const TableContext& context, const LogListing& listing, Version version,
                           const LogListing::Checkpoint* checkpoint,
                           const std::vector<const FileInfo*>& files) {
  if (!context.is_remote()) return context;
  std::vector<FileInfo> all = checkpoint != nullptr ? checkpoint->parts : std::vector<FileInfo>();
  for (const FileInfo* file : files) all.push_back(*file);
  if (const auto checksum = listing.checksums.find(version); checksum != listing.checksums.end())
    all.push_back(checksum->second);
  return ReadingAhead(context, all);
}

/// From the first commit if `checkpoint` is null.
std::shared_ptr<TableState> Replay(const TableContext& table, const LogListing& listing,
                                   Version version, const LogListing::Checkpoint* checkpoint) {
  const auto files =
      FilesToReplay(table, listing, checkpoint != nullptr ? checkpoint->version + 1 : 0, version);
  const TableContext context = ReplayContext(table, listing, version, checkpoint, files);
  TableState start;
  LogActions actions;
  if (checkpoint != nullptr) {
    actions = ReadCheckpoint(context, *checkpoint);
    start.files = FileSet(std::exchange(actions.files, {}));
  }
  actions.Append(ReadInOrder(context, files));
  return Verified(context, listing, start.After(actions, version, context.location));
}

/// The checkpoints to try, newest first, and then none.
std::vector<const LogListing::Checkpoint*> StartingPoints(const LogListing& listing,
                                                          Version version) {
  std::vector<const LogListing::Checkpoint*> points;
  for (const LogListing::Checkpoint& checkpoint : listing.checkpoints | std::views::reverse) {
    if (checkpoint.version <= version && points.size() < kMaxCheckpointsTried)
      points.push_back(&checkpoint);
  }
  points.push_back(nullptr);
  return points;
}

/// Whether two states have one definition and, going by a hash, the same files.
bool IsSameVersion(const TableState& a, const TableState& b) {
  const auto digest = [](const TableState& state) {
    std::uint64_t sum = state.files.totals().deleted_rows;
    state.files.ForEachLive(
        {}, 1, [&](const FileBatchPtr& files, std::int64_t row) { sum += files->path_hash(row); });
    return sum;
  };
  return a.definition->protocol == b.definition->protocol &&
         a.definition->metadata == b.definition->metadata && digest(a) == digest(b);
}

/// Whether a checkpoint came or a file went, which may be why the earlier listing led nowhere.
bool WasMaintainedBetween(const LogListing& earlier, const LogListing& later) {
  return later.checkpoints.size() > earlier.checkpoints.size() || WasCleanedBetween(earlier, later);
}

/// Whether a cleanup that is running, or was cut short, explains why the version cannot be read.
bool IsPartlyCleaned(const TableContext& context, const LogListing& listing, Version version,
                     const Error& failure) {
  const auto* start = StartingPoints(listing, version).front();
  const Version first = start != nullptr ? start->version + 1 : 0;
  const bool has_gap = std::ssize(CommitFilesOf(listing, first, version)) <= version - first;
  if (!has_gap && failure.code() != ErrorCode::kFileNotFound) return false;
  try {
    return version <
           OldestRetainedVersion(context, listing, *TableLog(context).Latest()->definition);
  } catch (const Error& error) {
    if (!IsDamage(error)) throw;
    return false;
  }
}

}  // namespace

LogActions ReadCommit(const TableContext& context, const FileInfo& commit, int threads) {
  return ReadJsonLog(*context.store, context.LogFile(commit.name), commit.size, threads);
}

void RequireAccess(const TableContext& context, const TableDefinition& table, Version version) {
  if (!table.IsManaged() || context.committer->Manages(version)) return;
  Fail(
      ErrorCode::kUnsupportedFeature,
      "cannot open {}: it has the feature 'catalogManaged', so only its catalog knows its newest "
      "version. Open it by name through that catalog, as in `fluvial show NAME --catalog lake.db`. "
      "If that catalog is lost for good, see `fluvial register --take-over`.",
      context.location);
}

void RequireAllRatified(const TableContext& context, const LogListing& listing) {
  if (!listing.unratified) return;
  Fail(ErrorCode::kCatalogBehind,
       "the catalog does not know the commit {}, so it may be an old copy, or another catalog may "
       "manage the table too. If that commit and any later ones are right, take them in with "
       "`fluvial rebuild-log --adopt-newer`; if not, delete them.",
       context.LogFile(CommitName(*listing.unratified)));
}

void FailReplaced(const TableContext& context) {
  Fail(ErrorCode::kTableReplaced,
       "cannot commit to {}: the table was deleted or replaced after it was read. Nothing was "
       "written; open it anew and try again.",
       context.location);
}

void FailNoTable(const TableContext& context) {
  Fail(
      ErrorCode::kTableNotFound,
      "there is no Delta table at {}: it has no commits in a _delta_log folder. Check the path, or "
      "create the table by writing to it (fluvial import).",
      context.location);
}

bool TableLog::Exists() const {
  const auto has_files_from = [this](Version first) {
    return context_.committer->List(first).highest_mentioned != kNoVersion;
  };
  const Version hint = LastCheckpointHint(context_).value_or(0);
  return has_files_from(hint) || (hint > 0 && has_files_from(0));
}

StatePtr TableLog::LatestOrEmpty() {
  const StatePtr known = remembered();
  StatePtr state = known ? Advanced(known, std::nullopt) : nullptr;
  if (!state) state = Load(std::nullopt);
  if (state->definition) RequireAccess(context_, *state->definition, state->version);
  const std::scoped_lock lock(mutex_);
  // It may be older than what was known, if the table was made anew.
  if (newest_ == known || state->version > newest_->version) newest_ = state;
  return state;
}

StatePtr TableLog::Latest() {
  StatePtr state = LatestOrEmpty();
  if (state->version == kNoVersion) FailNoTable(context_);
  return state;
}

StatePtr TableLog::At(Version version) {
  // A lake version mostly lies between what was read last and the newest.
  const StatePtr known = remembered();
  const bool may_follow = known && known->is_managed() && known->version <= version;
  StatePtr state = may_follow ? Advanced(known, version) : nullptr;
  if (!state) state = Load(version);
  if (!state->is_managed()) return state;
  if (context_.committer->Manages(version)) {
    Remember(state);
  } else {
    Latest();  // It refuses unless the table has left its catalog, which opens all its versions.
  }
  return state;
}

StatePtr TableLog::Confirmed(const StatePtr& state) {
  return Confirmed(context_.committer->List(state->version), state);
}

StatePtr TableLog::Confirmed(const LogListing& listing, const StatePtr& state) {
  if (Continues(listing, *state)) return state;
  if (!listing.commits.contains(state->version)) {
    RequireSameTable(listing, *state);
    return state;
  }
  const StatePtr newest = Latest();
  if (newest->definition->metadata.id != state->definition->metadata.id) FailReplaced(context_);
  StatePtr fresh = newest->version == state->version ? newest : Load(state->version);
  if (!IsSameVersion(*fresh, *state)) FailReplaced(context_);
  return fresh;
}

void TableLog::RequireSameTable(const LogListing& listing, const TableState& state) {
  if (Continues(listing, state)) return;
  // Another commit in its place means that the log was rolled back, and has gone on from there.
  const bool is_rewritten = state.commit_file && listing.commits.contains(state.version);
  const StatePtr current = LatestOrEmpty();
  if (is_rewritten || current->version < state.version ||
      current->definition->metadata.id != state.definition->metadata.id) {
    FailReplaced(context_);
  }
}

void TableLog::RequireFollows(const TableState& newest, const StatePtr& earlier) {
  if (earlier && (newest.version < earlier->version ||
                  newest.definition->metadata.id != earlier->definition->metadata.id))
    Confirmed(earlier);
}

LogListing TableLog::ListAll() const {
  LogListing listing = context_.committer->List(0);
  if (listing.highest_mentioned == kNoVersion) FailNoTable(context_);
  return listing;
}

void TableLog::Remember(const StatePtr& state) {
  const std::scoped_lock lock(mutex_);
  if (!newest_ || state->version >= newest_->version) newest_ = state;
}

bool TableLog::Continues(const LogListing& listing, const TableState& state) {
  const auto commit = listing.commits.find(state.version);
  return commit != listing.commits.end() && state.commit_file &&
         IsSameCommit(commit->second, *state.commit_file);
}

StatePtr TableLog::remembered() {
  const std::scoped_lock lock(mutex_);
  return newest_;
}

/// Null if the version, by default the newest, has to be loaded anew.
StatePtr TableLog::Advanced(const StatePtr& state, std::optional<Version> wanted) const {
  if (!state->commit_file) return nullptr;
  const LogListing listing = context_.committer->List(state->version);
  if (!Continues(listing, *state) || listing.unratified ||
      listing.newest() - state->version > kMaxCommitsToCatchUp)
    return nullptr;
  try {
    const Version newest = wanted ? *wanted : NewestOf(context_, listing);
    if (newest == state->version) return state;
    const auto files = FilesToReplay(context_, listing, state->version + 1, newest);
    const TableContext context = ReplayContext(context_, listing, newest, nullptr, files);
    return Verified(context, listing,
                    state->After(ReadInOrder(context, files), newest, context.location));
  } catch (const Error& error) {
    if (!IsDamage(error)) throw;
    return nullptr;
  }
}

StatePtr TableLog::Load(std::optional<Version> wanted) const {
  StatePtr state;
  if (const auto hint = LastCheckpointHint(context_); hint && *hint <= wanted.value_or(*hint)) {
    state = LoadListedFrom(*hint, wanted);
  } else if (hint && context_.is_remote() && wanted > kUsualCheckpointGap) {
    state = LoadListedFrom(wanted.value() - kUsualCheckpointGap, wanted);
  }
  return state ? state : LoadFromFullListing(wanted);
}

/// Null unless that part of the log has a sound checkpoint and all that must follow it.
StatePtr TableLog::LoadListedFrom(Version first, std::optional<Version> wanted) const {
  const LogListing listing = context_.committer->List(first);
  try {
    const Version version = wanted ? *wanted : NewestOf(context_, listing);
    const auto* checkpoint = StartingPoints(listing, version).front();
    if (checkpoint != nullptr && version <= listing.newest())
      return Replay(context_, listing, version, checkpoint);
  } catch (const Error& error) {
    if (!IsDamage(error)) throw;
  }
  return nullptr;
}

StatePtr TableLog::LoadFromFullListing(std::optional<Version> wanted) const {
  const auto list = [&] { return wanted ? ListAll() : context_.committer->List(0); };
  for (LogListing listing = list();;) {
    try {
      return LoadFrom(listing, wanted);
    } catch (const Error& error) {
      if (!IsDamage(error)) throw;
      const LogListing stale = std::exchange(listing, list());
      if (!WasMaintainedBetween(stale, listing)) throw;
    }
  }
}

StatePtr TableLog::LoadFrom(const LogListing& listing, std::optional<Version> wanted) const {
  const Version version = wanted ? *wanted : NewestOf(context_, listing);
  if (!wanted && version == kNoVersion) return std::make_shared<const TableState>();
  const Version oldest = listing.oldest_readable().value_or(0);
  if (version < oldest || version > listing.highest_mentioned) {
    Fail(ErrorCode::kVersionNotFound,
         "cannot read version {} of {}: {}. Choose a version from {} to {}.", version,
         context_.location,
         version >= 0 && version < oldest ? "the log no longer reaches back that far"
                                          : "there is no such version",
         oldest, listing.newest());
  }
  std::optional<Error> first_failure;
  for (const auto* checkpoint : StartingPoints(listing, version)) {
    try {
      const auto state = Replay(context_, listing, version, checkpoint);
      if (first_failure) {
        state->notices.push_back(
            std::format("a checkpoint was passed over, and the table read from older log files. "
                        "Write a new one "
                        "(fluvial checkpoint). The cause: {}",
                        first_failure->what()));
      }
      return state;
    } catch (const Error& error) {
      if (!IsDamage(error)) throw;
      if (!first_failure) first_failure = error;
    }
  }
  if (wanted && IsPartlyCleaned(context_, listing, version, first_failure.value())) {
    Fail(ErrorCode::kVersionNotFound,
         "cannot read version {} of {}: it is older than the log's retention, and some of its "
         "files are gone, most likely by a cleanup. Choose a newer version. The cause: {}",
         version, context_.location, first_failure.value().what());
  }
  throw Error(first_failure.value());
}

}  // namespace fluvial

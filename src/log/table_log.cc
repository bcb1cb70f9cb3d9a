#include "log/table_log.h"

#include <algorithm>
#include <ranges>

#include "base/work_queue.h"
#include "log/checkpoint.h"
#include "log/json_log.h"
#include "log/version_checksum.h"

namespace fluvial {
namespace {

/// How many damaged checkpoints are passed over before replaying from version 0.
constexpr int kMaxCheckpointsTried = 3;
/// A state this far behind is loaded anew, which may find a checkpoint.
constexpr Version kMaxCommitsToCatchUp = 100;
constexpr std::int64_t kLogBytesWorthThreads = 256 << 10;

bool IsDamage(const Error& error) {
  return error.code() == ErrorCode::kCorruptLog || error.code() == ErrorCode::kChecksumMismatch ||
         error.code() == ErrorCode::kFileNotFound;
}

[[noreturn]] void FailMissingCommit(const TableContext& context, Version version) {
  Fail(ErrorCode::kCorruptLog,
       "the commit {} is missing, though the log has files of that or a later version. Restore it "
       "from a backup, or read an earlier version.",
       context.LogFile(CommitName(version)));
}

/// The newest version. A checksum or checkpoint beyond the last commit shows that one was lost.
Version NewestOf(const TableContext& context, const LogListing& listing) {
  if (listing.highest_mentioned > listing.newest()) FailMissingCommit(context, listing.newest() + 1);
  return listing.newest();
}

/// One way to rebuild a version.
struct Route {
  const LogListing::Checkpoint* checkpoint;
  bool use_compactions;
};

std::vector<const FileInfo*> FilesToReplay(const TableContext& context, const LogListing& listing, Version first,
                                           Version last, bool use_compactions) {
  std::vector<const FileInfo*> files;
  while (first <= last) {
    const auto commit = listing.commits.find(first);
    const FileInfo* file = commit == listing.commits.end() ? nullptr : &commit->second;
    Version reached = first;
    for (auto [each, end] = listing.compactions.equal_range(first); use_compactions && each != end; ++each) {
      if (each->second.last <= reached || each->second.last > last) continue;
      reached = each->second.last;
      file = &each->second.file;
    }
    if (file == nullptr) FailMissingCommit(context, first);
    files.push_back(file);
    first = reached + 1;
  }
  return files;
}

LogActions ReadInOrder(const TableContext& context, const std::vector<const FileInfo*>& files) {
  std::int64_t bytes = 0;
  for (const FileInfo* file : files) bytes += file->size;
  const int threads = bytes < kLogBytesWorthThreads ? 1 : context.resources.threads;
  std::vector<LogActions> parts(files.size());
  ParallelFor(files.size(), threads, [&](std::size_t i) {
    parts[i] = ReadJsonLog(*context.store, context.LogFile(files[i]->name), files[i]->size, threads);
  });
  const auto timestamp = parts.empty() ? std::nullopt : parts.back().in_commit_timestamp;
  LogActions actions = LogActions::Joined(std::move(parts));
  actions.in_commit_timestamp = timestamp;
  return actions;
}

StatePtr Verified(const TableContext& context, const LogListing& listing, TableState state) {
  if (const auto commit = listing.commits.find(state.version); commit != listing.commits.end()) {
    state.commit_file = commit->second;
  }
  if (listing.checksums.contains(state.version)) {
    const std::string location = context.LogFile(ChecksumName(state.version));
    if (const auto json = ReadFileIfPresent(*context.store, location)) VerifyChecksum(state, *json, location);
  }
  return std::make_shared<const TableState>(std::move(state));
}

StatePtr Replay(const TableContext& context, const LogListing& listing, Version version, const Route& route) {
  const Version first = route.checkpoint != nullptr ? route.checkpoint->version + 1 : 0;
  const auto files = FilesToReplay(context, listing, first, version, route.use_compactions);
  TableState start;
  LogActions actions;
  if (route.checkpoint != nullptr) {
    actions = ReadCheckpoint(context, *route.checkpoint);
    start.files = FileSet(std::exchange(actions.files, {}));
  }
  actions.Append(ReadInOrder(context, files));
  return Verified(context, listing, start.After(actions, version, context.location));
}

/// The cheapest first.
std::vector<Route> RoutesTo(const LogListing& listing, Version version) {
  std::vector<Route> routes;
  for (const LogListing::Checkpoint& checkpoint : listing.checkpoints | std::views::reverse) {
    if (checkpoint.version <= version && routes.size() < kMaxCheckpointsTried) routes.push_back({&checkpoint, false});
  }
  routes.push_back({nullptr, false});
  if (!listing.compactions.empty()) routes.insert(routes.begin(), {routes[0].checkpoint, true});
  return routes;
}

}  // namespace

void FailNoTable(const TableContext& context) {
  Fail(ErrorCode::kTableNotFound,
       "there is no Delta table at {}: it has no commits in a _delta_log folder. Check the path, or "
       "create the table by writing to it (fluvial import).",
       context.location);
}

bool TableLog::Exists() const {
  const auto has_files_from = [this](Version first) { return context_.committer->List(first).highest_mentioned != kNoVersion; };
  const Version hint = LastCheckpointHint(context_).value_or(0);
  return has_files_from(hint) || (hint > 0 && has_files_from(0));
}

StatePtr TableLog::LatestOrEmpty() {
  const StatePtr known = remembered();
  StatePtr state = known ? Advanced(known) : nullptr;
  if (!state) state = Load(std::nullopt);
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

StatePtr TableLog::At(Version version) { return Load(version); }

LogListing TableLog::ListAll() const {
  LogListing listing = context_.committer->List(0);
  if (listing.highest_mentioned == kNoVersion) FailNoTable(context_);
  return listing;
}

void TableLog::Remember(const StatePtr& state) {
  const std::scoped_lock lock(mutex_);
  if (!newest_ || state->version > newest_->version) newest_ = state;
}

LogActions TableLog::ReadCommit(const FileInfo& commit, int threads) const {
  return ReadJsonLog(*context_.store, context_.LogFile(commit.name), commit.size, threads);
}

bool TableLog::Continues(const LogListing& listing, const TableState& state) {
  const auto commit = listing.commits.find(state.version);
  return commit != listing.commits.end() && state.commit_file && commit->second.tag == state.commit_file->tag;
}

StatePtr TableLog::remembered() {
  const std::scoped_lock lock(mutex_);
  return newest_;
}

/// Null if the newest version has to be loaded anew.
StatePtr TableLog::Advanced(const StatePtr& state) const {
  if (!state->commit_file) return nullptr;
  const LogListing listing = context_.committer->List(state->version);
  if (!Continues(listing, *state) || listing.newest() - state->version > kMaxCommitsToCatchUp) return nullptr;
  try {
    const Version newest = NewestOf(context_, listing);
    if (newest == state->version) return state;
    const LogActions actions = ReadInOrder(context_, FilesToReplay(context_, listing, state->version + 1, newest, false));
    return Verified(context_, listing, state->After(actions, newest, context_.location));
  } catch (const Error& error) {
    if (!IsDamage(error)) throw;
    return nullptr;
  }
}

StatePtr TableLog::Load(std::optional<Version> wanted) const {
  if (const auto hint = LastCheckpointHint(context_); hint && *hint <= wanted.value_or(*hint)) {
    const LogListing listing = context_.committer->List(*hint);
    try {
      const Version version = wanted ? *wanted : NewestOf(context_, listing);
      const Route route = RoutesTo(listing, version).front();
      if (route.checkpoint != nullptr && version <= listing.newest()) return Replay(context_, listing, version, route);
    } catch (const Error& error) {
      if (!IsDamage(error)) throw;
    }
  }
  return LoadFromFullListing(wanted);
}

StatePtr TableLog::LoadFromFullListing(std::optional<Version> wanted) const {
  const LogListing listing = wanted ? ListAll() : context_.committer->List(0);
  const Version version = wanted ? *wanted : NewestOf(context_, listing);
  if (!wanted && version == kNoVersion) return std::make_shared<const TableState>();
  const Version oldest = listing.oldest_readable().value_or(0);
  if (version < oldest || version > listing.highest_mentioned) {
    Fail(ErrorCode::kVersionNotFound, "cannot read version {} of {}: {}. Choose a version from {} to {}.", version,
         context_.location,
         version >= 0 && version < oldest ? "the log no longer reaches back that far" : "there is no such version",
         oldest, listing.newest());
  }
  std::exception_ptr first_failure;
  for (const Route& route : RoutesTo(listing, version)) {
    try {
      return Replay(context_, listing, version, route);
    } catch (const Error& error) {
      if (!IsDamage(error)) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace fluvial

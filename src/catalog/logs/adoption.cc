#include "catalog/logs/adoption.h"

#include <algorithm>

#include "base/control.h"
#include "base/work_queue.h"
#include "catalog/logs/catalog_log.h"
#include "log/checkpoint.h"
#include "log/commit_checksum.h"
#include "log/damage.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/read_ahead.h"
#include "ops/inspect.h"

namespace fluvial::catalog {
namespace {

Event EventOfCommit(Version version, const FileInfo& file, Json info) {
  const Json* stamp = FindMember(info, "inCommitTimestamp");
  const bool is_stamped = stamp != nullptr && stamp->is_number_integer();
  return {version, is_stamped ? stamp->get<std::int64_t>() : file.modified_millis, std::move(info)};
}

NewLogFile ReadForHolding(const TableContext& context, Version version, const FileInfo& file) {
  std::string bytes = ReadWholeFile(*context.store, context.LogFile(file.name));
  HeldFile held = HeldFile::Of(version, file.name, file.modified_millis, bytes);
  return {std::move(held), std::move(bytes)};
}

/// The sound commits that lead up to `newest` from no earlier than `first`, oldest first.
std::vector<NewLogFile> SoundCommitsUpTo(const TableContext& table, const LogListing& listing,
                                         Version first, Version newest, const Control& control) {
  std::vector<FileInfo> wanted = CommitFilesOf(listing, first, newest);
  std::ranges::reverse(wanted);
  const TableContext context = ReadingAhead(table, wanted);
  std::vector<NewLogFile> commits;
  for (Version version = newest; version >= first && listing.commits.contains(version); --version) {
    ReportProgress(control, {.activity = "reading the log"});
    NewLogFile commit = ReadForHolding(context, version, listing.commits.at(version));
    const auto parse = [&] { ParseJsonLog(commit.bytes, commit.held.file.name, 1); };
    if (commit.bytes.empty() || BreaksCommitChecksum(commit.bytes) || !IsUndamaged(parse)) break;
    commits.push_back(std::move(commit));
  }
  std::ranges::reverse(commits);
  return commits;
}

/// The oldest sound one from `first` on. If there is none it writes one.
std::vector<NewLogFile> CheckpointToStartFrom(const TableContext& context,
                                              const LogListing& listing, Version first,
                                              const TableState& newest) {
  for (const LogListing::Checkpoint& checkpoint : listing.checkpoints) {
    if (checkpoint.version >= first && checkpoint.version <= newest.version &&
        IsUndamaged([&] { StateOfCheckpoint(context, checkpoint); }))
      return FilesOfCheckpoint(context, checkpoint);
  }
  WriteCheckpoint(context, newest);
  return FilesOfCheckpoint(context, context.committer->List(newest.version).checkpoints.at(0));
}

TableUpdate ListAndAdopt(const TableContext& context, const std::optional<TableRecord>& known,
                         const Control& control) {
  const StatePtr newest = TableLog(context).Latest();
  const LogListing listing = context.committer->List(0);
  const bool may_extend = known && known->is_managed() && known->version < newest->version &&
                          known->delta_id == newest->definition->metadata.id &&
                          listing.commits.contains(known->version + 1);
  const Version wanted = may_extend ? known->version + 1 : 0;
  TableUpdate update{.location = context.location,
                     .files = SoundCommitsUpTo(context, listing, wanted, newest->version, control),
                     .events = EventsSince(context, known, *newest),
                     .summary = SummaryOf(context, *newest)};
  // The last event says where the table stands, even if its commit is gone.
  if (update.events.empty() || update.events.back().version != newest->version)
    update.events.push_back({newest->version, context.environment->NowMillis(), Json::object()});
  const Version first = newest->version + 1 - std::ssize(update.files);
  update.restarts_log = !may_extend || first > wanted;
  if (update.restarts_log && first > 0) {
    std::vector<NewLogFile> checkpoint =
        CheckpointToStartFrom(context, listing, first - 1, *newest);
    const Version start = checkpoint.front().held.version;
    std::erase_if(update.files, [&](const NewLogFile& file) { return file.held.version < start; });
    std::ranges::move(checkpoint, std::back_inserter(update.files));
  }
  return update;
}

}  // namespace

Summary SummaryOf(const TableContext& context, const TableState& state, bool counts_rows) {
  const FileSet::Totals totals = state.files.totals();
  return {.version = state.version,
          .definition = state.definition,
          .millis = CommitMillis(context, state),
          .files = totals.files,
          .bytes = totals.bytes,
          .rows = counts_rows ? LoggedRowCount(state) : std::nullopt};
}

std::vector<Event> EventsSince(const TableContext& context, const std::optional<TableRecord>& known,
                               const TableState& state) {
  const bool follows = known && known->delta_id == state.definition->metadata.id;
  const Version first = follows ? known->version + 1 : 0;
  if (first > state.version) return {};
  return RelistingIfGone([&] {
    std::map<Version, FileInfo> commits = context.committer->List(first).commits;
    commits.erase(commits.upper_bound(state.version), commits.end());
    const std::vector<std::pair<Version, FileInfo>> files(commits.begin(), commits.end());
    std::vector<Event> events(files.size());
    ParallelFor(files.size(), context.RequestThreads(), [&](std::size_t i) {
      const auto& [version, file] = files[i];
      const std::string text = ReadWholeFile(*context.store, context.LogFile(file.name), file.size);
      Json info = Json::object();
      IsUndamaged([&] { info = ParseCommitInfo(text, file.name); });
      events[i] = EventOfCommit(version, file, std::move(info));
    });
    return events;
  });
}

std::vector<NewLogFile> FilesOfCheckpoint(const TableContext& context,
                                          const LogListing::Checkpoint& checkpoint) {
  std::vector<NewLogFile> files;
  for (const FileInfo& part : checkpoint.parts)
    files.push_back(ReadForHolding(context, checkpoint.version, part));
  for (const std::string& sidecar : SidecarsOf(context, checkpoint)) {
    files.push_back(ReadForHolding(context, checkpoint.version,
                                   {std::format("{}/{}", kSidecarFolder, sidecar), 0,
                                    checkpoint.parts.front().modified_millis}));
  }
  return files;
}

TableUpdate AdoptionOf(const TableContext& by_path, const std::optional<TableRecord>& known,
                       const Control& control) {
  const TableContext context = PublishedPart(by_path);
  // The catalog will take it for durable.
  context.store->SyncFolder(context.LogFolder());
  return RelistingIfGone([&] { return ListAndAdopt(context, known, control); });
}

bool IsDisplaced(const TableContext& by_path, const TableRecord& table) {
  DefinitionPtr stored;
  IsUndamaged([&] { stored = TableLog(PublishedPart(by_path)).LatestOrEmpty()->definition; });
  return stored && stored->metadata.id != table.delta_id;
}

void RequireNotDisplaced(const TableContext& by_path, const TableRecord& table) {
  if (!IsDisplaced(by_path, table)) return;
  Fail(ErrorCode::kTableReplaced,
       "the log in {0} is that of another table than {1}. To keep that table, drop {1} without "
       "PURGE and register the folder. To get {1} back, first move that _delta_log away.",
       table.location, table.name.value_or(Name()).ToString());
}

Reliance RelianceOn(const TableRecord& known) {
  return {.location = known.location,
          .version = known.is_managed() && known.name ? std::optional(known.version) : std::nullopt,
          .lake_version = known.lake_version};
}

}  // namespace fluvial::catalog

#include "log/summaries.h"

#include <ranges>

#include "log/checkpoint.h"
#include "log/read_ahead.h"
#include "protocol/features.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

void RequireCommit(const TableContext& context, const LogListing& listing, Version version) {
  if (listing.commits.contains(version)) return;
  Fail(ErrorCode::kVersionNotFound,
       "the log of {} has no commit of version {}. Choose versions that its history lists.",
       context.location, version);
}

void RequireUnprotected(const TableDefinition& newest, Version version) {
  RequireCheckpointable(newest.protocol);
  const Version protected_before =
      NumberProperty(newest.metadata.properties, property::kProtectedBeforeVersion).value_or(0);
  if (!Supports(newest.protocol, "checkpointProtection") || version >= protected_before) return;
  Fail(ErrorCode::kUnsupportedFeature,
       "the feature checkpointProtection guards the log before version {}. Choose that version or "
       "a later one.",
       protected_before);
}

std::string CompactionText(const LogActions& actions) {
  std::string text;
  const auto add = [&](const char* name, const Json& action) {
    (text += ToText({{name, action}})) += '\n';
  };
  if (actions.protocol) add("protocol", actions.protocol->ToJson());
  if (actions.metadata) add("metaData", actions.metadata->ToJson());
  std::set<std::string_view> apps;
  for (const AppTransaction& app : actions.app_transactions | std::views::reverse) {
    if (apps.insert(app.app_id).second) add("txn", app.ToJson());
  }
  // Removals of domains and files stay, since they undo what came before the range.
  std::set<std::string_view> domains;
  for (const DomainMetadata& domain : actions.domains | std::views::reverse) {
    if (domains.insert(domain.domain).second) add("domainMetadata", domain.ToJson());
  }
  const FileSet files = FileSet().Apply(actions.files);
  for (const FileSet::Segment& segment : files.segments()) {
    for (std::int64_t row = 0; row < segment.files->size(); ++row) {
      if ((*segment.current)[row] != 0) (text += segment.files->Action(row).ToJsonLine()) += '\n';
    }
  }
  // Some readers fail on an empty file.
  if (text.empty()) add("commitInfo", Json::object());
  return text;
}

}  // namespace

void WriteCheckpointOf(TableLog& log, const StatePtr& state) {
  const TableContext& context = log.context();
  const LogListing listing = context.committer->List(state->version);
  const StatePtr confirmed = log.Confirmed(listing, state);
  if (listing.highest_mentioned > state->version) {
    RequireCommit(context, listing, state->version);
    RequireUnprotected(*log.Latest()->definition, state->version);
  }
  WriteCheckpoint(
      context, *confirmed,
      !listing.checkpoints.empty() && listing.checkpoints.back().version > state->version);
}

void WriteLogCompaction(TableLog& log, Version first, Version last) {
  if (first < 0 || first >= last)
    Fail(ErrorCode::kInvalidArgument,
         "cannot compact the versions {} to {}. Give a start from 0 on, and a greater end.", first,
         last);
  const TableContext& context = log.context();
  if (context.keeper) {
    context.keeper->WriteLogCompaction(first, last);
    return;
  }
  RequireUnprotected(*log.Latest()->definition, first);
  const LogListing listing = context.committer->List(first);
  for (Version version = first; version <= last; ++version)
    RequireCommit(context, listing, version);
  context.committer->Publish(last);
  const TableContext reading = ReadingAhead(context, CommitFilesOf(listing, first, last));
  LogActions actions;
  for (Version version = first; version <= last; ++version) {
    actions.Append(ReadCommit(reading, listing.commits.at(version), context.resources.threads));
    if (actions.protocol) RequireCheckpointable(*actions.protocol);
  }
  const auto file =
      context.store->Create(context.LogFile(std::format("{}.{}.compacted.json",
                                                        VersionPrefix(first), VersionPrefix(last))),
                            Publish::kAtomically);
  file->Append(CompactionText(actions));
  file->Close();
  context.store->SyncFolder(context.LogFolder());
}

}  // namespace fluvial

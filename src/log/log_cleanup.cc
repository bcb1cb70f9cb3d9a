#include "log/log_cleanup.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "log/checkpoint.h"
#include "log/damage.h"
#include "log/history.h"
#include "log/table_manager.h"
#include "log/version_checksum.h"
#include "protocol/features.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

constexpr std::int64_t kHourMillis = 3'600'000;
constexpr std::int64_t kDayMillis = 24 * kHourMillis;
constexpr std::int64_t kDefaultLogRetentionMillis = 30 * kDayMillis;
/// A running writer must find the commits that came after the version that it read.
constexpr std::int64_t kMinLogRetentionMillis = kHourMillis;

/// Oldest first.
std::vector<std::string> NamesBefore(std::vector<FileInfo> files, Version kept) {
  std::vector<std::string> names;
  for (FileInfo& file : files) {
    const LogListing alone({file});
    // A compaction that starts at the checkpoint would be applied on top of what it holds.
    const bool is_expired = alone.compactions.empty() ? alone.highest_mentioned != kNoVersion &&
                                                            alone.highest_mentioned < kept
                                                      : alone.compactions.begin()->first <= kept;
    if (is_expired) names.push_back(std::move(file.name));
  }
  return names;
}

std::vector<std::string> UnusedSidecars(const TableContext& context, const LogListing& listing,
                                        Version kept) {
  // What lies behind a link may be another table's.
  if (context.IsLink(context.LogFile(kSidecarFolder))) return {};
  // A younger one may belong to a checkpoint that is being written.
  const std::int64_t old_before = context.environment->NowMillis() - kDayMillis;
  std::set<std::string> unused;
  for (const FileInfo& file : context.store->List(context.LogFile(kSidecarFolder), "")) {
    if (file.modified_millis < old_before) unused.insert(file.name);
  }
  for (const LogListing::Checkpoint& checkpoint : listing.checkpoints) {
    if (checkpoint.version < kept || unused.empty()) continue;
    for (const std::string& name : SidecarsOf(context, checkpoint)) unused.erase(name);
  }
  return {unused.begin(), unused.end()};
}

std::int64_t LogCutoffMillis(const TableContext& context, const TableDefinition& table,
                             std::optional<std::int64_t> retention_millis) {
  return context.environment->NowMillis() -
         std::max(retention_millis.value_or(
                      MillisProperty(table.metadata.properties, property::kLogRetention)
                          .value_or(kDefaultLogRetentionMillis)),
                  kMinLogRetentionMillis);
}

/// The newest one from before the cutoff, or null.
const LogListing::Checkpoint* CheckpointToKeep(const TableContext& context,
                                               const LogListing& listing,
                                               const TableDefinition& table,
                                               std::int64_t cutoff_millis) {
  const Version expired =
      CommitTimes(context, listing, table).LastUntil(cutoff_millis).value_or(kNoVersion);
  const auto after =
      std::ranges::upper_bound(listing.checkpoints, expired, {}, &LogListing::Checkpoint::version);
  return after == listing.checkpoints.begin() ? nullptr : &*std::prev(after);
}

std::int64_t ListAndClean(const TableLog& log, const TableState& newest,
                          std::optional<std::int64_t> retention_millis) {
  const TableContext& context = log.context();
  const TableDefinition& table = *newest.definition;
  const Properties& properties = table.metadata.properties;
  RequireCheckpointable(table.protocol);
  const std::int64_t cutoff = LogCutoffMillis(context, table, retention_millis);
  // Saves listing the whole log of a young table.
  if (const auto first = context.store->Stat(context.LogFile(CommitName(0)));
      first && first->modified_millis > cutoff && !table.HasInCommitTimestamps())
    return 0;

  // What a listing beside a writer can miss is far too new to matter here.
  std::vector<FileInfo> files = context.store->List(context.LogFolder(), "");
  const LogListing listing(files);
  if (listing.highest_mentioned == kNoVersion) FailNoTable(context);
  const auto* oldest = CheckpointToKeep(context, listing, table, cutoff);
  if (oldest == nullptr) return 0;
  const LogListing::Checkpoint& kept = *oldest;
  // The history before a dropped feature goes all at once or not at all.
  if (Supports(table.protocol, "checkpointProtection") &&
      kept.version < NumberProperty(properties, property::kProtectedBeforeVersion))
    return 0;

  std::vector<std::string> names = NamesBefore(std::move(files), kept.version);
  if (names.empty()) return 0;
  // Once the commits before it are gone the checkpoint is the table, so it must be sound.
  VerifyChecksum(context, StateOfCheckpoint(context, kept));
  if (context.manager) context.manager->KeepLogFrom(kept);
  const std::vector<std::string> sidecars = UnusedSidecars(context, listing, kept.version);
  // A checkpoint's writer may have died before it moved the pointer, and some readers fail on one
  // that leads nowhere.
  if (LastCheckpointHint(context).value_or(kept.version) < kept.version)
    context.store->Delete(context.LogFolder(), std::array{std::string(kLastCheckpointName)});
  context.store->SyncFolder(context.LogFolder());
  // Checkpoints go last, so that what an interruption leaves is still a log, and in a call of their
  // own, since a remote store keeps no order within one.
  const auto checkpoints = std::ranges::stable_partition(
      names, [](const std::string& name) { return !name.contains(".checkpoint."); });
  context.store->Delete(context.LogFolder(), {names.begin(), checkpoints.begin()});
  context.store->Delete(context.LogFolder(), {checkpoints.begin(), checkpoints.end()});
  // A power cut must not bring a checkpoint back without its sidecars.
  if (!sidecars.empty()) context.store->SyncFolder(context.LogFolder());
  context.store->Delete(context.LogFile(kSidecarFolder), sidecars);
  return std::ssize(names) + std::ssize(sidecars);
}

}  // namespace

Version OldestRetainedVersion(const TableContext& context, const LogListing& listing,
                              const TableDefinition& table) {
  if (!FlagProperty(table.metadata.properties, property::kLogCleanup, true)) return 0;
  const auto* kept =
      CheckpointToKeep(context, listing, table, LogCutoffMillis(context, table, std::nullopt));
  return kept != nullptr ? kept->version : 0;
}

std::int64_t CleanLog(const TableLog& log, const TableState& newest,
                      std::optional<std::int64_t> retention_millis) {
  if (const auto& keeper = log.context().keeper) return keeper->CleanLog(retention_millis);
  return RelistingIfGone([&] { return ListAndClean(log, newest, retention_millis); });
}

bool IsWorthCleaningAgain(const TableContext& context, Version last) {
  if (!context.is_remote() && !context.committer->Manages(last)) return true;
  const auto commit = context.store->Stat(context.LogFile(CommitName(last)));
  return !commit ||
         commit->modified_millis / kHourMillis != context.environment->NowMillis() / kHourMillis;
}

bool WasCleanedBetween(const LogListing& earlier, const LogListing& later) {
  constexpr auto kVersion = &LogListing::Checkpoint::version;
  return !std::ranges::includes(later.commits | std::views::keys,
                                earlier.commits | std::views::keys) ||
         !std::ranges::includes(later.checkpoints, earlier.checkpoints, {}, kVersion, kVersion);
}

}  // namespace fluvial

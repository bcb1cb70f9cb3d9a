#include "log/history.h"

#include <algorithm>
#include <ranges>

#include "base/calendar.h"
#include "base/work_queue.h"
#include "columnar/json_rows.h"
#include "log/checkpoint.h"
#include "log/damage.h"
#include "log/json_log.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

/// A commit's time depends on those before it, so this many more are listed.
constexpr Version kLeadInCommits = 100;
constexpr std::int64_t kCoarsestFileTimeMillis = 1000;
/// How far back a time is looked for, before the whole log is listed.
constexpr std::int64_t kRecentCommits = 200;

struct Commit {
  Version version;
  const FileInfo* file;
  std::int64_t file_millis;
};

std::vector<Commit> CommitsOf(const LogListing& listing) {
  std::vector<Commit> commits;
  for (const auto& [version, file] : listing.commits) {
    const std::int64_t earliest =
        commits.empty() ? file.modified_millis : commits.back().file_millis + 1;
    commits.push_back({version, &file, std::max(file.modified_millis, earliest)});
  }
  return commits;
}

/// Whether the file times never fall, and have moved on by `timed_from`. If not, as in a copy of a
/// table, times from before the listing may raise those in it.
bool HasSettledTimes(const LogListing& listing, Version timed_from) {
  const auto millis = [](const auto& commit) { return commit.second.modified_millis; };
  const auto timed = listing.commits.find(timed_from);
  return timed != listing.commits.end() && std::ranges::is_sorted(listing.commits, {}, millis) &&
         millis(*timed) - millis(*listing.commits.begin()) >= kCoarsestFileTimeMillis;
}

Json InfoOf(const TableContext& context, const FileInfo& commit) {
  return ReadCommitInfo(*context.store, context.LogFile(commit.name), commit.size);
}

std::optional<std::int64_t> InCommitTimestamp(const Json& info) {
  const Json* timestamp = FindMember(info, "inCommitTimestamp");
  if (timestamp == nullptr || !timestamp->is_number_integer()) return std::nullopt;
  return timestamp->get<std::int64_t>();
}

std::int64_t RequiredTimestamp(const TableContext& context, const FileInfo& commit) {
  if (const auto timestamp = InCommitTimestamp(InfoOf(context, commit))) return *timestamp;
  FailDamagedLog(context.LogFile(commit.name),
                 "it lacks the inCommitTimestamp that the table's properties promise");
}

Schema HistoryColumns() {
  const Type text{TypeKind::kString};
  return Type::Struct({{"version", {TypeKind::kLong}},
                       {"timestamp", {TypeKind::kTimestamp}},
                       {"userName", text},
                       {"operation", text},
                       {"operationParameters", Type::Map(text, text)},
                       {"readVersion", {TypeKind::kLong}},
                       {"isolationLevel", text},
                       {"isBlindAppend", {TypeKind::kBoolean}},
                       {"operationMetrics", Type::Map(text, text)},
                       {"userMetadata", text},
                       {"engineInfo", text}});
}

void RefuseIfManagedElsewhere(const TableContext& context, Version version) {
  if (context.committer->Manages(version)) return;
  try {
    TableLog(context).Latest();
  } catch (const Error& error) {
    if (std::string_view(error.what()).contains("'catalogManaged'")) throw;
  }
}

BatchPtr ListAndReadHistory(const TableLog& log, std::optional<std::int64_t> limit) {
  if (limit < 0 && limit)
    Fail(ErrorCode::kInvalidArgument, "the limit is {}. Give 0 or more.", *limit);
  const LogListing listing = ListRecent(log.context(), limit.value_or(INT64_MAX)).listing;
  if (listing.highest_mentioned == kNoVersion) FailNoTable(log.context());
  const std::vector<Commit> commits = CommitsOf(listing);
  std::vector<Json> rows(std::min(std::ssize(commits), limit.value_or(INT64_MAX)));
  ParallelFor(rows.size(), log.context().RequestThreads(), [&](std::size_t i) {
    const Commit& commit = commits[commits.size() - 1 - i];
    rows[i] = InfoOf(log.context(), *commit.file);
    rows[i]["version"] = commit.version;
  });
  // The commits of a managed table have both. Of any other, the history needs no snapshot.
  if (!rows.empty() && InCommitTimestamp(rows[0]) && rows[0].contains("txnId"))
    RefuseIfManagedElsewhere(log.context(), commits.back().version);
  // As in time travel, they count only since they were last switched on.
  bool is_stamped = true;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto inside = is_stamped ? InCommitTimestamp(rows[i]) : std::nullopt;
    is_stamped = inside.has_value();
    rows[i]["timestamp"] = inside.value_or(commits[commits.size() - 1 - i].file_millis);
  }
  return BatchOfJson(rows, HistoryColumns());
}

Version ListAndFindTime(TableLog& log, std::int64_t millis) {
  const TableContext& context = log.context();
  const DefinitionPtr table = log.Latest()->definition;
  RecentLog recent = ListRecent(context, kRecentCommits);
  if (recent.timed_from > 0 && millis <= context.environment->NowMillis()) {
    const auto version = CommitTimes(context, recent.listing, *table).LastUntil(millis);
    if (version >=
        std::max(recent.timed_from, recent.listing.oldest_readable().value_or(INT64_MAX)))
      return version.value();
  }
  const LogListing listing = recent.timed_from > 0 ? log.ListAll() : std::move(recent.listing);
  const CommitTimes times(context, listing, *table);
  const auto fail = [&](const std::string& why) {
    Fail(ErrorCode::kVersionNotFound, "cannot read {} as of {}: {}.", context.location,
         FormatMillis(millis), why);
  };
  const auto oldest = listing.commits.lower_bound(listing.oldest_readable().value_or(0));
  if (oldest == listing.commits.end())
    fail("the log has no commit left to tell the time by. Choose a version instead");
  const std::int64_t newest_millis = times.MillisOf(listing.commits.rbegin()->first);
  if (millis > context.environment->NowMillis() && millis > newest_millis)
    fail("that is in the future. The newest version is of " + FormatMillis(newest_millis));
  const Version version = times.LastUntil(millis).value_or(kNoVersion);
  if (version < oldest->first) {
    fail(std::format("the oldest readable version, {}, is of {}. Choose that time or a later one",
                     oldest->first, FormatMillis(times.MillisOf(oldest->first))));
  }
  return version;
}

}  // namespace

RecentLog ListRecent(const TableContext& context, std::int64_t count) {
  const bool may_pay = context.is_remote() && count < INT64_MAX;
  const Version timed_from = may_pay ? LastCheckpointHint(context).value_or(0) - count : 0;
  if (timed_from > kLeadInCommits) {
    LogListing listing = context.committer->List(timed_from - kLeadInCommits);
    // The pointer is only a hint, and may be ahead of the log.
    if (HasSettledTimes(listing, timed_from) &&
        std::distance(listing.commits.find(timed_from), listing.commits.end()) >= count)
      return {std::move(listing), timed_from};
  }
  return {context.committer->List(0)};
}

BatchPtr ReadHistory(const TableLog& log, std::optional<std::int64_t> limit) {
  return RelistingIfGone([&] { return ListAndReadHistory(log, limit); });
}

CommitTimes::CommitTimes(const TableContext& context, const LogListing& listing,
                         const TableDefinition& newest)
    : context_(context),
      listing_(listing),
      stamped_since_(newest.HasInCommitTimestamps()
                         ? NumberProperty(newest.metadata.properties,
                                          property::kInCommitTimestampsSinceVersion)
                               .value_or(0)
                         : INT64_MAX) {
  for (const Commit& commit : CommitsOf(listing))
    file_millis_.emplace_hint(file_millis_.end(), commit.version, commit.file_millis);
}

std::int64_t CommitTimes::MillisOf(Version version) const {
  return version >= stamped_since_ ? RequiredTimestamp(context_, listing_.commits.at(version))
                                   : file_millis_.at(version);
}

std::optional<Version> CommitTimes::LastUntil(std::int64_t millis) const {
  const auto versions = file_millis_ | std::views::keys | std::ranges::to<std::vector>();
  // File times and in-commit timestamps each rise, but a copy of the table disturbs their order.
  const auto stamped = std::ranges::lower_bound(versions, stamped_since_);
  const bool is_stamped = stamped != versions.end() && MillisOf(*stamped) <= millis;
  const auto candidates =
      is_stamped ? std::span(stamped, versions.end()) : std::span(versions.begin(), stamped);
  const auto later = std::ranges::upper_bound(
      candidates, millis, {}, [this](Version version) { return MillisOf(version); });
  return later == candidates.begin() ? std::nullopt : std::optional(*std::prev(later));
}

Version VersionAtTime(TableLog& log, std::int64_t millis) {
  return RelistingIfGone([&] { return ListAndFindTime(log, millis); });
}

std::optional<std::int64_t> CommitMillis(const TableContext& context, const TableState& state) {
  if (!state.commit_file) return std::nullopt;
  if (!state.definition->HasInCommitTimestamps()) return state.commit_file->modified_millis;
  return state.in_commit_timestamp ? *state.in_commit_timestamp
                                   : RequiredTimestamp(context, *state.commit_file);
}

std::string FormatMillis(std::int64_t millis) {
  constexpr std::int64_t kLimit = INT64_MAX / kMicrosPerMilli;
  return FormatDateTime(std::clamp(millis, -kLimit, kLimit) * kMicrosPerMilli, 'T', 3) + "Z";
}

}  // namespace fluvial

#include "ops/maintain/running_vacuum.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "base/uri.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/read_ahead.h"

namespace fluvial {
namespace {

/// A vacuum that has recorded no end after this long is taken to have been killed.
constexpr std::chrono::milliseconds kLongestVacuum = std::chrono::hours(24);
/// The vacuum's clock may be ahead of the store's.
constexpr std::chrono::milliseconds kVacuumClockSlack = std::chrono::hours(1);

/// A removal that the log has forgotten counts as infinitely old.
std::int64_t OldestRemovalMillis(std::span<const FileAction> files, const TableState& state) {
  std::unordered_map<std::string, std::int64_t> removals;
  for (const FileAction& file : files) removals[LogicalFileId(file.path, file.deletion_vector)] = 0;
  for (const FileSet::Segment& segment : state.files.segments()) {
    const FileMask removed = segment.Current(FileActionKind::kRemove);
    for (std::int64_t row = 0; row < segment.files->size(); ++row) {
      if (removed[row] == 0) continue;
      const auto found = removals.find(
          LogicalFileId(segment.files->path(row), segment.files->deletion_vector(row)));
      if (found != removals.end()) found->second = segment.files->time_millis(row);
    }
  }
  return std::ranges::min(removals | std::views::values);
}

/// The start or the end of a vacuum.
struct VacuumEvent {
  bool is_start;
  std::int64_t millis;
  /// A start may delete what was removed until then.
  std::int64_t cutoff_millis;
};

/// 0 if the commit does not say.
std::int64_t RecordedRetentionMillis(const Json& info) {
  const Json* parameters = FindMember(info, "operationParameters");
  for (const char* key : {kGivenRetentionParameter, kDefaultRetentionParameter}) {
    const Json* value = parameters != nullptr ? FindMember(*parameters, key) : nullptr;
    if (value == nullptr) continue;
    const std::string text = value->is_string() ? value->get<std::string>() : ToText(*value);
    return std::max<std::int64_t>(ParseNumber<std::int64_t>(text).value_or(0), 0);
  }
  return 0;
}

std::vector<VacuumEvent> VacuumEventsSince(std::int64_t since_millis, const TableContext& context,
                                           std::vector<FileInfo> commits) {
  std::erase_if(commits,
                [&](const FileInfo& commit) { return commit.modified_millis < since_millis; });
  const TableContext reading = ReadingAhead(context, commits);
  std::vector<VacuumEvent> events;
  for (const FileInfo& commit : commits) {
    const Json info = ReadCommitInfo(*reading.store, context.LogFile(commit.name), commit.size);
    const Json* operation = FindMember(info, "operation");
    if (operation == nullptr || (*operation != kVacuumStart && *operation != kVacuumEnd)) continue;
    // In a copy of the table, the file's time is that of the copying.
    const Json* stamp = FindMember(info, "timestamp");
    const std::int64_t millis = stamp != nullptr && stamp->is_number_integer()
                                    ? stamp->get<std::int64_t>()
                                    : commit.modified_millis;
    if (millis >= since_millis)
      events.push_back(
          {*operation == kVacuumStart, millis, millis - RecordedRetentionMillis(info)});
  }
  return events;
}

}  // namespace

std::string LogicalFileId(std::string_view path,
                          const std::optional<DeletionVectorDescriptor>& vector) {
  return DecodeLogPath(path) + '\0' + (vector ? vector->UniqueId() : "");
}

void RequireNoVacuumOf(std::span<const FileAction> files, const TableContext& context,
                       const TableState& current) {
  if (files.empty()) return;
  const std::int64_t removed_millis =
      std::max<std::int64_t>(OldestRemovalMillis(files, current), 0);
  const auto may_delete = [&](const VacuumEvent& event) {
    return event.is_start && event.cutoff_millis >= removed_millis;
  };
  const std::int64_t earliest = context.environment->NowMillis() - kLongestVacuum.count();
  const std::vector<FileInfo> commits =
      CommitFilesOf(context.committer->List(0), 0, current.version);
  // Going back a little in a busy table need not read a day of its commits.
  if (const std::int64_t since = removed_millis - kVacuumClockSlack.count();
      since > earliest &&
      std::ranges::none_of(VacuumEventsSince(since, context, commits), may_delete))
    return;

  // An end does not say which of several vacuums it is of.
  int running = 0;
  std::optional<std::int64_t> start_millis;
  for (const VacuumEvent& event : VacuumEventsSince(earliest, context, commits)) {
    running = std::max(running + (event.is_start ? 1 : -1), 0);
    if (may_delete(event)) start_millis = event.millis;
    if (running == 0) start_millis.reset();
  }
  if (!start_millis) return;
  Fail(ErrorCode::kConcurrentDeleteRead,
       "cannot restore {}: a vacuum that began at {} may be deleting that version's files. Nothing "
       "was changed. Try again when the vacuum has ended, or if it was killed, a day after it "
       "began.",
       context.location, FormatMillis(*start_millis));
}

}  // namespace fluvial

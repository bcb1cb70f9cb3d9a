#include "ops/maintain/running_vacuum.h"

#include <algorithm>
#include <unordered_map>

#include "base/uri.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/read_ahead.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

/// A vacuum that has recorded no end after this long is taken to have been killed.
constexpr std::chrono::milliseconds kLongestVacuum = std::chrono::hours(24);
/// The vacuum's clock may be ahead of ours.
constexpr std::chrono::milliseconds kVacuumClockSlack = std::chrono::hours(1);

std::string TombstoneKey(std::string_view path,
                         const std::optional<DeletionVectorDescriptor>& vector) {
  return DecodeLogPath(path) + '\0' + (vector ? vector->UniqueId() : "");
}

/// A removal that the log has forgotten counts as infinitely old.
std::int64_t OldestRemovalMillis(std::span<const FileAction> files, const TableState& state) {
  std::unordered_map<std::string, std::int64_t> removals;
  for (const FileAction& file : files) removals[TombstoneKey(file.path, file.deletion_vector)] = 0;
  for (const FileSet::Segment& segment : state.files.segments()) {
    const FileMask removed = segment.Current(FileActionKind::kRemove);
    for (std::int64_t row = 0; row < segment.files->size(); ++row) {
      if (removed[row] == 0) continue;
      const auto found = removals.find(
          TombstoneKey(segment.files->path(row), segment.files->deletion_vector(row)));
      if (found != removals.end()) found->second = segment.files->time_millis(row);
    }
  }
  return std::ranges::min(removals | std::views::values);
}

}  // namespace

void RequireNoVacuumOf(std::span<const FileAction> files, const TableContext& context,
                       const TableState& current) {
  const std::int64_t now = context.environment->NowMillis();
  const std::int64_t safe_since =
      now + kVacuumClockSlack.count() -
      DeletedFileRetentionMillis(current.definition->metadata.properties);
  if (files.empty() || OldestRemovalMillis(files, current) > safe_since) return;

  std::vector<FileInfo> commits = CommitFilesOf(context.committer->List(0), 0, current.version);
  std::erase_if(commits, [&](const FileInfo& commit) {
    return commit.modified_millis < now - kLongestVacuum.count();
  });
  const TableContext reading = ReadingAhead(context, commits);
  std::vector<std::int64_t> start_millis;
  for (const FileInfo& commit : commits) {
    const Json info = ReadCommitInfo(*reading.store, context.LogFile(commit.name), commit.size);
    const Json* operation = FindMember(info, "operation");
    if (operation == nullptr) continue;
    if (*operation == kVacuumStart) start_millis.push_back(commit.modified_millis);
    if (*operation == kVacuumEnd && !start_millis.empty()) start_millis.pop_back();
  }
  if (start_millis.empty()) return;
  Fail(ErrorCode::kConcurrentDeleteRead,
       "cannot restore {}: that version is older than the retention, and a vacuum that began at {} "
       "may be deleting its files. Nothing was changed. Try again when the vacuum has ended, or if "
       "it was killed, a day after it began.",
       context.location, FormatMillis(start_millis.back()));
}

}  // namespace fluvial

#include "ops/streams/planner.h"

#include "base/control.h"
#include "base/uri.h"
#include "log/json_log.h"
#include "ops/changes/feed_rules.h"

namespace fluvial {
namespace {

constexpr std::string_view kPlanningActivity = "reading the log";

std::string VectorIdOf(const FileRef& file) {
  const auto vector = file.files->deletion_vector(file.row);
  return vector ? vector->UniqueId() : "";
}

bool LeavesRowsAsTheyWere(const ChangedFile& changed) {
  return changed.before && VectorIdOf(*changed.before) == VectorIdOf(changed.file);
}

/// A restore may only add files, but the stream may have delivered those before they were removed.
bool IsRestore(const TableContext& context, const CommitCursor::Commit& commit) {
  if (commit.actions.is_blind_append) return false;
  const Json info =
      ReadCommitInfo(*context.store, context.LogFile(commit.file.name), commit.file.size);
  const Json* operation = FindMember(info, "operation");
  return operation != nullptr && *operation == "RESTORE";
}

/// What a batch has taken so far.
class BatchLoad {
 public:
  explicit BatchLoad(const BatchBounds& bounds)
      : max_files_(bounds.max_files.value_or(INT64_MAX)),
        max_bytes_(bounds.max_bytes.value_or(INT64_MAX)) {
    bounds.Validate();
  }

  /// Takes all of them or none.
  bool Take(std::span<const std::optional<ChangedFile>> group) {
    std::int64_t files = files_;
    std::int64_t bytes = bytes_;
    for (const auto& each : group) {
      if (!each) continue;
      ++files;
      bytes += std::clamp<std::int64_t>(each->file.files->size_bytes(each->file.row), 0,
                                        INT64_MAX - bytes);
    }
    if (files_ > 0 && files > files_ && (files > max_files_ || bytes > max_bytes_)) return false;
    files_ = files;
    bytes_ = bytes;
    return true;
  }

  bool is_full() const { return files_ >= max_files_ || bytes_ >= max_bytes_; }

 private:
  std::int64_t max_files_;
  std::int64_t max_bytes_;
  std::int64_t files_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace

void BatchBounds::Validate() const {
  if (max_files.value_or(1) < 1 || max_bytes.value_or(1) < 1)
    Fail(ErrorCode::kInvalidArgument,
         "a batch cannot be bounded by less than one file or byte. Give 1 or more.");
}

StreamPlanner::StreamPlanner(TableLog& log, const StreamPosition& origin,
                             const StreamSettings& settings)
    : log_(log),
      origin_(origin),
      skips_change_commits_(settings.skip_change_commits),
      skips_delete_commits_(settings.skip_delete_commits) {
  if (skips_change_commits_ && origin.is_change_feed)
    Fail(ErrorCode::kInvalidArgument,
         "a stream cannot both skip change commits and read the change feed. Choose one.");
  MoveTo(origin);
  columns_ = ChooseColumns(settings);
  table_ = AllowingNulls(*columns_.table);
}

StreamColumns StreamPlanner::ChooseColumns(const StreamSettings& settings) {
  const StatePtr wanted = settings.columns_of ? settings.columns_of : log_.Latest();
  StreamColumns columns{wanted->definition, wanted->version, settings.allow_schema_changes};
  const Step* first = StepAt(origin_.version);
  const DefinitionPtr at_origin = first != nullptr ? first->after : cursor_->definition();
  const bool is_same_table = wanted->definition->metadata.id == origin_.table_id;
  if (at_origin->metadata.id != origin_.table_id || (settings.columns_of && !is_same_table))
    FailStreamOfReplacedTable(log_.context());
  const Version version = first != nullptr ? first->version : origin_.version - 1;
  if (settings.columns_of || (is_same_table && columns.CanRead(*at_origin, version)))
    return columns;
  return {at_origin, version, settings.allow_schema_changes};
}

void StreamPlanner::RequireOfStream(const StreamPosition& position) const {
  if (position.table_id != origin_.table_id) FailStreamOfReplacedTable(log_.context());
  if (position.is_change_feed == origin_.is_change_feed) return;
  Fail(ErrorCode::kInvalidArgument,
       "one offset is of the change feed, and another of appended rows. Use those of one stream.");
}

void StreamPlanner::MoveTo(const StreamPosition& position) {
  RequireOfStream(position);
  while (!steps_.empty() && steps_.front().version < position.version) steps_.pop_front();
  const bool is_there = steps_.empty() ? cursor_ && cursor_->next_version() == position.version &&
                                             !position.is_in_snapshot
                                       : steps_.front().version == position.version &&
                                             steps_.front().is_snapshot == position.is_in_snapshot;
  if (is_there) return;
  steps_.clear();
  cursor_ = nullptr;
  cursor_ = std::make_unique<CommitCursor>(log_, position);
  if (position.is_in_snapshot) steps_.push_back(StepOfSnapshot());
}

/// Null at the end of the log. All versions before it, from the last MoveTo on, have been read.
const StreamPlanner::Step* StreamPlanner::StepAt(Version version) {
  if (version < cursor_->next_version()) return &steps_.at(version - steps_.front().version);
  auto commit = cursor_->Next();
  if (!commit) return nullptr;
  try {
    return &steps_.emplace_back(StepOfCommit(*std::move(commit)));
  } catch (...) {
    // The cursor is past a commit that has no step.
    steps_.clear();
    cursor_ = nullptr;
    throw;
  }
}

/// The order of the log depends on which checkpoint was read, so the files are sorted.
StreamPlanner::Step StreamPlanner::StepOfSnapshot() const {
  const TableState& state = *cursor_->start();
  struct Keyed {
    std::pair<std::int64_t, std::string> key;
    FileRef file;
  };
  std::vector<Keyed> keyed;
  for (const FileRef& file : SelectFiles(state, {}, 1)) {
    keyed.push_back(
        {{file.files->time_millis(file.row), DecodeLogPath(file.files->path(file.row))}, file});
  }
  std::ranges::sort(keyed, {}, &Keyed::key);
  Step step{.version = state.version,
            .millis = cursor_->StartMillis(),
            .before = state.definition,
            .after = state.definition,
            .is_snapshot = true};
  for (Keyed& each : keyed) step.files.emplace_back(ChangedFile{std::move(each.file)});
  return step;
}

StreamPlanner::Step StreamPlanner::StepOfCommit(CommitCursor::Commit commit) const {
  Step step{commit.version, commit.millis, commit.before, commit.after};
  const TableContext& reading = cursor_->reading();
  std::vector<ChangedFile>& changed = commit.changed;
  if (origin_.is_change_feed) {
    std::vector<ChangedFile> recorded = ChangedFilesOf(commit.actions.files);
    step.is_indivisible = !recorded.empty() && recorded[0].file.files->kind(recorded[0].file.row) ==
                                                   FileActionKind::kChangeData;
    if (step.is_indivisible) changed = std::move(recorded);
  }
  step.changes_rows = std::ranges::any_of(changed, [](const ChangedFile& each) {
    return each.removes() && !LeavesRowsAsTheyWere(each);
  });
  if (step.changes_rows && IsIdleMerge(reading, commit.file)) {
    step.changes_rows = false;
    return step;
  }
  if (!origin_.is_change_feed) {
    step.changes_rows = step.changes_rows || (!changed.empty() && IsRestore(reading, commit));
    step.only_removes_files = std::ranges::all_of(
        changed, [](const ChangedFile& each) { return each.removes() && !each.before; });
    if (step.changes_rows) return step;
  }
  if (step.changes_rows && !commit.before->partition_columns.empty())
    FindPartitionsOfRemoved(log_, changed, commit.version);
  for (ChangedFile& each : changed) {
    const bool is_idle = LeavesRowsAsTheyWere(each);
    step.is_indivisible = step.is_indivisible || (each.before && !is_idle);
    step.files.push_back(is_idle ? std::nullopt : std::optional(std::move(each)));
  }
  return step;
}

void StreamPlanner::RequirePassable(const Step& step, std::int64_t index) const {
  if (step.after->metadata.id != origin_.table_id) FailStreamOfReplacedTable(log_.context());
  if (index > std::ssize(step.files)) {
    Fail(ErrorCode::kTableReplaced,
         "the stream cannot go on: its offset is after file {} of version {}, which has {} files "
         "in {}. The offset was edited or the log rolled back; start a new stream.",
         index, step.version, step.files.size(), log_.context().location);
  }
  if (step.before != step.after) columns_.RequireCanFollow(*step.before, *step.after, step.version);
  if (origin_.is_change_feed) {
    RequireFeedForStream(*step.after, step.version);
    if (step.changes_rows) columns_.RequireCanRead(*step.before, step.version - 1);
  } else if (step.changes_rows && !skips_change_commits_ &&
             !(step.only_removes_files && skips_delete_commits_)) {
    Fail(ErrorCode::kRowsChanged,
         "the stream cannot go on: version {} of {} deleted, updated, overwrote or restored rows, "
         "and this stream has only appended ones. Have it skip change commits, or start one that "
         "reads the change feed.",
         step.version, log_.context().location);
  }
  if (!step.files.empty()) columns_.RequireCanRead(*step.after, step.version);
}

StreamPosition StreamPlanner::EndOfLog() {
  if (!cursor_) {
    const StatePtr newest = log_.Latest();
    return origin_.AtCommit(newest->version + 1);
  }
  cursor_->ExpireListing();
  return origin_.AtCommit(cursor_->Newest() + 1);
}

StreamPosition StreamPlanner::NextEnd(const StreamPosition& from, const BatchBounds& bounds,
                                      const std::optional<StreamPosition>& until,
                                      const Control& control) {
  BatchLoad load(bounds);
  if (until) RequireOfStream(*until);
  if (cursor_) cursor_->ExpireListing();
  MoveTo(from);
  StreamPosition end = from;
  while (!load.is_full() && (!until || end.IsBefore(*until))) {
    ReportProgress(control, {.activity = kPlanningActivity});
    const Step* step = nullptr;
    try {
      cursor_->Confirm();
      step = StepAt(end.version);
      if (step == nullptr && end.index > 0) FailStreamOfReplacedTable(log_.context());
      if (step == nullptr) break;
      RequirePassable(*step, end.index);
    } catch (const Error&) {
      if (end == from) throw;
      break;  // The next call meets it again.
    }
    const std::span files(step->files);
    const std::int64_t count = std::ssize(files);
    const std::int64_t last =
        until && until->version == end.version ? std::min(until->index, count) : count;
    const std::int64_t stride = step->is_indivisible ? last - end.index : 1;
    while (end.index < last && load.Take(files.subspan(end.index, stride))) end.index += stride;
    if (end.index < count) break;
    end = from.AtCommit(end.version + 1);
  }
  return end;
}

std::vector<FeedFile> StreamPlanner::FilesBetween(const StreamPosition& from,
                                                  const StreamPosition& to,
                                                  const Control& control) {
  RequireOfStream(to);
  const bool is_in_order = to.version == from.version
                               ? to.is_in_snapshot == from.is_in_snapshot && to.index >= from.index
                               : to.version > from.version && !to.is_in_snapshot;
  if (!is_in_order) {
    Fail(ErrorCode::kInvalidArgument,
         "the offset {} does not follow {}. Use those of one stream, the earlier first.",
         to.ToText(), from.ToText());
  }
  MoveTo(from);
  if (to.version + (to.index > 0 ? 1 : 0) > cursor_->next_version()) cursor_->ExpireListing();
  std::vector<FeedFile> files;
  for (StreamPosition at = from; at.IsBefore(to); at = at.AtCommit(at.version + 1)) {
    ReportProgress(control, {.activity = kPlanningActivity});
    const Step* step = StepAt(at.version);
    if (step == nullptr) FailStreamOfReplacedTable(log_.context());
    const bool is_last = at.version == to.version;
    RequirePassable(*step, is_last ? to.index : at.index);
    for (std::int64_t i = at.index; i < (is_last ? to.index : std::ssize(step->files)); ++i) {
      if (const auto& file = step->files[i]) files.push_back({*file, step->version, step->millis});
    }
  }
  return files;
}

}  // namespace fluvial

#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "ops/changes/feed.h"
#include "ops/streams/commit_cursor.h"
#include "ops/streams/position.h"
#include "ops/streams/rules.h"

namespace fluvial {

struct StreamSettings {
  /// Passes over whole commits that delete or update rows. Not for a change feed.
  bool skip_change_commits = false;
  /// Passes columns that were dropped, renamed or replaced before the planner was made.
  bool allow_schema_changes = false;
  /// The snapshot whose columns the rows are to have. If null, it is the newest, unless those at
  /// the origin do not fit it: then the rows up to that change keep their own.
  StatePtr columns_of;
  /// Passes over commits that do nothing but remove whole files, unless the change feed is read.
  bool skip_delete_commits = false;
};

/// A batch has at least one file, however large. A commit with change files, or with new deletion
/// vectors for old files, is never split, so that both images of an update come together.
struct BatchBounds {
  std::optional<std::int64_t> max_files;
  std::optional<std::int64_t> max_bytes;

  /// Throws kInvalidArgument.
  void Validate() const;
};

/// Cuts a table's history into batches, from the log alone. It keeps the commits of the current
/// batch, so moving forward reads each commit once; any other offset costs loading a snapshot.
///
/// Calls throw kRowsChanged, kSchemaChanged, kChangesUnavailable, kTableReplaced or
/// kVersionNotFound, and can be repeated after any error. One thread at a time.
class StreamPlanner {
 public:
  /// `origin` is from StartOfStream, or any later offset. It says which stream this is. `log`
  /// outlives the planner.
  StreamPlanner(TableLog& log, const StreamPosition& origin, const StreamSettings& settings);

  /// What all files are read as: a view, see AllowingNulls. A stream of appends is scanned as
  /// usual, by each `changed.file`; a change feed by RunFeedTask.
  const DefinitionPtr& table() const { return table_; }

  /// The offset after all that is in the log now.
  StreamPosition EndOfLog();

  /// The end of the batch that follows `from`, no further than `until`. It is `from` if there is
  /// nothing new, and may move on without a file, as past a compaction. It stops before a commit
  /// that it cannot pass, and throws only if that is the first.
  StreamPosition NextEnd(const StreamPosition& from, const BatchBounds& bounds,
                         const std::optional<StreamPosition>& until = std::nullopt,
                         const Control& control = {});

  /// The same files in any process, for as long as the log has them.
  std::vector<FeedFile> FilesBetween(const StreamPosition& from, const StreamPosition& to,
                                     const Control& control = {});

 private:
  /// A commit, or the snapshot.
  struct Step {
    Version version;
    std::int64_t millis;
    DefinitionPtr before;
    DefinitionPtr after;
    /// What an offset's index counts. A file whose rows stay as they were is absent.
    std::vector<std::optional<ChangedFile>> files;
    bool is_snapshot = false;
    bool changes_rows = false;
    bool only_removes_files = false;
    bool is_indivisible = false;
  };

  void RequireOfStream(const StreamPosition& position) const;
  void MoveTo(const StreamPosition& position);
  const Step* StepAt(Version version);
  Step StepOfSnapshot() const;
  Step StepOfCommit(CommitCursor::Commit commit) const;
  void RequirePassable(const Step& step, std::int64_t index) const;
  StreamColumns ChooseColumns(const StreamSettings& settings);

  TableLog& log_;
  StreamPosition origin_;
  bool skips_change_commits_;
  bool skips_delete_commits_;
  std::unique_ptr<CommitCursor> cursor_;
  /// Of consecutive versions, up to the cursor.
  std::deque<Step> steps_;
  StreamColumns columns_;
  DefinitionPtr table_;
};

}  // namespace fluvial

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "fluvial/table.h"

// Following a table, and writing to one exactly once: see docs/streams.md. An offset is a short
// text that every later release accepts. Later releases add fields to these structs, at the end.

namespace fluvial {

struct SourceOptions {
  /// Resumes there. The three starts below then have no effect.
  std::optional<std::string> offset{};

  // At most one. None means the rows that the table has now, and then those of later commits.
  std::optional<Version> from_version{};
  /// The first version that was committed at or after this time.
  std::optional<Timestamp> from_timestamp{};
  /// Only commits that are yet to come.
  bool from_latest = false;

  /// Delivers the rows of Table::Changes, and those of a snapshot as inserts.
  bool change_feed = false;
  /// Passes over whole commits that delete, update, overwrite or restore rows.
  bool skip_change_commits = false;
  /// Passes the columns that were dropped, renamed or replaced before the source was opened.
  bool allow_schema_changes = false;

  /// Of one batch, which has at least one file. With neither, 1000 files.
  std::optional<std::int64_t> max_files{};
  std::optional<std::int64_t> max_bytes{};

  /// How often a waiting source looks at the log.
  std::chrono::milliseconds poll_interval{500};
  /// For all calls, and for reading the batches.
  Control control{};
};

struct NextOptions {
  /// How long to wait for a commit. `milliseconds::max()` is for ever.
  std::chrono::milliseconds wait{0};
  /// Goes no further than this offset, such as an earlier StreamSource::LatestOffset.
  std::optional<std::string> until{};
};

/// The part of a stream that one batch is.
struct BatchSpan {
  std::string start_offset{};
  /// Where to resume once the batch has been dealt with.
  std::string end_offset{};
  /// 0 if the batch only moves the offset, as past a compaction.
  std::int64_t files = 0;
};

struct SourceBatch {
  /// Read lazily. They may outlive the source.
  Stream rows;
  BatchSpan span;
};

/// Follows a table in batches.
///
/// Its calls throw Error with these codes once all rows before the cause have been delivered. No
/// error moves the offset.
///  - kRowsChanged: a commit deleted or updated rows.
///  - kSchemaChanged: the columns changed. A new source at the same offset follows added ones.
///  - kChangesUnavailable: the change feed was off.
///  - kTableReplaced: the offset is of another table.
///  - kVersionNotFound: the log no longer reaches the offset.
///
/// Thread safety: one thread at a time.
class FLUVIAL_API StreamSource {
 public:
  explicit StreamSource(const Table& table, const SourceOptions& options = {});
  StreamSource(StreamSource&&) noexcept;
  StreamSource& operator=(StreamSource&&) noexcept;
  ~StreamSource();

  /// Fills `out`, which the caller releases, with the columns of every batch. All are nullable.
  void GetSchema(ArrowSchema* out) const;

  /// The end of the last batch that Next returned, whether or not its rows have been read.
  std::string offset() const;

  /// The offset after all that the table has now.
  std::string LatestOffset();

  /// Absent if there is nothing new, or `until` has been reached.
  std::optional<SourceBatch> Next(const NextOptions& options = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// What makes a sink's commit happen once. An application keeps to one of the two.
///  - A number from 0 up, which rises. A batch whose number the table has reached is not written,
///    so one that is replayed must have the same rows.
///  - A source's span. Its end is stored in the commit, and a batch is written only if it starts
///    where the last one ended. So a source that resumes at LastOffset() may cut batches anyhow.
using BatchId = std::variant<std::int64_t, BatchSpan>;

/// Commits each batch of an application exactly once, however often it is restarted and however
/// many copies of it run. Its progress is in the table alone. Threads may share it.
class FLUVIAL_API StreamSink {
 public:
  /// Reads nothing yet. `transaction` is for every commit, and has no application version or base.
  StreamSink(Table table, std::string app_id, TransactionOptions transaction = {});

  // Both are absent if the application has committed nothing, or there is no table yet.

  /// Spans are counted from 0.
  std::optional<std::int64_t> LastBatch() const;
  /// The end of the last span, for SourceOptions::offset.
  std::optional<std::string> LastOffset() const;

  // As Table's. The result is not `committed` if the table has the batch already. A span without
  // files that comes without rows only stores its offset, so it overwrites and deletes nothing.
  //
  // They throw kConcurrentTransaction if another runner came between, or a span was left out.
  // After that or any other error, resume the source at LastOffset().

  /// Appends or overwrites.
  CommitResult Write(Stream rows, const BatchId& batch, const WriteOptions& options = {}) const;
  /// Throws kSchemaMismatch where `*` would drop a column that only the source has.
  CommitResult Merge(Stream source, const BatchId& batch, const MergeOptions& options) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace fluvial

#include <mutex>

#include "api/internals.h"
#include "base/text.h"
#include "fluvial/streaming.h"
#include "log/transaction.h"
#include "ops/changes/feed.h"
#include "ops/streams/sink_progress.h"
#include "protocol/arrow_types.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

/// Rows of which it is known beforehand whether there are any.
class PeekedRows final : public BatchSource {
 public:
  explicit PeekedRows(std::unique_ptr<BatchSource> rows) : rows_(std::move(rows)) {
    do {
      first_ = rows_->Next();
    } while (first_ && first_->num_rows() == 0);
  }

  bool empty() const { return !first_; }
  ArrowSchemaPtr schema() const override { return rows_->schema(); }
  BatchPtr Next() override { return first_ ? std::exchange(first_, nullptr) : rows_->Next(); }

 private:
  std::unique_ptr<BatchSource> rows_;
  BatchPtr first_;
};

std::optional<SinkProgress> ProgressAfter(const SinkProgress& progress, const BatchId& batch) {
  const auto* span = std::get_if<BatchSpan>(&batch);
  if (span == nullptr) return AfterNumberedBatch(progress, std::get<std::int64_t>(batch));
  return AfterSpan(progress, StreamPosition::Parse(span->start_offset),
                   StreamPosition::Parse(span->end_offset));
}

std::optional<std::string> FieldOnlyIn(const Type& source, const Type& table) {
  for (const Field& field : source.children) {
    const auto known = table.Find(field.name);
    if (!known) return field.name;
    const Type& type = table.children[*known].type;
    if (type.kind != field.type.kind) continue;
    if (const auto nested = FieldOnlyIn(field.type, type)) return field.name + "." + *nested;
  }
  return std::nullopt;
}

/// A merge's `*` passes over what the table lacks. In a pipeline nobody would see that happen.
void RequireStarKeepsAllColumns(const Schema& source, const DefinitionPtr& table,
                                const MergeOptions& options) {
  if (!table || options.evolve_schema) return;
  const Schema known = FeedColumns(table);
  for (const MergeClause& clause : options.clauses) {
    if (clause.action == MergeAction::kDelete || !clause.set.empty()) continue;
    Schema taken = source;
    for (const std::string& name : clause.except) {
      if (const auto column = taken.Find(name))
        taken.children.erase(taken.children.begin() + *column);
    }
    if (const auto lost = FieldOnlyIn(taken, known)) {
      Fail(ErrorCode::kSchemaMismatch,
           "the batch has the column {}, which the table lacks and the merge would drop. Let the "
           "merge evolve the schema, or name the column among those that its clauses leave out.",
           Quoted(*lost));
    }
  }
}

void NoteIfNumbersExpire(const TableDefinition& table, CommitResult& result) {
  if (!TextProperty(table.metadata.properties, property::kTransactionRetention)) return;
  result.notices.push_back(std::format(
      "the table has {}, so a batch number is forgotten when the application stands still for "
      "that long, and a replayed batch is then written again. Offsets are never forgotten.",
      property::kTransactionRetention));
}

/// A table without an offset takes any span for the first. So only the sink can tell that its first
/// one failed, or that the table was deleted under it.
class GivenSpans {
 public:
  void Add(const BatchSpan& span, const SinkProgress& progress) {
    const StreamPosition start = StreamPosition::Parse(span.start_offset);
    const std::scoped_lock lock(mutex_);
    const bool starts_anew = start.is_in_snapshot && start.index == 0;
    if (!progress.offset && !starts_anew && end_ && start.IsOfSameStream(*end_) &&
        !start.IsBefore(*end_)) {
      Fail(ErrorCode::kConcurrentTransaction,
           "the table lacks the batch before this one: that was not committed, or the table has "
           "been deleted. Nothing was written; open the source again at the sink's last offset.");
    }
    end_ = StreamPosition::Parse(span.end_offset);
  }

  void Forget() {
    const std::scoped_lock lock(mutex_);
    end_.reset();
  }

 private:
  std::mutex mutex_;
  std::optional<StreamPosition> end_;
};

}  // namespace

struct StreamSink::Impl {
  using Operation = std::function<void(Transaction&, std::unique_ptr<BatchSource>)>;

  TableLog& log() const { return Internals::LogOf(table); }
  SinkProgress Progress() const { return ProgressOfSink(*log().LatestOrEmpty(), app_id); }

  /// Absent if the table has the batch. The transaction has read just the progress that the batch
  /// follows, so it conflicts with any other commit of this application.
  std::optional<Transaction> Begin(const BatchId& batch) const {
    // Each further turn is due to a commit of another runner, which soon leaves this batch behind.
    for (SinkProgress seen = Progress();;) {
      if (const auto* span = std::get_if<BatchSpan>(&batch)) given.Add(*span, seen);
      const auto next = ProgressAfter(seen, batch);
      if (!next) return std::nullopt;
      TransactionOptions options = transaction;
      options.more_app_versions = AppVersionsOfSink(app_id, *next);
      const SinkProgress expected = seen;
      try {
        Transaction work = Internals::BeginOneCall(table, options);
        seen = ProgressOfSink(*Internals::LogOf(work).view(), app_id);
        if (seen == expected) return work;
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kInvalidArgument) seen = Progress();
        if (seen == expected) throw;
      }
    }
  }

  CommitResult AlreadyCommitted() const {
    // Its writer may have been cut off between publishing the commit and syncing it.
    log().context().store->SyncFolder(log().context().LogFolder());
    return {.version = log().remembered()->version};
  }

  CommitResult Commit(Stream stream, const BatchId& batch, const Operation& operation) const {
    std::unique_ptr<BatchSource> rows = Internals::TakeSource(std::move(stream));
    std::optional<Transaction> work = Begin(batch);
    if (!work) return AlreadyCommitted();
    const DefinitionPtr target = Internals::LogOf(*work).definition();
    const auto* span = std::get_if<BatchSpan>(&batch);
    bool only_moves_offset = false;
    if (target && span != nullptr && span->files == 0) {
      auto peeked = std::make_unique<PeekedRows>(std::move(rows));
      only_moves_offset = peeked->empty();
      rows = std::move(peeked);
    }
    try {
      if (!only_moves_offset) operation(*work, std::move(rows));
      CommitResult result = std::move(*work).Commit();
      if (target && span == nullptr && !has_committed.exchange(true))
        NoteIfNumbersExpire(*target, result);
      return result;
    } catch (const Error& error) {
      if (!error.is_conflict() || ProgressAfter(Progress(), batch)) throw;
      return AlreadyCommitted();
    }
  }

  Table table;
  std::string app_id;
  TransactionOptions transaction;
  mutable GivenSpans given;
  /// So that a notice is given once.
  mutable std::atomic<bool> has_committed = false;
};

StreamSink::StreamSink(Table table, std::string app_id, TransactionOptions transaction) {
  ValidateSinkId(app_id);
  if (transaction.app_version || !transaction.more_app_versions.empty() || transaction.base)
    Fail(ErrorCode::kInvalidArgument,
         "a sink chooses the application versions and the base of its commits. Leave them out.");
  impl_ = std::make_shared<const Impl>(std::move(table), std::move(app_id), std::move(transaction));
}

std::optional<std::int64_t> StreamSink::LastBatch() const {
  return AtBoundary([&] { return impl_->Progress().batch; });
}

std::optional<std::string> StreamSink::LastOffset() const {
  return AtBoundary([&] {
    const std::optional<StreamPosition> offset = impl_->Progress().offset;
    // The caller now knows, and its next source may start anywhere.
    if (!offset) impl_->given.Forget();
    return offset.transform(&StreamPosition::ToText);
  });
}

CommitResult StreamSink::Write(Stream rows, const BatchId& batch,
                               const WriteOptions& options) const {
  if (options.mode == WriteMode::kIgnore || options.mode == WriteMode::kErrorIfExists)
    Fail(ErrorCode::kInvalidArgument, "a sink appends or overwrites. Choose such a mode.");
  const auto write = [&](Transaction& work, std::unique_ptr<BatchSource> taken) {
    work.Write(Internals::MakeStream(std::move(taken)), options);
  };
  return AtBoundary([&] { return impl_->Commit(std::move(rows), batch, write); });
}

CommitResult StreamSink::Merge(Stream source, const BatchId& batch,
                               const MergeOptions& options) const {
  const auto merge = [&](Transaction& work, std::unique_ptr<BatchSource> taken) {
    RequireStarKeepsAllColumns(FromArrowSchema(*taken->schema()),
                               Internals::LogOf(work).definition(), options);
    work.Merge(Internals::MakeStream(std::move(taken)), options);
  };
  return AtBoundary([&] { return impl_->Commit(std::move(source), batch, merge); });
}

}  // namespace fluvial

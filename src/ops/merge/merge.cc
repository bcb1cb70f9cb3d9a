#include "ops/merge/merge.h"

#include <atomic>
#include <mutex>

#include "base/batches.h"
#include "base/control.h"
#include "base/work_queue.h"
#include "expr/logic.h"
#include "log/file_statistics.h"
#include "ops/merge/merge_source.h"
#include "ops/merge/target_outcomes.h"
#include "ops/rows/delete_update.h"
#include "protocol/arrow_types.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

constexpr std::size_t kInsertedBatchRows = 64 << 10;

/// Which rows of one block of the source have a match. Threads may share it.
class MatchedSourceRows {
 public:
  explicit MatchedSourceRows(std::int64_t rows = 0) : words_(rows / 64 + 1) {}
  void Add(std::int32_t row) { words_[row / 64].fetch_or(Bit(row), std::memory_order_relaxed); }
  bool Contains(std::int32_t row) const { return (words_[row / 64] & Bit(row)) != 0; }

 private:
  static std::uint64_t Bit(std::int32_t row) { return std::uint64_t{1} << (row % 64); }

  std::vector<std::atomic<std::uint64_t>> words_;
};

void AppendUpdated(JoinedRows rows, std::span<const BoundClause> clauses,
                   std::vector<PlacedRows>& updated) {
  for (const BoundClause& clause : clauses) {
    JoinedRows chosen = rows.ExtractWhere(clause.condition);
    if (!clause.builder || chosen.size() == 0) continue;
    BatchPtr built = clause.builder->Update(*chosen.Columns(clause.builder->columns()));
    updated.push_back({std::move(built), std::move(chosen.target.rows)});
  }
}

/// First finds what becomes of each target row from the few columns that decide it. Then reads the
/// whole rows only where they change, and looks up their source rows again.
class Merge {
 public:
  Merge(const TableContext& context, const MergePlan& plan, const MergeSource& source,
        const Control& control)
      : context_(context), plan_(plan), source_(source), control_(control) {}

  std::vector<TouchedFile> Find(LogTransaction& transaction, Change& change) {
    const ScanSpec matching{plan_.table, plan_.TargetColumnsToMatch(), source_.TargetCondition(),
                            /*filter_only_skips=*/true, /*with_positions=*/true};
    const std::optional<ScanSpec> unmatched = UnmatchedScan();
    // The files of both scans share one numbering.
    expr::Nodes wanted = {matching.filter.value().node()};
    if (unmatched) wanted.push_back(unmatched->filter.value().node());
    const std::vector<FileRef> files = ReadFiles(
        FilesThatMayMatch(
            plan_.table, expr::BoundExpression(expr::MakeConnective(expr::Operation::kOr, wanted))),
        transaction, change);
    change.unrecorded_metrics["numTargetFilesBeforeSkipping"] =
        transaction.view()->files.totals().files;
    change.unrecorded_metrics["numTargetFilesAfterSkipping"] = std::ssize(files);
    outcomes_ = std::make_unique<TargetOutcomes>(plan_, files);

    if (const SourceBlock* block = source_.resident()) {
      MatchedSourceRows& marks = matched_source_.emplace_back(block->rows().num_rows());
      VisitRows(context_, matching, files, control_, [&](std::size_t file, const BatchPtr& rows) {
        Match(*block, WithFileColumn(rows, file), marks);
      });
    } else {
      MatchSpilled(matching, files);
    }
    if (unmatched) {
      VisitRows(context_, *unmatched, files, control_, [&](std::size_t file, const BatchPtr& rows) {
        outcomes_->AddUnmatched(file, WithFileColumn(rows, file));
      });
    }
    outcomes_->AddMetrics(change);
    return outcomes_->TakeTouched(touched_indices_);
  }

  /// Returns the number of rows inserted.
  std::int64_t Write(RowChanges& changes, IdentityNumbers& numbers) {
    changes.Apply([this](std::size_t file, const BatchPtr& rows) {
      return Update(touched_indices_[file], rows);
    });
    if (const SourceBlock* block = source_.resident())
      return Insert(block->rows(), matched_source_[0], changes, numbers);
    if (awaiting_source_) awaiting_source_->Finish();
    if (!awaiting_source_ && plan_.not_matched.empty()) return 0;

    const std::vector<SpilledStep> steps = PlanSpilledSteps();
    std::int64_t inserted = 0;
    std::shared_ptr<SharedBlock> shared;
    const auto start = [&](std::size_t step) {
      if (steps[step].first_piece == 0) shared = std::make_shared<SharedBlock>();
      return [this, &steps, step, shared] { return UpdateSpilled(steps[step], *shared); };
    };
    RunInOrder(steps.size(), start, [&](std::size_t step, const BlockResult& result) {
      for (const PlacedRows& updated : result.updated) changes.AddUpdated(updated.rows);
      if (steps[step].first_piece == 0)
        inserted += Insert(*result.source, matched_source_[steps[step].block], changes, numbers);
    });
    return inserted;
  }

 private:
  struct BlockResult {
    BatchPtr source;
    std::vector<PlacedRows> updated;
  };

  /// A block of the source, and as many of the rows that await it as fit in memory once updated.
  struct SpilledStep {
    std::size_t block;
    std::size_t first_piece = 0;
    std::size_t end_piece = 0;
  };

  /// Loaded by the first of its steps to run.
  struct SharedBlock {
    std::mutex mutex;
    BatchPtr rows;
    std::optional<SourceBlock> indexed;
  };

  std::optional<ScanSpec> UnmatchedScan() const {
    if (plan_.not_matched_by_source.empty()) return std::nullopt;
    expr::Nodes conditions;
    std::set<int> columns;
    for (const BoundClause& clause : plan_.not_matched_by_source) {
      conditions.push_back(clause.condition
                               ? clause.condition->node()
                               : expr::MakeLiteral({TypeKind::kBoolean}, std::int64_t{1}));
      if (clause.condition) columns.insert_range(clause.condition->columns());
    }
    return ScanSpec{plan_.table,
                    {columns.begin(), columns.end()},
                    expr::BoundExpression(expr::MakeConnective(expr::Operation::kOr, conditions)),
                    /*filter_only_skips=*/true,
                    /*with_positions=*/true};
  }

  void Match(const SourceBlock& block, const BatchPtr& target, MatchedSourceRows& marks) {
    block.ForEachMatch(target, control_, [&](JoinedRows matches) {
      for (const std::int32_t row : matches.source.rows) marks.Add(row);
      outcomes_->AddMatches(std::move(matches));
    });
  }

  void MatchSpilled(const ScanSpec& spec, const std::vector<FileRef>& files) {
    const auto run = [&](const ScanTask& task, const BatchHandler& handle) {
      RunScanTask(context_, spec, task, [&](const BatchPtr& rows) {
        return handle(source_.WithBuckets(WithFileColumn(rows, task.file_index)));
      });
    };
    RowBuckets target(
        WithFileColumn(Unwrap(arrow::RecordBatch::MakeEmpty(spec.OutputSchema())), 0)->schema(),
        MergeSource::kBuckets, context_.resources);
    const auto batches =
        StreamTasks(WithMemoryShare(context_, 0.25), nullptr, files, run, "searching", control_);
    while (const BatchPtr rows = batches->Next()) MergeSource::DealTo(target, rows);
    target.Finish();

    matched_source_.resize(source_.blocks().size());
    const auto match = [&](std::size_t index) {
      const SourceBlock block(plan_, source_.Load(source_.blocks()[index]));
      matched_source_[index] = MatchedSourceRows(block.rows().num_rows());
      for (const RowBuckets::Piece& piece : target.pieces(source_.blocks()[index].bucket))
        Match(block, target.Read(piece), matched_source_[index]);
      return BlockResult();
    };
    RunInOrder(
        source_.blocks().size(), [&](std::size_t block) { return std::bind_front(match, block); },
        [](std::size_t, const BlockResult&) {});
  }

  /// Runs the jobs that `start` makes on all threads, and `finish` on this one, in their order.
  void RunInOrder(std::size_t count,
                  const std::function<std::function<BlockResult()>(std::size_t)>& start,
                  const std::function<void(std::size_t, const BlockResult&)>& finish) const {
    Watch watch{control_,
                {.activity = "matching", .bytes_total = static_cast<std::int64_t>(count)}};
    WorkQueue<BlockResult> queue(context_.resources.threads);
    for (std::size_t started = 0, finished = 0; finished < count; ++finished) {
      while (started < count && std::cmp_less(queue.size(), context_.resources.threads))
        queue.Push(start(started++));
      watch.progress.bytes_done = static_cast<std::int64_t>(finished);
      finish(finished, queue.Pop(watch));
      watch.Report();
    }
  }

  void UpdateFrom(const SourceBlock& block, const BatchPtr& target,
                  std::vector<PlacedRows>& updated) const {
    block.ForEachMatch(target, control_, [&](JoinedRows matches) {
      AppendUpdated(std::move(matches), plan_.matched, updated);
    });
  }

  std::vector<PlacedRows> Update(std::size_t file, const BatchPtr& rows) {
    std::vector<PlacedRows> updated;
    const RowSet& matched = outcomes_->matched(file);
    if (!plan_.not_matched_by_source.empty())
      AppendUpdated({plan_.scope, UnmatchedRows(*rows, matched), {}}, plan_.not_matched_by_source,
                    updated);
    if (plan_.matched.empty()) return updated;
    if (const SourceBlock* block = source_.resident()) {
      UpdateFrom(*block, rows, updated);
      return updated;
    }
    const BatchPtr with_buckets = source_.WithBuckets(Filtered(rows, RowsIn(matched, *rows)));
    const std::scoped_lock lock(mutex_);
    if (!awaiting_source_)
      awaiting_source_ =
          std::make_unique<RowBuckets>(rows->schema(), MergeSource::kBuckets, context_.resources);
    MergeSource::DealTo(*awaiting_source_, with_buckets);
    return updated;
  }

  std::vector<SpilledStep> PlanSpilledSteps() const {
    const std::int64_t step_bytes =
        context_.resources.memory_budget_bytes / (16 * std::int64_t{context_.resources.threads});
    std::vector<SpilledStep> steps;
    for (std::size_t block = 0; block < source_.blocks().size(); ++block) {
      steps.push_back({block});
      if (!awaiting_source_) continue;
      for (std::int64_t bytes = 0; const RowBuckets::Piece& piece :
                                   awaiting_source_->pieces(source_.blocks()[block].bucket)) {
        if (bytes > step_bytes) {
          steps.push_back({block, steps.back().end_piece, steps.back().end_piece});
          bytes = 0;
        }
        bytes += piece.bytes;
        ++steps.back().end_piece;
      }
    }
    return steps;
  }

  BlockResult UpdateSpilled(const SpilledStep& step, SharedBlock& shared) const {
    const MergeSource::Block& extent = source_.blocks()[step.block];
    {
      const std::scoped_lock lock(shared.mutex);
      if (!shared.rows) shared.rows = source_.Load(extent);
      if (!shared.indexed && step.end_piece > 0) shared.indexed.emplace(plan_, shared.rows);
    }
    BlockResult result{shared.rows};
    for (std::size_t piece = step.first_piece; piece < step.end_piece; ++piece)
      UpdateFrom(shared.indexed.value(),
                 awaiting_source_->Read(awaiting_source_->pieces(extent.bucket)[piece]),
                 result.updated);
    return result;
  }

  std::int64_t Insert(const arrow::RecordBatch& source, const MatchedSourceRows& marks,
                      RowChanges& changes, IdentityNumbers& numbers) const {
    std::int64_t inserted = 0;
    for (std::int32_t row = 0; row < source.num_rows() && !plan_.not_matched.empty();) {
      ReportProgress(control_, {.activity = "inserting"});
      JoinedRows rows(plan_.scope, {}, {&source});
      for (; row < source.num_rows() && rows.size() < kInsertedBatchRows; ++row) {
        if (!marks.Contains(row)) rows.source.rows.push_back(row);
      }
      for (const BoundClause& clause : plan_.not_matched) {
        const JoinedRows chosen = rows.ExtractWhere(clause.condition);
        if (chosen.size() == 0) continue;
        changes.AddInserted(clause.builder.value().Insert(
            *chosen.Columns(clause.builder.value().columns()), numbers));
        inserted += static_cast<std::int64_t>(chosen.size());
      }
    }
    return inserted;
  }

  const TableContext& context_;
  const MergePlan& plan_;
  const MergeSource& source_;
  const Control& control_;
  std::unique_ptr<TargetOutcomes> outcomes_;
  std::vector<std::size_t> touched_indices_;
  std::vector<MatchedSourceRows> matched_source_;  // For each block.
  std::mutex mutex_;
  /// Matched rows that are to be updated from a source that was spilled.
  std::unique_ptr<RowBuckets> awaiting_source_;
};

}  // namespace

void StageMerge(LogTransaction& transaction, BatchSource& source, const MergeOptions& options) {
  transaction.WritableView();
  if (transaction.is_repeat()) return;
  const TableContext& context = transaction.context();
  const Schema source_schema = FromArrowSchema(*source.schema());
  if (!source_schema.children.empty()) ValidateSchema(source_schema, {});
  Change change{.operation = "MERGE"};
  const MergePlan plan(transaction, source_schema, options, change);

  PhaseClock clock(*context.environment);
  const std::int64_t started = context.environment->NowMillis();
  const Control control = StoppingOnThrow(options.control);
  const MergeSource rows(plan, source, context.resources, control);
  change.metrics = {{"numSourceRows", rows.row_count()},
                    {"materializeSourceTimeMs", context.environment->NowMillis() - started}};
  Merge merge(context, plan, rows, control);
  std::vector<TouchedFile> touched = merge.Find(transaction, change);
  if (!touched.empty()) transaction.RequireRemovalAllowed();
  clock.EndScan();

  NewFiles created(context.store);
  RowChanges changes(context, plan.table, std::move(touched), control, created);
  IdentityNumbers numbers;
  const std::int64_t inserted = merge.Write(changes, numbers);
  AddMergeMetrics(changes.Finish(change), inserted, change);
  if (DefinitionPtr numbered = numbers.StoredIn(plan.table); numbered != plan.table)
    change.definition = std::move(numbered);
  clock.AddMetrics(change);
  transaction.Stage(std::move(change), std::move(created));
}

}  // namespace fluvial

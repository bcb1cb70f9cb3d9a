#include "ops/rows/delete_update.h"

#include <mutex>
#include <numeric>

#include "base/error.h"
#include "data/file_rows.h"
#include "log/file_statistics.h"
#include "ops/commit.h"
#include "ops/rows/row_builder.h"

namespace fluvial {
namespace {

/// Enters the rows for which `condition` is true in each file's member `found`.
std::vector<TouchedFile> SearchRows(const expr::BoundExpression& condition,
                                    RowSet TouchedFile::* found, const DefinitionPtr& table,
                                    LogTransaction& transaction, const Control& control,
                                    Change& change) {
  const ScanSpec spec{.table = table, .filter = condition, .with_positions = true};
  const std::vector<FileRef> candidates = ReadFiles(SelectorOf(spec), transaction, change);
  std::vector<TouchedFile> files(candidates.begin(), candidates.end());
  std::mutex mutex;
  VisitRows(transaction.context(), spec, candidates, control,
            [&](std::size_t file, const BatchPtr& rows) {
              RowSet positions;
              for (const std::int64_t position : PositionsOf(*rows)) positions.Add(position);
              const std::scoped_lock lock(mutex);
              (files[file].*found).Add(positions);
            });
  std::erase_if(files, [&](const TouchedFile& file) { return (file.*found).empty(); });
  return files;
}

void ApplyAndStage(std::vector<TouchedFile> files, const RowUpdater& update, PhaseClock clock,
                   LogTransaction& transaction, const Control& control, Change change) {
  clock.EndScan();
  NewFiles created(transaction.context().store);
  RowChanges changes(transaction.context(), transaction.view()->definition, std::move(files),
                     control, created);
  changes.Apply(update);
  AddRewriteMetrics(changes.Finish(change), change);
  clock.AddMetrics(change);
  transaction.Stage(std::move(change), std::move(created));
}

}  // namespace

std::vector<FileRef> ReadFiles(const FileSelector& selector, LogTransaction& transaction,
                               Change& change) {
  change.reads.push_back(selector);
  return SelectFiles(*transaction.view(), selector, transaction.context().resources.threads);
}

std::vector<TouchedFile> FindRowsToDelete(const expr::BoundExpression& condition,
                                          const DefinitionPtr& table, LogTransaction& transaction,
                                          const Control& control, Change& change) {
  if (!ReadsOnlyPartitions(*table, condition))
    return SearchRows(condition, &TouchedFile::deleted, table, transaction, control, change);
  std::vector<TouchedFile> files;
  for (FileRef& file : ReadFiles(PartitionsWhere(table, condition), transaction, change))
    files.push_back({.file = std::move(file), .is_dropped = true});
  return files;
}

void CountDeletedRows(std::span<const TouchedFile> files, Change& change) {
  std::int64_t total = 0;
  for (const TouchedFile& touched : files) {
    const auto rows =
        touched.is_dropped ? LoggedLiveRows(touched.file.action()) : touched.deleted.size();
    if (!rows) return;
    total += *rows;
  }
  change.metrics["numDeletedRows"] = total;
}

void StageDelete(LogTransaction& transaction, const DeleteOptions& options) {
  const DefinitionPtr table = transaction.WritableView()->definition;
  if (transaction.is_repeat()) return;
  transaction.RequireRemovalAllowed();
  const PhaseClock clock(*transaction.context().environment);
  const Scope scope(table->schema, table->schema, options.alias, transaction.expressions());
  Change change{.operation = "DELETE",
                .parameters = {{"predicate", PredicateForHistory(options.where)}}};
  auto files = FindRowsToDelete(scope.BindCondition(options.where.value_or("true")), table,
                                transaction, options.control, change);
  CountDeletedRows(files, change);
  ApplyAndStage(std::move(files), {}, clock, transaction, options.control, std::move(change));
}

void StageTruncate(LogTransaction& transaction) {
  transaction.WritableView();
  if (transaction.is_repeat()) return;
  transaction.RequireRemovalAllowed();
  Environment& environment = *transaction.context().environment;
  const std::int64_t started = environment.NowMillis();
  Change change{.operation = "TRUNCATE"};
  for (const FileRef& file : ReadFiles({}, transaction, change))
    change.files.push_back(file.action().AsRemoval(started));
  change.metrics = {{"numRemovedFiles", std::ssize(change.files)},
                    {"executionTimeMs", environment.NowMillis() - started}};
  transaction.Stage(std::move(change), NewFiles(transaction.context().store));
}

void StageUpdate(LogTransaction& transaction, const UpdateOptions& options) {
  if (options.set.empty())
    Fail(ErrorCode::kInvalidArgument, "the update sets no column. Give at least one.");
  const DefinitionPtr table = transaction.WritableView()->definition;
  if (transaction.is_repeat()) return;
  transaction.RequireRemovalAllowed();
  const PhaseClock clock(*transaction.context().environment);
  const Scope scope(WithRowIds(table)->schema, table->schema, options.alias,
                    transaction.expressions());
  const RowBuilder builder({.table = table,
                            .set = options.set,
                            .conversion = ConversionFor(false, options.null_on_failed_cast)},
                           scope);
  Change change{.operation = "UPDATE",
                .parameters = {{"predicate", PredicateForHistory(options.where)}}};
  auto files = SearchRows(scope.BindCondition(options.where.value_or("true")),
                          &TouchedFile::updated, table, transaction, options.control, change);
  std::int64_t& updated_rows = change.metrics["numUpdatedRows"];
  for (const TouchedFile& file : files) updated_rows += file.updated.size();
  const auto update = [&](std::size_t /*file*/, const BatchPtr& rows) {
    PlacedRows updated{builder.Update(*rows), std::vector<std::int32_t>(rows->num_rows())};
    std::ranges::iota(updated.places, 0);
    return std::vector{std::move(updated)};
  };
  ApplyAndStage(std::move(files), update, clock, transaction, options.control, std::move(change));
}

}  // namespace fluvial

#include "ops/maintain/optimize.h"

#include "base/control.h"
#include "base/error.h"
#include "base/uri.h"
#include "columnar/parquet_reader.h"
#include "data/file_rows.h"
#include "ops/commit.h"
#include "ops/define/clustering.h"
#include "ops/watch.h"
#include "protocol/json.h"

namespace fluvial {
namespace {

constexpr const char* kOwnClusteringProvider = "fluvial";
constexpr std::size_t kMaxZOrderColumns = 16;

std::int64_t SizeOf(const FileRef& file) { return file.files->size_bytes(file.row); }

/// As in Spark, a file is worth rewriting once a twentieth of its rows are deleted.
bool HasManyDeletedRows(const TableContext& context, const FileRef& file) {
  const auto vector = file.files->deletion_vector(file.row);
  return vector && 20 * vector->cardinality > RowCountOf(context, file.action());
}

/// Leaves only the files whose rewriting is worth while, so that a second run does nothing.
void KeepCompactable(const TableContext& context, std::int64_t target_bytes, FileGroup& partition) {
  const auto is_sparse = [&](const FileRef& file) { return HasManyDeletedRows(context, file); };
  std::erase_if(partition, [&](const FileRef& file) {
    return SizeOf(file) >= target_bytes / 4 * 3 && !is_sparse(file);
  });
  const std::int64_t bytes = std::ranges::fold_left(partition | std::views::transform(SizeOf),
                                                    std::int64_t{0}, std::plus());
  if (std::ssize(partition) <= bytes / target_bytes + 1)
    std::erase_if(partition, std::not_fn(is_sparse));
}

/// The protocol reserves a clustered file for the engine that clustered it.
void KeepClusterable(const TableContext& context, std::int64_t target_bytes, bool full,
                     FileGroup& files) {
  const auto is_unclustered = [](const FileRef& file) {
    return !file.action().clustering_provider;
  };
  const auto is_due = [&](const FileRef& file) {
    return full || is_unclustered(file) || HasManyDeletedRows(context, file);
  };
  std::erase_if(files, [](const FileRef& file) {
    return file.action().clustering_provider.value_or(kOwnClusteringProvider) !=
           kOwnClusteringProvider;
  });
  if (std::ranges::none_of(files, is_due)) files.clear();
  std::erase_if(files, [&](const FileRef& file) {
    return !is_due(file) && SizeOf(file) >= target_bytes / 4 * 3;
  });
}

void RequireFittingOptions(const OptimizeOptions& options, bool is_clustered) {
  if (is_clustered && !options.zorder_by.empty())
    Fail(ErrorCode::kInvalidArgument,
         "a clustered table is ordered by its clustering columns. Leave out ZORDER BY, or change "
         "them with ALTER TABLE ... CLUSTER BY.");
  if (!is_clustered && options.full)
    Fail(ErrorCode::kInvalidArgument,
         "a full optimize is for a clustered table, and this is none. Leave out FULL.");
  if (options.zorder_by.size() > kMaxZOrderColumns)
    Fail(ErrorCode::kLimitExceeded, "rows can be ordered by at most {} columns. Name fewer.",
         kMaxZOrderColumns);
}

std::map<std::string, std::int64_t> PlanMetrics(const std::vector<FileGroup>& partitions,
                                                std::int64_t considered) {
  const auto sizes = partitions | std::views::join | std::views::transform(SizeOf) |
                     std::ranges::to<std::vector>();
  std::int64_t most_files = 0;
  for (const FileGroup& files : partitions) most_files = std::max(most_files, std::ssize(files));
  return {{"minFileSize", 0},  // These two stand in where no file was added.
          {"maxFileSize", 0},
          {"minRemovedFileSize", sizes.empty() ? 0 : std::ranges::min(sizes)},
          {"maxRemovedFileSize", sizes.empty() ? 0 : std::ranges::max(sizes)},
          {"partitionsOptimized", std::ssize(partitions)},
          {"numBatches", std::ssize(partitions)},  // A partition's files make one bin.
          {"maxFilesPerBatch", most_files},
          {"totalConsideredFiles", considered},
          {"totalFilesSkipped", considered - std::ssize(sizes)}};
}

}  // namespace

PlannedRewrite PlanOptimize(LogTransaction& transaction, const OptimizeOptions& options) {
  const StatePtr state = transaction.WritableView();
  const TableContext& context = transaction.context();
  const DefinitionPtr& table = state->definition;
  std::vector<ColumnNames> order = ClusteringOf(*state).value_or(std::vector<ColumnNames>());
  const bool is_clustered = !order.empty();
  RequireFittingOptions(options, is_clustered);
  for (const std::string& column : options.zorder_by)
    order.push_back(ParseColumnNames(column, table->schema));
  const std::string listed =
      ToText(order | std::views::transform(NamesToSql) | std::ranges::to<std::vector>());
  Change change{.operation = "OPTIMIZE",
                .parameters = {{"predicate", PredicateForHistory(options.where)},
                               {"zOrderBy", is_clustered ? "[]" : listed},
                               {"clusterBy", is_clustered ? listed : "[]"},
                               {"auto", "false"}}};
  const Rewrite rewrite{.from = table,
                        .target_file_bytes = options.target_file_bytes,
                        .control = options.control,
                        .zorder_by = RequireSkippable(*table, order, "order")};
  const std::int64_t target_bytes = WriteSpec{table, options.target_file_bytes}.TargetFileBytes();

  const std::vector<FileRef> considered = FilesOfPartitions(transaction, options.where);
  std::vector<FileGroup> partitions;
  RunWatched(options.control, "choosing files", [&](const Control& control) {
    if (!transaction.is_repeat()) partitions = ByPartition(considered);
    for (FileGroup& partition : partitions) {
      CheckStop(control);
      if (is_clustered) KeepClusterable(context, target_bytes, options.full, partition);
      if (order.empty()) KeepCompactable(context, target_bytes, partition);
    }
  });
  std::erase_if(partitions, std::ranges::empty);
  auto metrics = PlanMetrics(partitions, std::ssize(considered));
  return {rewrite, std::move(partitions), std::move(change), is_clustered, std::move(metrics)};
}

PlannedRewrite PlanPurge(LogTransaction& transaction, const PurgeOptions& options) {
  const TableContext& context = transaction.context();
  const DefinitionPtr table = transaction.WritableView()->definition;
  const DefinitionPtr stored = WithRowIds(table);
  const auto holds_more = [&](const FileAction& file) {
    return file.deletion_vector ||
           ParquetReader(*context.store, ResolveLogPath(context.location, file.path),
                         file.size_bytes)
               .HasFieldsBeyond(stored->schema, stored->mapping);
  };
  const auto files = FilesWhere(context, FilesOfPartitions(transaction, options.where),
                                options.control, holds_more);
  if (files.empty() && transaction.has_base()) {
    // Rows that were deleted since would be taken for purged.
    transaction.RecordRead([chosen = ChosenPartitions(transaction, options.where)](
                               const FileBatch& batch, FileMask& mask) {
      if (chosen) chosen(batch, mask);
      for (std::int64_t row = 0; row < batch.size(); ++row) {
        if (!batch.deletion_vector(row)) mask[row] = 0;
      }
    });
  }
  Change change{
      .operation = "REORG",
      .parameters = {{"predicate", PredicateForHistory(options.where)}, {"applyPurge", "true"}}};
  return {{.from = table, .control = options.control}, ByPartition(files), std::move(change)};
}

CommitResult CommitRewrite(LogTransaction transaction, PlannedRewrite plan,
                           std::vector<FileAction> written, NewFiles created) {
  for (FileAction& file : written) {
    if (plan.is_clustering) file.clustering_provider = kOwnClusteringProvider;
  }
  RecordRewrite(transaction.context(), plan.partitions, std::move(written), plan.change);
  auto metrics = plan.change.metrics;
  CommitResult result = CommitChange(std::move(transaction), std::move(plan.change),
                                     std::move(created), plan.rewrite.control);
  if (plan.metrics.empty()) return result;
  result.metrics.merge(metrics);
  result.metrics.merge(plan.metrics);
  return result;
}

CommitResult RunRewrite(LogTransaction transaction, PlannedRewrite plan) {
  NewFiles created(transaction.context().store);
  auto written = plan.rewrite.Write(transaction.context(), plan.partitions, created);
  return CommitRewrite(std::move(transaction), std::move(plan), std::move(written),
                       std::move(created));
}

CommitResult OptimizeTable(LogTransaction transaction, const OptimizeOptions& options) {
  PlannedRewrite plan = PlanOptimize(transaction, options);
  return RunRewrite(std::move(transaction), std::move(plan));
}

CommitResult PurgeTable(LogTransaction transaction, const PurgeOptions& options) {
  PlannedRewrite plan = PlanPurge(transaction, options);
  return RunRewrite(std::move(transaction), std::move(plan));
}

}  // namespace fluvial

#include "cluster/row_job.h"

#include <algorithm>

#include "api/internals.h"
#include "cluster/write_job.h"
#include "cluster/write_output.h"
#include "ops/commit.h"
#include "ops/define/draft.h"
#include "ops/rows/delete_update.h"
#include "protocol/deletion_vector.h"
#include "protocol/properties.h"

namespace fluvial::cluster {
namespace {

// The work of a task of the second job is counted in bytes to read.
constexpr std::int64_t kWorkOfOpening = 1 << 20;
constexpr std::int64_t kLeastTaskWork = 16 << 20;
constexpr std::int64_t kMostTaskWork = 128 << 20;

}  // namespace

RowJob::RowJob(const Table& table, const TransactionOptions& options, std::string operation)
    : transaction_(table.Begin(options)),
      log_(Internals::LogOf(transaction_)),
      scanned_(Internals::StateOf(*options.base)),
      table_(log_.WritableView()->definition),
      clock_(*log_.context().environment),
      change_{.operation = std::move(operation)},
      created_(log_.context().store) {
  // A merge may turn out only to insert.
  if (change_.operation != "MERGE" && !is_repeat()) log_.RequireRemovalAllowed();
}

const std::string& RowJob::Evolve(std::span<const Schema> incoming) {
  DefinitionDraft draft(log_);
  for (const Schema& part : incoming) draft.Evolve(part);
  table_ = draft.Finish(change_);
  return table_->metadata.schema_json;
}

Json RowJob::Plan(const Json& clauses, bool allows_several_matches,
                  const std::string& default_compression) {
  Json wire = {{"table", DefinitionToWire(*table_)},
               {"clauses", clauses},
               {"allowsSeveralMatches", allows_several_matches},
               {"nowMicros", log_.expressions().now_micros.value()}};
  if (!TextProperty(table_->metadata.properties, property::kCompression))
    wire["compression"] = default_compression;
  const RowPlan& plan = plan_.emplace(wire);
  for (const RowClause& clause : plan.clauses) {
    if (clause.writes()) plan.IntakeFor(clause);
  }
  met_.emplace(plan);
  clause_rows_.resize(plan.clauses.size());
  return wire;
}

void RowJob::TakeRows(std::span<const Json> outputs) {
  TaskOutputs stored(log_.context(), table_->schema, outputs);
  created_.Take(std::move(stored.created));
  for (FileAction& file : stored.written.files) {
    const bool is_data = file.kind == FileActionKind::kAdd;
    ++(is_data ? counts_.added_files : counts_.change_files);
    if (is_data) counts_.added_bytes += file.size_bytes;
    change_.files.push_back(std::move(file));
  }
  if (DefinitionPtr numbered = stored.numbers.StoredIn(table_); numbered != table_)
    change_.definition = std::move(numbered);
  for (const Json& output : outputs) {
    met_.value().AddFromWire(output.at("met"));
    for (std::size_t i = 0; i < clause_rows_.size(); ++i)
      clause_rows_[i] += output.at("clauseRows").at(i).get<std::int64_t>();
  }
  clock_.EndScan();
}

std::vector<Json> RowJob::PlanFileTasks(int cores) {
  const bool reads_rows = plan_.value().RecordsChanges() || !table_->WritesDeletionVectors();
  const FileNumbers numbers(scanned_);
  std::vector<std::pair<Json, std::int64_t>> files;
  std::int64_t total_work = 0;
  for (const auto& [number, rows] : met_.value().files()) {
    if (rows.deleted.empty() && rows.updated.empty()) continue;
    const FileAction file = numbers.FileOf(number).action();
    files.emplace_back(Json{{"file", FilesToWire({&file, 1})},
                            {"deleted", RowSetToWire(rows.deleted)},
                            {"updated", RowSetToWire(rows.updated)}},
                       kWorkOfOpening + (reads_rows ? file.size_bytes : 0));
    total_work += files.back().second;
  }
  if (!files.empty()) log_.RequireRemovalAllowed();

  // Several tasks for each core, so that they end at about the same time.
  const std::int64_t most = std::clamp(total_work / (4 * std::int64_t{std::max(cores, 1)}),
                                       kLeastTaskWork, kMostTaskWork);
  std::vector<Json> tasks;
  std::int64_t room = 0;
  for (auto& [file, work] : files) {
    if (work > room) {
      tasks.push_back(Json::array());
      room = most;
    }
    room -= work;
    tasks.back().push_back(std::move(file));
  }
  return tasks;
}

void RowJob::TakeFiles(std::span<const Json> outputs) {
  std::set<std::string> vector_files;
  for (const Json& output : outputs) {
    AddCountsFromWire(output.at("counts"), counts_);
    for (const FileRef& replaced : FilesFromWire(output.at("replaced").get<std::string>())) {
      const FileAction& file = change_.files.emplace_back(replaced.action());
      if (file.kind != FileActionKind::kAdd) continue;
      const auto extent = LocateVector(file.deletion_vector.value(), log_.context().location);
      if (extent && vector_files.insert(extent->location).second) created_.Add(extent->location);
    }
  }
  TaskOutputs stored(log_.context(), table_->schema, outputs);
  created_.Take(std::move(stored.created));
  change_.files.append_range(stored.written.files | std::views::as_rvalue);
}

std::int64_t RowJob::RowsOf(RowClause::Action action, bool is_by_source) const {
  std::int64_t rows = 0;
  for (std::size_t i = 0; const RowClause& clause : plan_.value().clauses) {
    if (clause.action == action && clause.is_by_source == is_by_source) rows += clause_rows_[i];
    ++i;
  }
  return rows;
}

void RowJob::AddMetrics() {
  // By position, since several source rows may delete one row.
  std::int64_t deleted = 0;
  std::int64_t updated = 0;
  for (const auto& [number, rows] : met_.value().files()) {
    deleted += rows.deleted.size();
    updated += rows.updated.size();
  }
  clock_.AddMetrics(change_);
  if (change_.operation != "MERGE") {
    change_.metrics[change_.operation == "DELETE" ? "numDeletedRows" : "numUpdatedRows"] =
        deleted + updated;
    AddRewriteMetrics(counts_, change_);
    return;
  }
  const std::int64_t deleted_by_source = RowsOf(RowClause::Action::kDelete, true);
  const std::int64_t updated_by_source = RowsOf(RowClause::Action::kUpdate, true);
  change_.metrics.insert({{"numTargetRowsUpdated", updated},
                          {"numTargetRowsDeleted", deleted},
                          {"numTargetRowsMatchedUpdated", updated - updated_by_source},
                          {"numTargetRowsMatchedDeleted", deleted - deleted_by_source},
                          {"numTargetRowsNotMatchedBySourceUpdated", updated_by_source},
                          {"numTargetRowsNotMatchedBySourceDeleted", deleted_by_source}});
  AddMergeMetrics(counts_, RowsOf(RowClause::Action::kInsert, false), change_);
}

CommitResult RowJob::Commit(Properties parameters, std::map<std::string, std::int64_t> metrics,
                            std::span<const std::string> reads, const Control& control) {
  if (!is_repeat()) {
    change_.parameters = std::move(parameters);
    change_.metrics = std::move(metrics);
    AddMetrics();
    RecordReads(log_, reads);
    log_.Stage(std::move(change_), std::move(created_));
  }
  return CommitOperations(std::move(log_), control);
}

CommitResult DeleteWholeFiles(const Table& table, const TransactionOptions& options,
                              const std::optional<std::string>& condition, const Control& control) {
  Transaction transaction = Internals::BeginOneCall(table, options);
  if (condition) {
    transaction.Delete({.where = condition, .control = control});
  } else {
    StageTruncate(Internals::LogOf(transaction));
  }
  return std::move(transaction).Commit();
}

}  // namespace fluvial::cluster

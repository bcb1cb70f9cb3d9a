#include "cluster/row_task.h"

#include <arrow/array/util.h>

#include "cluster/write_batch.h"
#include "cluster/write_output.h"
#include "ops/changes/change_rows.h"
#include "protocol/arrow_types.h"

namespace fluvial::cluster {
namespace {

/// Of the memory budget, if change files take the rest.
constexpr double kShareOfNewRows = 0.6;

std::span<const std::int64_t> LongsOfColumn(const arrow::RecordBatch& rows, std::size_t column) {
  const auto& longs = static_cast<const arrow::Int64Array&>(*rows.column(static_cast<int>(column)));
  if (longs.null_count() > 0)
    Fail(ErrorCode::kBug, "a target row came without its position. Please report this.");
  return {longs.raw_values(), static_cast<std::size_t>(longs.length())};
}

std::vector<TouchedFile> TouchedFilesOf(const Json& work, bool records_changes) {
  std::vector<TouchedFile> files;
  for (const Json& entry : work) {
    TouchedFile& touched = files.emplace_back(
        FilesFromWire(entry.at("file").get<std::string>()).at(0),
        RowSetFromWire(entry.at("deleted")), RowSetFromWire(entry.at("updated")));
    // Only a change file tells the two apart, since the first job has stored the updated rows.
    if (!records_changes) touched.deleted.Add(std::exchange(touched.updated, {}));
  }
  return files;
}

}  // namespace

RowTask::RowTask(const TableContext& context, RowPlan plan, int index, int count,
                 const Control& control)
    : plan_(std::move(plan)),
      stored_(WithRowIds(plan_.table)),
      stored_schema_(ToArrowSchema(stored_->schema)),
      change_schema_(ToArrowSchema(WithChangeType(plan_.table)->schema)),
      met_(plan_),
      numbers_(index, count),
      created_(context.store),
      data_(
          WithMemoryShare(plan_.ForWriting(context), plan_.RecordsChanges() ? kShareOfNewRows : 1),
          {.table = stored_, .control = control}, created_) {
  for (const RowClause& clause : plan_.clauses) {
    Input& input = inputs_.emplace_back(plan_.SchemaOf(clause));
    if (clause.writes()) input.intake.emplace(plan_.IntakeFor(clause));
  }
  if (!plan_.RecordsChanges()) return;
  changes_.emplace(WithMemoryShare(plan_.ForWriting(context), 1 - kShareOfNewRows),
                   WriteSpec{.table = WithChangeType(plan_.table),
                             .control = control,
                             .kind = FileActionKind::kChangeData},
                   created_);
}

void RowTask::Add(std::size_t clause, std::span<const std::int64_t> layout) {
  Input& input = inputs_.at(clause);
  const RowClause& chosen = plan_.clauses[clause];
  const BatchPtr rows = CopyHostBatch(input.schema, layout);
  input.rows += rows->num_rows();
  if (chosen.action != RowClause::Action::kInsert) {
    met_.Add(chosen.action, LongsOfColumn(*rows, chosen.given.size()),
             LongsOfColumn(*rows, chosen.given.size() + 1));
  }
  if (input.intake) Write(chosen, *input.intake, rows);
}

void RowTask::Write(const RowClause& clause, const RowIntake& intake, const BatchPtr& rows) {
  const std::vector<int> given(std::from_range,
                               std::views::iota(0, static_cast<int>(clause.given.size())));
  const BatchPtr numbered = intake.Number(Unwrap(rows->SelectColumns(given)), numbers_);
  std::vector<ArrayPtr> columns = intake.Complete(*numbered)->columns();
  const bool inserts = clause.action == RowClause::Action::kInsert;
  if (stored_->has_row_ids) {
    const ArrayPtr unassigned = Unwrap(arrow::MakeArrayOfNull(arrow::int64(), rows->num_rows()));
    columns.push_back(inserts ? unassigned : rows->columns().back());
    columns.push_back(unassigned);
  }
  const BatchPtr stored =
      arrow::RecordBatch::Make(stored_schema_, rows->num_rows(), std::move(columns));
  data_.Add(stored);
  if (!changes_) return;
  changes_->Add(AsChangeRows(*stored, change_schema_,
                             inserts ? change_type::kInsert : change_type::kPostimage));
}

Json RowTask::Finish() {
  WrittenRows written = data_.Finish();
  if (changes_) written.files.append_range(changes_->Finish().files);
  Json output = OutputToWire(written, numbers_);
  output["met"] = met_.ToWire();
  for (const Input& input : inputs_) output["clauseRows"].push_back(input.rows);
  return output;
}

void RowTask::HandOver() {
  created_.Release([](const std::string& /*location*/) { return true; });
}

Json RemoveMetRows(const TableContext& context, const RowPlan& plan, const Json& work,
                   const Control& control, NewFiles& created) {
  std::vector<TouchedFile> files = TouchedFilesOf(work, plan.RecordsChanges());
  std::int64_t updated_elsewhere = 0;
  for (const TouchedFile& file : files) updated_elsewhere += file.updated.size();
  RowChanges changes(plan.ForWriting(context), plan.table, std::move(files), control, created);
  if (plan.RecordsChanges()) changes.RecordEveryChange();
  changes.Apply([](std::size_t, const BatchPtr&) { return std::vector<PlacedRows>(); });
  Change change;
  RowChangeCounts counts = changes.Finish(change);
  counts.copied_rows += updated_elsewhere;

  WrittenRows written;
  std::vector<FileAction> replaced;
  for (FileAction& file : change.files) {
    const bool is_old = file.kind == FileActionKind::kRemove || file.deletion_vector;
    (is_old ? replaced : written.files).push_back(std::move(file));
  }
  Json output = OutputToWire(written, {});
  output["replaced"] = FilesToWire(replaced);
  output["counts"] = CountsToWire(counts);
  return output;
}

}  // namespace fluvial::cluster

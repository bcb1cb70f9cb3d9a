// The last step of a write: what its new files replace.

#include "data/file_rows.h"
#include "log/file_statistics.h"
#include "ops/changes/change_rows.h"
#include "ops/rows/delete_update.h"
#include "ops/write_plan.h"
#include "protocol/properties.h"
#include "protocol/value.h"

namespace fluvial {
namespace {

void CountWrittenRows(const WrittenRows& written, Change& change) {
  change.metrics["numOutputRows"] = written.row_count;
  change.metrics["numFiles"] = std::ssize(written.files);
  std::int64_t& bytes = change.metrics["numOutputBytes"];
  for (const FileAction& file : written.files) bytes += file.size_bytes;
}

void RemoveFiles(const FileSelector& selector, LogTransaction& transaction, Change& change) {
  const std::int64_t now = transaction.context().environment->NowMillis();
  const std::vector<FileRef> files = ReadFiles(selector, transaction, change);
  std::int64_t& bytes = change.metrics["numRemovedBytes"];
  for (const FileRef& file : files)
    bytes += change.files.emplace_back(file.action().AsRemoval(now)).size_bytes;
  change.metrics["numRemovedFiles"] = std::ssize(files);
}

FileSelector PartitionsOf(std::span<const FileAction> new_files, const DefinitionPtr& table) {
  // Other writers spell values in other ways, so each is read and then written in ours.
  using Key = std::vector<std::optional<std::string>>;
  const auto keys = std::make_shared<std::set<Key>>();
  for (const FileAction& file : new_files)
    keys->insert(file.partition_values | std::views::values | std::ranges::to<Key>());
  return [table, keys](const FileBatch& files, FileMask& chosen) {
    std::vector<Key> found(files.size());
    for (const int column : table->partition_columns) {
      const Type& type = table->schema.children[column].type;
      const ArrayPtr values = files.PartitionValues(*table, column, chosen);
      for (std::int64_t row = 0; row < files.size(); ++row) {
        found[row].push_back(values->IsNull(row)
                                 ? std::nullopt
                                 : std::optional(FormatValue(ValueAt(*values, row, type), type)));
      }
    }
    for (std::int64_t row = 0; row < files.size(); ++row)
      chosen[row] &= keys->contains(found[row]) ? 1 : 0;
  };
}

void ReplaceRowsWhere(const expr::BoundExpression& condition, std::span<const FileAction> new_files,
                      const WriteSpec& spec, LogTransaction& transaction, Change& change,
                      NewFiles& created) {
  auto files = FindRowsToDelete(condition, spec.table, transaction, spec.control, change);
  CountDeletedRows(files, change);
  RowChanges changes(transaction.context(), spec.table, std::move(files), spec.control, created);
  changes.Apply();
  RowChangeCounts counts = changes.Finish(change);
  if (counts.change_files > 0) {
    const auto recorded =
        WriteChangeFiles(transaction.context(), spec.table, new_files, spec.control, created);
    counts.change_files += std::ssize(recorded);
    change.files.append_range(recorded);
  }
  AddRewriteMetrics(counts, change);
  for (const auto& [own, total] :
       {std::pair{"numAddedFiles", "numFiles"}, {"numAddedBytes", "numOutputBytes"}})
    change.metrics[total] += change.metrics.extract(own).mapped();
}

void RefuseRearrangementIf(bool is_refused, std::string_view reason) {
  if (!is_refused) return;
  Fail(ErrorCode::kInvalidArgument,
       "dataChange=false says that a write only rearranges rows, but {}. Leave the option out, or "
       "compact with OPTIMIZE.",
       reason);
}

/// The change has read just the files that it removes.
void MarkAsRearrangement(LogTransaction& transaction, Change& change) {
  const TableContext& context = transaction.context();
  RefuseRearrangementIf(change.definition != nullptr, "this one gives out identity numbers");
  std::int64_t old_rows = 0;
  for (const FileRef& removed :
       SelectFiles(*transaction.view(), change.reads.at(0), context.resources.threads)) {
    const FileAction file = removed.action();
    old_rows +=
        RowCountOf(context, file) - (file.deletion_vector ? file.deletion_vector->cardinality : 0);
  }
  const std::int64_t new_rows = change.metrics["numOutputRows"];
  RefuseRearrangementIf(new_rows != old_rows,
                        std::format("this one replaces {} rows with {}", old_rows, new_rows));
  for (FileAction& file : change.files) file.data_change = false;
}

}  // namespace

void PlanAsRearrangement(WritePlan& plan) {
  const TableDefinition& table = *plan.spec.table;
  RefuseRearrangementIf(plan.replaces == WritePlan::Replaces::kNothing, "this one replaces none");
  RefuseRearrangementIf(plan.change.definition || !plan.change.domains.empty(),
                        "this one makes the table or changes its definition");
  RefuseRearrangementIf(table.IsActive("rowTracking", property::kRowTracking),
                        "the table's rows would get new ids");
  RefuseRearrangementIf(plan.replaces == WritePlan::Replaces::kRowsOfRule &&
                            !ReadsOnlyPartitions(table, plan.intake.rules.at(0).condition),
                        "its replaceWhere does not choose whole partitions");
  plan.changes_data = false;
}

void StagePlan(LogTransaction& transaction, WritePlan plan, std::optional<WrittenRows> written,
               const IdentityNumbers& numbers, NewFiles created) {
  Change& change = plan.change;
  const DefinitionPtr& table = plan.spec.table;
  if (DefinitionPtr numbered = numbers.StoredIn(table); numbered != table)
    change.definition = std::move(numbered);
  std::vector<FileAction> files;
  if (written) {
    CountWrittenRows(*written, change);
    files = std::move(written->files);
  }
  switch (plan.replaces) {
    case WritePlan::Replaces::kNothing:
      break;
    case WritePlan::Replaces::kAll:
      RemoveFiles({}, transaction, change);
      break;
    case WritePlan::Replaces::kPartitions:
      RemoveFiles(PartitionsOf(files, table), transaction, change);
      break;
    case WritePlan::Replaces::kRowsOfRule:
      ReplaceRowsWhere(plan.intake.rules.at(0).condition, files, plan.spec, transaction, change,
                       created);
      break;
  }
  change.files.append_range(files);
  if (!plan.changes_data) MarkAsRearrangement(transaction, change);
  transaction.Stage(std::move(change), std::move(created));
}

}  // namespace fluvial

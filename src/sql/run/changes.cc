#include <arrow/record_batch.h>

#include "api/internals.h"
#include "base/text.h"
#include "log/transaction.h"
#include "ops/rows/delete_update.h"
#include "sql/run/run.h"

namespace fluvial::sql {
namespace {

class RenamedColumns final : public BatchSource {
 public:
  RenamedColumns(std::unique_ptr<BatchSource> rows, const std::vector<std::string>& names)
      : rows_(std::move(rows)) {
    if (std::ssize(names) != rows_->schema()->num_fields()) {
      Fail(ErrorCode::kInvalidArgument,
           "the source's alias names {} columns, and it has {}. Name each once.", names.size(),
           rows_->schema()->num_fields());
    }
    schema_ = Unwrap(rows_->schema()->WithNames(names));
  }

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    const BatchPtr batch = rows_->Next();
    return batch ? arrow::RecordBatch::Make(schema_, batch->num_rows(), batch->columns()) : nullptr;
  }

 private:
  std::unique_ptr<BatchSource> rows_;
  ArrowSchemaPtr schema_;
};

void QualifyParent(KeyDefinition& key, Execution& execution) {
  if (key.kind == KeyKind::kForeign) key.parent = execution.lake().Qualified(key.parent).ToString();
}

/// Whether IF NOT EXISTS leaves nothing to do. Throws if the name must be free, and is not.
bool IsNameTaken(const CreateTable& create, LakeView& lake) {
  const auto& entry = lake.Find(create.table.text);
  // A creation that was cut off may have left only the name.
  if (!entry || create.options.if_exists == IfExists::kReplace ||
      (entry->table && entry->table->version == kNoVersion))
    return false;
  if (create.options.if_exists == IfExists::kIgnore) return true;
  Fail(ErrorCode::kTableExists, "there is already a {} {}. Choose another name{}.",
       entry->view ? "view" : "table", Quoted(entry->name.ToString()),
       entry->view ? "" : ", or use CREATE OR REPLACE TABLE");
}

SqlResult RunClone(const CreateTable& create, const Relation& source, Execution& execution) {
  execution.RequireNoTransaction();
  const CloneOptions options{.if_exists = create.options.if_exists,
                             .properties = create.options.properties};
  return WithMetrics(
      execution.TargetOf(create.table, create.location)
          .CloneFrom(execution.SnapshotOf(source.table, source.as_of),
                     execution.WithControl(options), execution.transaction_options()),
      {{"source_table_size", {"sourceTableSize"}},
       {"source_num_of_files", {"sourceNumOfFiles"}},
       {"num_removed_files", {"numRemovedFiles"}},
       {"num_copied_files", {"numCopiedFiles"}},
       {"removed_files_size", {"removedFilesSize"}},
       {"copied_files_size", {"copiedFilesSize"}}});
}

}  // namespace

SqlResult Run(const CreateTable& create, Execution& execution) {
  const bool is_named = execution.IsOfCatalog(create.table);
  if (create.must_exist && !(is_named ? execution.lake().Has(create.table.text)
                                      : execution.TableOf(create.table).Exists())) {
    Fail(ErrorCode::kTableNotFound, "there is no table {} to replace. Use CREATE OR REPLACE TABLE.",
         is_named ? Quoted(create.table.text) : "at " + execution.TableOf(create.table).location());
  }
  if (is_named && IsNameTaken(create, execution.lake())) return {};
  if (create.clone_of) return RunClone(create, *create.clone_of, execution);
  CreateOptions options = execution.WithControl(create.options);
  for (KeyDefinition& key : options.keys) QualifyParent(key, execution);
  Transaction& transaction = execution.BeginCreating(create.table, create.location);
  if (create.query) {
    transaction.Create(Internals::MakeStream(execution.Read(*create.query)), options);
  } else {
    transaction.Create(options);
  }
  if (create.must_exist)
    Internals::LogOf(transaction)
        .RenameLastOperation(create.query ? "REPLACE TABLE AS SELECT" : "REPLACE TABLE");
  try {
    return {.commit = execution.Commit()};
  } catch (const Error& error) {
    // The table came into being meanwhile, which is just what IF NOT EXISTS is for.
    if (error.code() != ErrorCode::kProtocolChanged || options.if_exists != IfExists::kIgnore)
      throw;
    return {.commit = CommitResult{
                .version = execution.TargetOf(create.table, create.location).Latest().version()}};
  }
}

SqlResult Run(const Alter& alter, Execution& execution) {
  Transaction& transaction = execution.Begin(alter.table);
  for (Alteration alteration : alter.options) {
    if (auto* add = std::get_if<alter::AddKey>(&alteration)) QualifyParent(add->key, execution);
    transaction.Alter(alteration, execution.control());
  }
  return {.commit = execution.Commit()};
}

SqlResult Run(const Truncate& truncate, Execution& execution) {
  StageTruncate(Internals::LogOf(execution.Begin(truncate.table)));
  return {.commit = execution.Commit()};
}

SqlResult Run(const Delete& statement, Execution& execution) {
  execution.Begin(statement.table).Delete(execution.WithControl(statement.options));
  return WithMetrics(execution.Commit(), {{"num_affected_rows", {"numDeletedRows"}}});
}

SqlResult Run(const Update& update, Execution& execution) {
  execution.Begin(update.table).Update(execution.WithControl(update.options));
  return WithMetrics(execution.Commit(), {{"num_affected_rows", {"numUpdatedRows"}}});
}

SqlResult Run(const Merge& merge, Execution& execution) {
  Transaction& transaction = execution.Begin(merge.table);
  std::unique_ptr<BatchSource> source = execution.Read(merge.source);
  if (!merge.source_columns.empty())
    source = std::make_unique<RenamedColumns>(std::move(source), merge.source_columns);
  transaction.Merge(Internals::MakeStream(std::move(source)), execution.WithControl(merge.options));
  constexpr const char* kUpdated = "numTargetRowsUpdated";
  constexpr const char* kDeleted = "numTargetRowsDeleted";
  constexpr const char* kInserted = "numTargetRowsInserted";
  return WithMetrics(execution.Commit(), {{"num_affected_rows", {kUpdated, kDeleted, kInserted}},
                                          {"num_updated_rows", {kUpdated}},
                                          {"num_deleted_rows", {kDeleted}},
                                          {"num_inserted_rows", {kInserted}}});
}

}  // namespace fluvial::sql

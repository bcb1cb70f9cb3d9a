#include "cluster/write_job.h"

#include "api/base_snapshot.h"
#include "cluster/write_output.h"
#include "data/scan.h"
#include "ops/commit.h"
#include "ops/define/draft.h"
#include "ops/write.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"

namespace fluvial::cluster {
namespace {

constexpr std::string_view kEpochOperation = "STREAMING UPDATE";

/// As in Delta Spark, a table without partitions is overwritten whole, even by no rows.
void SettleDynamicOverwrite(const DefinitionPtr& current, WriteOptions& options) {
  if (options.mode != WriteMode::kOverwritePartitions) return;
  const bool replaces_schema = options.schema_mode == SchemaMode::kOverwrite;
  const bool is_partitioned = current && !replaces_schema
                                  ? !current->partition_columns.empty()
                                  : options.partition_by && !options.partition_by->empty();
  if (!is_partitioned) {
    options.mode = WriteMode::kOverwrite;
  } else if (replaces_schema) {
    Fail(ErrorCode::kInvalidArgument,
         "overwriteSchema would leave the partitions that a dynamic overwrite keeps with the old "
         "schema. Set partitionOverwriteMode to static, or use mergeSchema.");
  }
}

}  // namespace

WriteJob::WriteJob(const Table& table, const TransactionOptions& options, WriteRequest request,
                   Control control)
    : table_(table), control_(std::move(control)), base_(BaseOf(Internals::LogOf(table), options)) {
  Transaction begun = Internals::BeginOneCall(table, options);
  LogTransaction& transaction = transaction_.emplace(std::move(Internals::LogOf(begun)));
  Plan(request);
  if (!plan_ || !request.rows_schema_json) return;
  const DefinitionPtr& planned = plan_->spec.table;
  if (!request.compression && !TextProperty(planned->metadata.properties, property::kCompression))
    request.compression = request.default_compression;
  tasks_ = {.table = planned,
            .rows_schema_json = *request.rows_schema_json,
            .computed_columns = request.computed_columns,
            .now_micros = transaction.expressions().now_micros.value(),
            .replace_where = request.write.replace_where,
            .compression = request.compression,
            .max_file_rows = request.max_file_rows};
  const WriteTask trial(transaction.context(), *tasks_, 0, 1, {});
}

void WriteJob::Plan(WriteRequest& request) {
  LogTransaction& transaction = transaction_.value();
  const std::optional<Schema> rows = request.rows_schema_json.transform(ParseSchema);
  if (request.create) {
    if (!request.changes_data)
      Fail(ErrorCode::kInvalidArgument,
           "dataChange=false cannot create or replace a table. Leave the option out.");
    request.create->control = control_;
    if (request.must_exist) transaction.WritableView();
    if (MayCreate(transaction, request.create->if_exists))
      plan_ = PlanCreate(transaction, rows ? &*rows : nullptr, *request.create);
    if (plan_ && request.must_exist)
      plan_->change.operation = rows ? "REPLACE TABLE AS SELECT" : "REPLACE TABLE";
    return;
  }
  WriteOptions& options = request.write;
  options.control = control_;
  options.keep_field_metadata = true;
  if (!transaction.definition()) options.properties = request.new_table_properties;
  SettleDynamicOverwrite(transaction.definition(), options);
  if (!MayWrite(transaction, options)) return;
  plan_ = PlanWrite(transaction, rows.value(), options, request.cluster_by);
  if (!request.changes_data) PlanAsRearrangement(*plan_);
  if (request.given_predicate) plan_->change.parameters["predicate"] = *request.given_predicate;
  if (request.epoch) {
    plan_->change.operation = kEpochOperation;
    plan_->change.parameters = *request.epoch;
    plan_->change.metrics["numRemovedFiles"] = 0;
  }
}

CommitResult WriteJob::Commit(std::span<const Json> outputs, std::span<const std::string> reads) {
  LogTransaction transaction = std::exchange(transaction_, std::nullopt).value();
  return OnBase(Internals::LogOf(table_), base_, [&] {
    if (plan_) {
      TaskOutputs stored(transaction.context(), plan_->spec.table->schema, outputs);
      if (plan_->change.operation == kEpochOperation)
        plan_->change.metrics["numAddedFiles"] = std::ssize(stored.written.files);
      RecordReads(transaction, reads);
      StagePlan(transaction, std::move(*plan_),
                tasks_ ? std::optional(std::move(stored.written)) : std::nullopt, stored.numbers,
                std::move(stored.created));
    }
    return CommitOperations(std::move(transaction), control_);
  });
}

Schema MergedSchema(const Table& table, const TransactionOptions& options, const Schema& rows) {
  Transaction transaction = Internals::BeginOneCall(table, options);
  DefinitionDraft draft(Internals::LogOf(transaction));
  draft.Evolve(rows);
  return std::move(draft.schema);
}

void RecordReads(LogTransaction& transaction, std::span<const std::string> conditions) {
  const DefinitionPtr& table = transaction.definition();
  for (const std::string& condition : conditions) {
    transaction.RecordRead(
        table ? SelectorOf(BindScan(table, {.filter = condition}, transaction.expressions()))
              : FileSelector());
  }
}

}  // namespace fluvial::cluster

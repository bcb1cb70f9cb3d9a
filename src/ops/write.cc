#include "ops/write.h"

#include "base/error.h"
#include "base/text.h"
#include "data/data_files.h"
#include "ops/define/draft.h"
#include "ops/define/new_columns.h"
#include "ops/define/new_keys.h"
#include "ops/given_rules.h"
#include "ops/write_plan.h"
#include "protocol/arrow_types.h"
#include "protocol/features.h"
#include "protocol/field_metadata.h"
#include "protocol/json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

bool Overwrites(WriteMode mode) {
  return mode == WriteMode::kOverwrite || mode == WriteMode::kOverwritePartitions;
}

void ValidateOptions(const WriteOptions& options) {
  if (options.replace_where && options.mode != WriteMode::kOverwrite) {
    Fail(ErrorCode::kInvalidArgument,
         "a replace-where predicate needs the mode overwrite, without dynamic partitions.");
  }
  if (options.schema_mode == SchemaMode::kOverwrite &&
      (options.mode != WriteMode::kOverwrite || options.replace_where)) {
    Fail(ErrorCode::kInvalidArgument,
         "the schema can be overwritten only together with all rows. Use the mode overwrite alone, "
         "or add columns with --merge-schema.");
  }
}

Properties HistoryParameters(const WriteOptions& options, const TableDefinition& table) {
  constexpr std::array kSparkModes = {"Append", "Overwrite", "Overwrite", "ErrorIfExists",
                                      "Ignore"};
  Properties parameters = {{"mode", kSparkModes.at(std::to_underlying(options.mode))},
                           {"partitionBy", ToText(table.metadata.partition_columns)}};
  if (options.replace_where) parameters["predicate"] = *options.replace_where;
  if (options.mode == WriteMode::kOverwritePartitions)
    parameters["isDynamicPartitionOverwrite"] = "true";
  if (options.schema_mode == SchemaMode::kMerge) parameters["canMergeSchema"] = "true";
  if (options.schema_mode == SchemaMode::kOverwrite) parameters["canOverwriteSchema"] = "true";
  if (!options.properties.empty()) parameters["properties"] = ToText(options.properties);
  return parameters;
}

/// Says why a vacuum of a new table here would lose someone's rows, if it would.
std::optional<std::string> StrayFileWarning(const LogTransaction& transaction) {
  if (transaction.definition()) return std::nullopt;
  const TableContext& context = transaction.context();
  constexpr std::int64_t kAttemptMillis = 24 * 3'600'000;
  for (const FileInfo& file : context.store->ListTree(context.location, IsHiddenName)) {
    // That of another attempt to make this table, which is running or was cut off.
    const bool is_of_attempt =
        IsOwnDataFileName(file.name) &&
        file.modified_millis > context.environment->NowMillis() - kAttemptMillis;
    if (!file.name.ends_with(".parquet") || file.is_link || is_of_attempt) continue;
    return std::format(
        "{} holds Parquet files, such as {}, that are no part of the new table, so that a vacuum "
        "would delete them",
        context.location, Quoted(file.name));
  }
  return std::nullopt;
}

std::string ListedColumns(const std::vector<std::string>& columns) {
  return columns.empty()
             ? "nothing"
             : Join(columns | std::views::transform(Quoted) | std::ranges::to<std::vector>());
}

void RequireAllColumns(const Schema& table, const Schema& incoming) {
  std::vector<std::string> missing;
  for (const Field& column : table.children) {
    if (!incoming.Find(column.name) && !IsSuppliedByTable(column)) missing.push_back(column.name);
  }
  if (missing.empty()) return;
  Fail(ErrorCode::kSchemaMismatch,
       "the rows lack the table's column{} {}. Add what is missing, or merge the schema to get "
       "nulls there.",
       missing.size() > 1 ? "s" : "", ListedColumns(missing));
}

std::vector<ColumnNames> ParseClustering(std::span<const std::string> columns,
                                         const Schema& schema) {
  std::vector<ColumnNames> parsed;
  for (const std::string& column : columns) parsed.push_back(ParseColumnNames(column, schema));
  return parsed;
}

void RequireSameClustering(std::span<const std::string> columns, const DefinitionDraft& draft) {
  const auto current = draft.clustering.value_or(std::vector<ColumnNames>());
  const auto is_same = [](const ColumnNames& one, const ColumnNames& other) {
    return IsWithin(one, other) && IsWithin(other, one);
  };
  if (std::ranges::equal(ParseClustering(columns, draft.schema), current, is_same)) return;
  Fail(ErrorCode::kSchemaMismatch,
       "the table is clustered by {}, not by {}. Leave the clustering out, or replace the table's "
       "with --overwrite-schema.",
       ListedColumns(current | std::views::transform(NamesToSql) | std::ranges::to<std::vector>()),
       ListedColumns({columns.begin(), columns.end()}));
}

DefinitionPtr DefinitionForWrite(LogTransaction& transaction, const Schema& incoming,
                                 const WriteOptions& options,
                                 std::span<const std::string> cluster_by, Change& change) {
  DefinitionDraft draft(transaction);
  std::vector<std::string>& partitions = draft.metadata.partition_columns;
  if (!transaction.view()->definition || options.schema_mode == SchemaMode::kOverwrite) {
    draft.schema = WithCheckedRules(WithoutImpliedNotNull(incoming), transaction.expressions());
    KeepPrimaryKeyNotNull(draft);
    partitions = options.partition_by.value_or(std::vector<std::string>());
    if (!cluster_by.empty()) draft.clustering = ParseClustering(cluster_by, draft.schema);
  } else if (options.partition_by &&
             !std::ranges::equal(*options.partition_by, partitions, EqualsIgnoringCase)) {
    Fail(ErrorCode::kSchemaMismatch,
         "the table is partitioned by {}, not by {}. Leave the partitioning out, or replace the "
         "table's with --overwrite-schema.",
         ListedColumns(partitions), ListedColumns(*options.partition_by));
  } else if (options.schema_mode == SchemaMode::kMerge) {
    draft.Evolve(incoming);
    if (options.keep_field_metadata)
      RefuseRulesOfAddedFields(transaction.view()->definition->schema, draft.schema);
  } else if (options.require_all_columns) {
    RequireAllColumns(draft.schema, incoming);
  }
  if (!cluster_by.empty()) RequireSameClustering(cluster_by, draft);
  if (options.name) draft.metadata.name = options.name;
  if (options.comment) draft.metadata.description = options.comment;
  draft.SetProperties(options.properties);
  return draft.Finish(change);
}

void WriteAndStage(LogTransaction& transaction, WritePlan plan, BatchSource* rows) {
  NewFiles created(transaction.context().store);
  IdentityNumbers numbers;
  std::optional<WrittenRows> written;
  if (rows != nullptr) {
    const RowIntake intake(plan.intake, *rows->schema());
    DataWriter writer(transaction.context(), plan.spec, created, &intake);
    while (const BatchPtr batch = rows->Next()) writer.Add(intake.Number(batch, numbers));
    written = writer.Finish();
  }
  StagePlan(transaction, std::move(plan), std::move(written), numbers, std::move(created));
}

DefinitionPtr DefinitionForCreate(LogTransaction& transaction, const Schema* rows,
                                  const CreateOptions& options, Change& change) {
  DefinitionDraft draft(transaction);
  draft.StartAnew();
  if (options.schema_json) {
    if (!options.columns.empty())
      Fail(ErrorCode::kInvalidArgument, "there are both columns and a schema's JSON. Give one.");
    draft.schema =
        WithCheckedRules(ParseGivenSchema(*options.schema_json), transaction.expressions());
  } else if (rows != nullptr && options.columns.empty()) {
    draft.schema = WithoutImpliedNotNull(*rows);
  } else {
    draft.schema = DefineColumns(options.columns, transaction.expressions());
  }
  if (draft.schema.children.empty())
    Fail(ErrorCode::kInvalidSchema,
         "a table needs at least one column. Give columns, or rows that have some.");
  draft.metadata.name = options.name;
  draft.metadata.description = options.comment;
  draft.metadata.partition_columns = options.partition_by;
  draft.SetProperties(options.properties);
  for (const auto& [name, condition] : options.constraints)
    DefineConstraint(name, condition, draft.schema, transaction.expressions(),
                     draft.metadata.properties);
  DefineKeys(options.keys, transaction, draft);
  if (!options.cluster_by.empty())
    draft.clustering = ParseClustering(options.cluster_by, draft.schema);
  return draft.Finish(change);
}

}  // namespace

bool MayCreate(LogTransaction& transaction, IfExists if_exists) {
  const bool exists = transaction.view()->definition != nullptr;
  if (transaction.is_repeat() || (exists && if_exists == IfExists::kIgnore)) return false;
  if (!exists) return true;
  if (if_exists == IfExists::kFail) {
    Fail(ErrorCode::kTableExists,
         "there is already a table at {}. Append to it, overwrite it or replace it instead.",
         transaction.context().location);
  }
  // Staging would refuse these too, but only after all the rows had been written.
  transaction.WritableView();
  transaction.RequireRemovalAllowed();
  return true;
}

void RequireNoStrayFiles(LogTransaction& transaction) {
  if (const auto warning = StrayFileWarning(transaction))
    Fail(ErrorCode::kInvalidArgument,
         "{}. Choose an empty folder, or make a table of these files with fluvial convert.",
         *warning);
}

bool MayWrite(LogTransaction& transaction, const WriteOptions& options) {
  ValidateOptions(options);
  if (options.mode != WriteMode::kAppend) {
    return MayCreate(transaction, Overwrites(options.mode)             ? IfExists::kReplace
                                  : options.mode == WriteMode::kIgnore ? IfExists::kIgnore
                                                                       : IfExists::kFail);
  }
  if (transaction.is_repeat()) return false;
  if (transaction.view()->definition) transaction.WritableView();
  return true;
}

RowRule ReplaceWhereRule(const std::string& predicate, const Schema& schema,
                         const expr::Context& expressions) {
  return {expr::BoundExpression::BindCondition(
              expr::Expression::Parse(predicate, expr::Dialect::kUser), schema, expressions),
          "the replace-where predicate " + Quoted(predicate)};
}

WritePlan PlanWrite(LogTransaction& transaction, const Schema& rows, const WriteOptions& options,
                    std::span<const std::string> cluster_by) {
  Change change{.operation = "WRITE", .yields_creation = options.mode == WriteMode::kAppend};
  if (const auto warning = StrayFileWarning(transaction))
    change.notices.push_back(*warning + ". Move them out.");
  const DefinitionPtr table = DefinitionForWrite(transaction, rows, options, cluster_by, change);
  change.parameters = HistoryParameters(options, *table);
  if (!cluster_by.empty()) change.parameters["clusterBy"] = ToText(cluster_by);
  change.replaces_schema =
      transaction.definition() && options.schema_mode == SchemaMode::kOverwrite;
  WritePlan plan{.change = std::move(change),
                 .spec = {table, options.target_file_bytes, options.control},
                 .intake = {.table = table,
                            .expressions = transaction.expressions(),
                            .converts_values = options.convert_values}};
  if (options.replace_where) {
    plan.intake.rules.push_back(
        ReplaceWhereRule(*options.replace_where, table->schema, transaction.expressions()));
    plan.replaces = WritePlan::Replaces::kRowsOfRule;
  } else if (Overwrites(options.mode)) {
    plan.replaces = options.mode == WriteMode::kOverwrite ? WritePlan::Replaces::kAll
                                                          : WritePlan::Replaces::kPartitions;
  }
  return plan;
}

WritePlan PlanCreate(LogTransaction& transaction, const Schema* rows,
                     const CreateOptions& options) {
  RequireNoStrayFiles(transaction);
  Change change{
      .operation = std::format("CREATE {}TABLE{}",
                               options.if_exists == IfExists::kReplace ? "OR REPLACE " : "",
                               rows != nullptr ? " AS SELECT" : ""),
      .is_recorded_if_empty = true};
  const DefinitionPtr table = DefinitionForCreate(transaction, rows, options, change);
  change.parameters = {{"isManaged", table->IsManaged() ? "true" : "false"},
                       {"partitionBy", ToText(table->metadata.partition_columns)},
                       {"clusterBy", ToText(options.cluster_by)},
                       {"properties", ToText(table->metadata.properties)}};
  if (options.comment) change.parameters["description"] = *options.comment;
  change.replaces_schema = transaction.definition() != nullptr;
  return {.change = std::move(change),
          .spec = {.table = table, .control = options.control},
          .intake = {table, transaction.expressions()},
          .replaces =
              transaction.definition() ? WritePlan::Replaces::kAll : WritePlan::Replaces::kNothing};
}

void StageWrite(LogTransaction& transaction, BatchSource& rows, const WriteOptions& options) {
  if (!MayWrite(transaction, options)) return;
  const Schema incoming = options.keep_field_metadata ? FromArrowSchemaWithMetadata(*rows.schema())
                                                      : FromArrowSchema(*rows.schema());
  WriteAndStage(transaction, PlanWrite(transaction, incoming, options), &rows);
}

void StageCreate(LogTransaction& transaction, BatchSource* rows, const CreateOptions& options) {
  if (!MayCreate(transaction, options.if_exists)) return;
  const Schema incoming = rows != nullptr ? FromArrowSchema(*rows->schema()) : Schema();
  WriteAndStage(transaction,
                PlanCreate(transaction, rows != nullptr ? &incoming : nullptr, options), rows);
}

}  // namespace fluvial

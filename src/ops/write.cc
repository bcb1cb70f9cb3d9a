#include "ops/write.h"

#include "base/error.h"
#include "base/text.h"
#include "data/data_files.h"
#include "data/row_intake.h"
#include "data/table_writer.h"
#include "ops/changes/change_rows.h"
#include "ops/define/draft.h"
#include "ops/define/new_columns.h"
#include "ops/given_rules.h"
#include "ops/rows/delete_update.h"
#include "protocol/arrow_types.h"
#include "protocol/features.h"
#include "protocol/field_metadata.h"
#include "protocol/json.h"
#include "protocol/schema_rules.h"
#include "protocol/value.h"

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

DefinitionPtr DefinitionForWrite(LogTransaction& transaction, const arrow::Schema& rows,
                                 const WriteOptions& options, Change& change) {
  const Schema incoming =
      options.keep_field_metadata ? FromArrowSchemaWithMetadata(rows) : FromArrowSchema(rows);
  DefinitionDraft draft(transaction);
  std::vector<std::string>& partitions = draft.metadata.partition_columns;
  if (!transaction.view()->definition || options.schema_mode == SchemaMode::kOverwrite) {
    draft.schema = WithCheckedRules(WithoutImpliedNotNull(incoming), transaction.expressions());
    partitions = options.partition_by.value_or(std::vector<std::string>());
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
  if (options.name) draft.metadata.name = options.name;
  if (options.comment) draft.metadata.description = options.comment;
  draft.SetProperties(options.properties);
  return draft.Finish(change);
}

/// Stores the rows, and enters the metrics and the identity numbers that they took in `change`.
std::vector<FileAction> WriteNewRows(LogTransaction& transaction, const WriteSpec& spec,
                                     RowIntake::Spec rules, BatchSource& rows, Change& change,
                                     NewFiles& created) {
  const RowIntake intake(std::move(rules), *rows.schema());
  IdentityNumbers numbers;
  DataWriter writer(transaction.context(), spec, created, &intake);
  while (const BatchPtr batch = rows.Next()) writer.Add(intake.Number(batch, numbers));
  WrittenRows written = writer.Finish();
  if (DefinitionPtr numbered = numbers.StoredIn(spec.table); numbered != spec.table)
    change.definition = std::move(numbered);
  change.metrics["numOutputRows"] = written.row_count;
  change.metrics["numFiles"] = std::ssize(written.files);
  std::int64_t& bytes = change.metrics["numOutputBytes"];
  for (const FileAction& file : written.files) bytes += file.size_bytes;
  return std::move(written.files);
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

DefinitionPtr DefinitionForCreate(LogTransaction& transaction, const BatchSource* rows,
                                  const CreateOptions& options, Change& change) {
  DefinitionDraft draft(transaction);
  draft.StartAnew();
  if (options.schema_json) {
    if (!options.columns.empty())
      Fail(ErrorCode::kInvalidArgument, "there are both columns and a schema's JSON. Give one.");
    draft.schema =
        WithCheckedRules(ParseGivenSchema(*options.schema_json), transaction.expressions());
  } else if (rows != nullptr && options.columns.empty()) {
    draft.schema = WithoutImpliedNotNull(FromArrowSchema(*rows->schema()));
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
  if (!options.cluster_by.empty()) {
    auto& columns = draft.clustering.emplace();
    for (const std::string& column : options.cluster_by)
      columns.push_back(ParseColumnNames(column, draft.schema));
  }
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

void StageWrite(LogTransaction& transaction, BatchSource& rows, const WriteOptions& options) {
  ValidateOptions(options);
  if (options.mode == WriteMode::kAppend) {
    if (transaction.is_repeat()) return;
    if (transaction.view()->definition) transaction.WritableView();
  } else if (!MayCreate(transaction, Overwrites(options.mode)             ? IfExists::kReplace
                                     : options.mode == WriteMode::kIgnore ? IfExists::kIgnore
                                                                          : IfExists::kFail)) {
    return;
  }

  Change change{.operation = "WRITE", .yields_creation = options.mode == WriteMode::kAppend};
  if (const auto warning = StrayFileWarning(transaction))
    change.notices.push_back(*warning + ". Move them out.");
  const WriteSpec spec{DefinitionForWrite(transaction, *rows.schema(), options, change),
                       options.target_file_bytes, options.control};
  change.parameters = HistoryParameters(options, *spec.table);
  change.replaces_schema =
      transaction.definition() && options.schema_mode == SchemaMode::kOverwrite;
  std::vector<RowRule> rules;
  if (options.replace_where) {
    const auto predicate = expr::Expression::Parse(*options.replace_where, expr::Dialect::kUser);
    rules.push_back({expr::BoundExpression::BindCondition(predicate, spec.table->schema,
                                                          transaction.expressions()),
                     "the replace-where predicate " + Quoted(*options.replace_where)});
  }

  NewFiles created(transaction.context().store);
  const std::vector<FileAction> written = WriteNewRows(transaction, spec,
                                                       {.table = spec.table,
                                                        .expressions = transaction.expressions(),
                                                        .rules = rules,
                                                        .converts_values = options.convert_values},
                                                       rows, change, created);
  if (options.replace_where) {
    ReplaceRowsWhere(rules[0].condition, written, spec, transaction, change, created);
  } else if (Overwrites(options.mode)) {
    RemoveFiles(
        options.mode == WriteMode::kOverwrite ? FileSelector() : PartitionsOf(written, spec.table),
        transaction, change);
  }
  change.files.append_range(written);
  transaction.Stage(std::move(change), std::move(created));
}

void StageCreate(LogTransaction& transaction, BatchSource* rows, const CreateOptions& options) {
  if (!MayCreate(transaction, options.if_exists)) return;
  RequireNoStrayFiles(transaction);
  Change change{
      .operation = std::format("CREATE {}TABLE{}",
                               options.if_exists == IfExists::kReplace ? "OR REPLACE " : "",
                               rows != nullptr ? " AS SELECT" : ""),
      .is_recorded_if_empty = true};
  const DefinitionPtr table = DefinitionForCreate(transaction, rows, options, change);
  change.parameters = {{"isManaged", "false"},
                       {"partitionBy", ToText(table->metadata.partition_columns)},
                       {"clusterBy", ToText(options.cluster_by)},
                       {"properties", ToText(table->metadata.properties)}};
  if (options.comment) change.parameters["description"] = *options.comment;
  NewFiles created(transaction.context().store);
  change.replaces_schema = transaction.definition() != nullptr;
  if (change.replaces_schema) RemoveFiles({}, transaction, change);
  if (rows != nullptr)
    change.files.append_range(
        WriteNewRows(transaction, {.table = table, .control = options.control},
                     {table, transaction.expressions()}, *rows, change, created));
  transaction.Stage(std::move(change), std::move(created));
}

}  // namespace fluvial

#include "ops/write.h"

#include <algorithm>

#include "base/text.h"
#include "ops/replaced_rows.h"
#include "ops/write_definition.h"
#include "protocol/arrow_types.h"
#include "protocol/features.h"
#include "protocol/properties.h"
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

std::vector<std::string> NoticesOn(const DefinitionPtr& before, const TableDefinition& after) {
  std::vector<std::string> notices;
  if (after.mapping == ColumnMapping::kNone) {
    std::vector<std::string> names = NamesNeedingColumnMapping(after.schema);
    const auto known =
        before ? NamesNeedingColumnMapping(before->schema) : std::vector<std::string>();
    std::erase_if(names,
                  [&](const std::string& name) { return std::ranges::contains(known, name); });
    if (!names.empty()) {
      notices.push_back(std::format(
          "the column name {}{} is kept as typed. Spark can alter a table with such names only if "
          "it has the property {}=name, which some other readers do not support.",
          Quoted(names[0]), names.size() > 1 ? std::format(" (and {} more)", names.size() - 1) : "",
          property::kColumnMappingMode));
    }
  }
  if (before && before->protocol != after.protocol) {
    notices.push_back(
        std::format("the table's protocol is now reader version {} and writer version {} "
                    "(features: {}), which older engines may refuse.",
                    after.protocol.reader_version, after.protocol.writer_version,
                    Join(FeaturesOf(after.protocol))));
  }
  return notices;
}

}  // namespace

void StageWrite(LogTransaction& transaction, BatchSource& rows, const WriteOptions& options) {
  ValidateOptions(options);
  const TableContext& context = transaction.context();
  const DefinitionPtr current = transaction.view()->definition;
  if (transaction.is_repeat() || (current && options.mode == WriteMode::kIgnore)) return;
  if (current && options.mode == WriteMode::kErrorIfExists) {
    Fail(ErrorCode::kTableExists,
         "there is already a table at {}. Append to it or overwrite it instead.", context.location);
  }
  // Staging would refuse these too, but only after all the rows had been written.
  if (current) RequireWritable(current->protocol, current->schema, current->metadata.properties);
  if (Overwrites(options.mode)) transaction.RequireRemovalAllowed();

  const DefinitionPtr table =
      DefinitionForWrite(current, FromArrowSchema(*rows.schema()), options, *context.environment);
  const WriteSpec spec{table, {}, options.target_file_bytes, options.control};
  WriteSpec new_rows_spec = spec;
  if (options.replace_where) {
    const auto predicate = expr::Expression::Parse(*options.replace_where, expr::Dialect::kUser);
    new_rows_spec.rules.push_back(
        {expr::BoundExpression::BindCondition(predicate, table->schema),
         "the replace-where predicate " + Quoted(*options.replace_where)});
  }
  NewFiles created(context.store);
  const WrittenRows written = WriteRows(context, new_rows_spec, rows, created);

  Change change{
      .operation = "WRITE",
      .parameters = HistoryParameters(options, *table),
      .metrics = {{"numOutputRows", written.row_count}, {"numFiles", 0}, {"numOutputBytes", 0}},
      .definition = table == current ? nullptr : table,
      .yields_creation = options.mode == WriteMode::kAppend,
      .notices = NoticesOn(current, *table)};
  if (options.replace_where) {
    RemoveRowsWhere(new_rows_spec.rules[0].condition, spec, transaction, change, created);
  } else if (options.mode == WriteMode::kOverwritePartitions) {
    RemovePartitionsOf(written.files, table, transaction, change);
  } else if (options.mode == WriteMode::kOverwrite) {
    RemoveAllRows(transaction, change);
  }
  change.files.append_range(written.files);
  for (const FileAction& file : change.files) {
    if (file.kind != FileActionKind::kAdd) continue;
    ++change.metrics["numFiles"];
    change.metrics["numOutputBytes"] += file.size_bytes;
  }
  transaction.Stage(std::move(change), std::move(created));
}

}  // namespace fluvial

#include "ops/write_definition.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

std::string Listed(const std::vector<std::string>& columns) {
  std::vector<std::string> quoted;
  quoted.reserve(columns.size());
  for (const std::string& column : columns) quoted.push_back(Quoted(column));
  return columns.empty() ? "nothing" : Join(quoted);
}

void RequireSamePartitioning(const Metadata& table, const std::vector<std::string>& asked) {
  if (std::ranges::equal(asked, table.partition_columns, EqualsIgnoringCase)) return;
  Fail(ErrorCode::kSchemaMismatch,
       "the table is partitioned by {}, not by {}. Leave the partitioning out, or replace the "
       "table's with --overwrite-schema.",
       Listed(table.partition_columns), Listed(asked));
}

void SetProperties(Properties& properties, const Properties& requested) {
  for (const auto& [key, value] : ValidateProperties(requested)) {
    // Another engine may have spelled one of Delta's keys in another letter case.
    if (key.starts_with("delta."))
      std::erase_if(properties,
                    [&](const auto& old) { return EqualsIgnoringCase(old.first, key); });
    properties[key] = value;
  }
}

void MapColumns(Schema& schema, Properties& properties, const DefinitionPtr& current,
                Environment& environment) {
  const std::string mode =
      FoldCase(TextProperty(properties, property::kColumnMappingMode).value_or("none"));
  const ColumnMapping before = current ? current->mapping : ColumnMapping::kNone;
  const ColumnMapping after = mode == "name" ? ColumnMapping::kName
                              : mode == "id" ? ColumnMapping::kId
                                             : ColumnMapping::kNone;
  const bool switching = current && after != before;
  if (switching && (before != ColumnMapping::kNone || after != ColumnMapping::kName)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot become {} on this table, whose files would no longer be found. It can only go "
         "from none to name.",
         property::kColumnMappingMode, Quoted(mode));
  }
  if (after == ColumnMapping::kNone) return;
  std::int64_t max_id = NumberProperty(properties, property::kMaxColumnId).value_or(0);
  if (current) {
    ForEachField(current->schema, [&](const Field& field) {
      max_id = std::max<std::int64_t>(max_id, FieldId(field, after).value_or(0));
    });
  }
  AssignColumnMapping(schema, max_id, /*keep_names=*/switching, environment);
  properties[property::kMaxColumnId] = std::to_string(max_id);
}

void RequireStatisticsColumns(const Schema& schema, const Properties& properties) {
  for (const auto& names :
       ParseColumnList(TextProperty(properties, property::kStatisticsColumns).value_or(""))) {
    const Type* type = &schema;
    for (const std::string& name : names) type = &type->children[RequireColumn(*type, name)].type;
  }
}

}  // namespace

DefinitionPtr DefinitionForWrite(const DefinitionPtr& current, const Schema& incoming,
                                 const WriteOptions& options, Environment& environment) {
  const bool replaces_schema = !current || options.schema_mode == SchemaMode::kOverwrite;
  if (!replaces_schema && options.partition_by)
    RequireSamePartitioning(current->metadata, *options.partition_by);
  Schema schema = replaces_schema ? incoming
                  : options.schema_mode == SchemaMode::kMerge
                      ? MergeSchemas(current->schema, incoming)
                      : current->schema;
  if (!replaces_schema && options.properties.empty() && schema == current->schema) return current;

  Metadata metadata =
      current ? current->metadata
              : Metadata{.id = environment.NewUuid(), .created_millis = environment.NowMillis()};
  if (replaces_schema)
    metadata.partition_columns = options.partition_by.value_or(std::vector<std::string>());
  ValidateSchema(schema, metadata.partition_columns);
  for (std::string& name : metadata.partition_columns)
    name = schema.children[RequireColumn(schema, name)].name;
  // A mode that the protocol left without effect must not come to life unasked.
  if (current && current->mapping == ColumnMapping::kNone) {
    std::erase_if(metadata.properties, [](const auto& entry) {
      return EqualsIgnoringCase(entry.first, property::kColumnMappingMode) &&
             !EqualsIgnoringCase(entry.second, "none");
    });
  }
  SetProperties(metadata.properties, options.properties);
  RequireStatisticsColumns(schema, metadata.properties);
  MapColumns(schema, metadata.properties, current, environment);
  Protocol protocol =
      RequiredProtocol(current ? current->protocol : Protocol(), schema, metadata.properties);
  if (!current || schema != current->schema) metadata.schema_json = SchemaToJson(schema);
  if (current && protocol == current->protocol && metadata == current->metadata) return current;
  return TableDefinition::Make(std::move(protocol), std::move(metadata));
}

}  // namespace fluvial

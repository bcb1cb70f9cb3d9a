#include "catalog/information.h"

#include <array>
#include <map>

#include "base/text.h"
#include "catalog/registry/registry.h"
#include "columnar/json_rows.h"
#include "data/row_rules.h"
#include "expr/literals.h"
#include "protocol/column_metadata.h"
#include "protocol/keys.h"
#include "protocol/schema_json.h"

namespace fluvial::catalog {
namespace {

Json SubjectOf(const Json& definition) {
  return {{"table_schema", definition.at("table_schema")},
          {"table_name", definition.at("table_name")}};
}

std::optional<Metadata> MetadataOf(const Json& definition) {
  const Json* metadata = FindMember(definition, "metadata");
  return metadata != nullptr ? std::optional(Metadata::FromJson(*metadata)) : std::nullopt;
}

std::optional<ViewRecord> ViewOf(const Json& definition) {
  return OptionalMember<std::string>(definition, "view").transform(ParseView);
}

std::vector<Json> ViewRows(const std::vector<Json>& definitions) {
  std::vector<Json> rows;
  for (const Json& definition : definitions) {
    if (const auto view = ViewOf(definition))
      rows.emplace_back(SubjectOf(definition))["view_definition"] = view->query;
  }
  return rows;
}

struct InformationTable {
  std::string_view name;
  Report report;
  /// Null if the report has the rows as they are.
  std::vector<Json> (*rows_of)(const std::vector<Json>&);
  std::vector<Field> columns;
};

std::vector<InformationTable> InformationTables() {
  const Type text{TypeKind::kString};
  const Type number{TypeKind::kLong};
  const Type time{TypeKind::kTimestamp};
  const Field schema{"table_schema", text};
  const Field table{"table_name", text};
  const Field comment{"comment", text};
  return {
      {"columns",
       Report::kDefinitions,
       ColumnRows,
       {schema,
        table,
        {"column_name", text},
        {"ordinal_position", number},
        {"data_type", text},
        {"is_nullable", text},
        {"column_default", text},
        {"partition_index", number},
        comment}},
      {"history",
       Report::kHistory,
       nullptr,
       {{"lake_version", number},
        {"timestamp", time},
        schema,
        table,
        {"version", number},
        {"user_name", text},
        {"operation", text},
        {"parameters", Type::Map(text, text)},
        {"metrics", Type::Map(text, text)},
        {"user_metadata", text}}},
      {"principals",
       Report::kPrincipals,
       nullptr,
       {{"principal", text}, {"principal_type", text}, {"groups", Type::Array(text)}}},
      {"privileges",
       Report::kGrants,
       nullptr,
       {{"principal", text}, {"privilege", text}, {"object_type", text}, schema, table}},
      {"schemata", Report::kSchemas, nullptr, {{"schema_name", text}, {"location", text}, comment}},
      {"table_constraints",
       Report::kDefinitions,
       ConstraintRows,
       {schema,
        table,
        {"constraint_name", text},
        {"constraint_type", text},
        {"columns", Type::Array(text)},
        {"referenced_schema", text},
        {"referenced_table", text},
        {"referenced_columns", Type::Array(text)},
        {"check_clause", text}}},
      {"tables",
       Report::kTables,
       nullptr,
       {schema,
        table,
        {"table_type", text},
        {"location", text},
        {"version", number},
        {"num_files", number},
        {"size_bytes", number},
        {"num_rows", number},
        {"last_modified", time},
        comment}},
      {"tokens",
       Report::kTokens,
       nullptr,
       {{"token_id", text}, {"user_name", text}, {"created", time}, {"expires", time}, comment}},
      {"views", Report::kDefinitions, ViewRows, {schema, table, {"view_definition", text}}},
  };
}

}  // namespace

std::vector<Json> ColumnRows(const std::vector<Json>& definitions) {
  std::vector<Json> rows;
  for (const Json& definition : definitions) {
    const auto view = ViewOf(definition);
    const Metadata metadata =
        MetadataOf(definition).value_or(Metadata{.schema_json = view ? view->schema_json : ""});
    if (metadata.schema_json.empty()) continue;
    for (int position = 0; const Field& column : ParseSchema(metadata.schema_json).children) {
      Json& row = rows.emplace_back(SubjectOf(definition));
      row["column_name"] = column.name;
      row["ordinal_position"] = ++position;
      row["data_type"] =
          TextMetadata(column, column_key::kDeclaredString).value_or(expr::TypeToSql(column.type));
      row["is_nullable"] = column.nullable ? "YES" : "NO";
      SetIfPresent(row, "column_default", TextMetadata(column, column_key::kDefault));
      SetIfPresent(row, "comment", TextMetadata(column, column_key::kComment));
      const auto& partitions = metadata.partition_columns;
      if (const auto found = std::ranges::find(partitions, column.name); found != partitions.end())
        row["partition_index"] = found - partitions.begin() + 1;
    }
  }
  return rows;
}

std::vector<Json> ConstraintRows(const std::vector<Json>& definitions) {
  const auto is_managed = [](const Json& definition) {
    return definition.at("table_type") == "MANAGED";
  };
  std::map<std::string, const Json*> parents;
  for (const Json& definition : definitions | std::views::filter(is_managed))
    parents[MetadataOf(definition).value_or(Metadata()).id] = &definition;
  std::vector<Json> rows;
  for (const Json& definition : definitions) {
    const Properties properties = MetadataOf(definition).value_or(Metadata()).properties;
    const auto add = [&](const std::string& name, const char* type) -> Json& {
      Json& row = rows.emplace_back(SubjectOf(definition));
      row["constraint_name"] = name;
      row["constraint_type"] = type;
      return row;
    };
    for (const auto& [name, condition] : ConstraintsOf(properties))
      add(name, "CHECK")["check_clause"] = condition;
    for (const Key& key : is_managed(definition) ? KeysOf(properties) : std::vector<Key>()) {
      Json& row = add(key.name, key.kind_name());
      row["columns"] = key.columns;
      if (!key.is_foreign()) continue;
      row["referenced_columns"] = key.parent_columns;
      if (const auto parent = parents.find(key.parent_id); parent != parents.end()) {
        row["referenced_schema"] = parent->second->at("table_schema");
        row["referenced_table"] = parent->second->at("table_name");
      }
    }
  }
  return rows;
}

std::vector<std::string> InformationTableNames() {
  std::vector<std::string> names;
  for (const InformationTable& table : InformationTables()) names.emplace_back(table.name);
  return names;
}

BatchPtr ReadInformation(Directory& directory, std::string_view table,
                         std::optional<LakeVersion> at) {
  for (const InformationTable& each : InformationTables()) {
    if (each.name != table) continue;
    const std::vector<Json> rows = directory.Read(each.report, at);
    const Schema columns = Type::Struct(each.columns);
    return each.rows_of != nullptr ? BatchOfJson(each.rows_of(rows), columns)
                                   : BatchOfJson(rows, columns);
  }
  Fail(ErrorCode::kTableNotFound, "{} has no table {}. Choose from: {}.", kInformationSchema,
       Quoted(table), Join(InformationTableNames()));
}

}  // namespace fluvial::catalog

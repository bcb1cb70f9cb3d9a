#include "server/unity/unity_models.h"

#include <algorithm>

#include "base/text.h"
#include "base/uri.h"
#include "catalog/registry/registry.h"
#include "expr/literals.h"
#include "protocol/column_metadata.h"
#include "protocol/schema_json.h"

namespace fluvial::server {
namespace {

Json UnityObject(const std::string& name, const Json& row = Json::object()) {
  return {{"name", name},
          {"comment", row.value("comment", Json())},
          {"properties", Json::object()},
          {"created_at", nullptr},
          {"created_by", nullptr},
          {"updated_at", nullptr},
          {"updated_by", nullptr}};
}

std::string UnityTypeName(const Type& type) {
  if (type.kind == TypeKind::kInteger) return "INT";
  if (type.kind == TypeKind::kVoid) return "NULL";
  std::string name = ToString(type);
  name.resize(std::min(name.find_first_of("(<"), name.size()));
  for (char& c : name) c = static_cast<char>(std::toupper(c));
  return name;
}

/// Polars takes only text there, and column mapping has numbers.
void ClearFieldMetadata(Field& field) {
  field.metadata.clear();
  for (Field& child : field.type.children) ClearFieldMetadata(child);
}

Json UnityColumns(const Metadata& metadata) {
  Json columns = Json::array();
  if (metadata.schema_json.empty()) return columns;
  for (Field& field : ParseSchema(metadata.schema_json).children) {
    Json column = {{"name", field.name},
                   {"type_name", UnityTypeName(field.type)},
                   {"type_text", expr::TypeToSql(field.type)},
                   {"type_precision", field.type.precision},
                   {"type_scale", field.type.scale},
                   {"position", columns.size()},
                   {"nullable", field.nullable}};
    SetIfPresent(column, "comment", TextMetadata(field, column_key::kComment));
    const auto& partitions = metadata.partition_columns;
    if (const auto found = std::ranges::find(partitions, field.name); found != partitions.end())
      column["partition_index"] = found - partitions.begin();
    ClearFieldMetadata(field);
    column["type_json"] = ToText(ParseJson(SchemaToJson(Type::Struct({field}))).at("fields").at(0));
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace

Json UnityCatalog(const std::string& catalog) {
  Json json = UnityObject(catalog);
  json.update({{"id", catalog}, {"owner", catalog::kAdministrators}});
  return json;
}

Json UnitySchema(const std::string& catalog, const Json& row) {
  const std::string name = row.at("schema_name");
  Json json = UnityObject(name, row);
  json.update(
      {{"catalog_name", catalog}, {"full_name", catalog + "." + name}, {"schema_id", name}});
  SetIfPresent(json, "storage_location",
               OptionalMember<std::string>(row, "location").transform(UnityLocation));
  return json;
}

Json UnityTable(const std::string& catalog, const Json& row) {
  const catalog::Name name{row.at("table_schema"), row.at("table_name")};
  const Json* stored = FindMember(row, "metadata");
  Metadata metadata = stored != nullptr ? Metadata::FromJson(*stored) : Metadata();
  Json json = UnityObject(name.table, row);
  if (const auto view = OptionalMember<std::string>(row, "view").transform(catalog::ParseView)) {
    metadata.schema_json = view->schema_json;
    json["view_definition"] = view->query;
  } else {
    json.update(
        {{"data_source_format", "DELTA"}, {"storage_location", UnityLocation(row.at("location"))}});
  }
  const std::int64_t updated = OptionalMember<std::int64_t>(row, "last_modified").value_or(0);
  json.update({{"catalog_name", catalog},
               {"schema_name", name.schema},
               {"full_name", catalog + "." + name.ToString()},
               {"table_id", row.at("securable")},
               {"table_type", row.at("table_type")},
               {"columns", UnityColumns(metadata)},
               {"properties", metadata.properties},
               {"created_at", metadata.created_millis.value_or(updated)},
               {"updated_at", updated}});
  return json;
}

std::string UnityLocation(const std::string& location) {
  return IsRemote(location) ? UriOf(location) : "file://" + EncodeLogPath(location);
}

}  // namespace fluvial::server

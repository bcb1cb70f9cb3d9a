#include "protocol/column_mapping.h"

#include "base/text.h"
#include "protocol/json.h"

namespace fluvial {
namespace {

constexpr const char* kIdKey = "delta.columnMapping.id";
constexpr const char* kPhysicalNameKey = "delta.columnMapping.physicalName";

}  // namespace

std::string PhysicalName(const Field& field, ColumnMapping mapping) {
  const auto found = field.metadata.find(kPhysicalNameKey);
  if (mapping == ColumnMapping::kNone || found == field.metadata.end()) return field.name;
  const Json name = ParseJson(found->second);
  return name.is_string() ? name.get<std::string>() : field.name;
}

std::vector<std::string> PhysicalPath(const Schema& schema, const ColumnPath& path,
                                      ColumnMapping mapping) {
  std::vector<std::string> names;
  for (std::size_t depth = 1; depth <= path.size(); ++depth)
    names.push_back(PhysicalName(FieldAt(schema, std::span(path).first(depth)), mapping));
  return names;
}

std::optional<std::int32_t> FieldId(const Field& field, ColumnMapping mapping) {
  const auto found = field.metadata.find(kIdKey);
  if (mapping == ColumnMapping::kNone || found == field.metadata.end()) return std::nullopt;
  return ParseNumber<std::int32_t>(found->second);
}

void AssignColumnMapping(Schema& schema, std::int64_t& max_id, bool keep_names,
                         Environment& environment) {
  if (!schema.declared_json.empty()) return;  // Spark does not map inside its user-defined types.
  for (Field& field : schema.children) {
    if (schema.kind == TypeKind::kStruct && (keep_names || !field.metadata.contains(kIdKey))) {
      field.metadata[kIdKey] = std::to_string(++max_id);
      field.metadata[kPhysicalNameKey] =
          ToText(keep_names ? field.name : "col-" + environment.NewUuid());
    }
    AssignColumnMapping(field.type, max_id, keep_names, environment);
  }
}

}  // namespace fluvial

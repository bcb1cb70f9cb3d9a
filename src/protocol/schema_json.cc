#include "protocol/schema_json.h"

#include "base/text.h"
#include "protocol/json.h"

namespace fluvial {
namespace {

Type ParseType(const Json& json, int depth);

Field ParseField(const Json& json, int depth) {
  Field field{RequiredMember<std::string>(json, "name"),
              ParseType(RequiredMember(json, "type"), depth),
              OptionalMember<bool>(json, "nullable").value_or(true)};
  if (const Json* metadata = FindMember(json, "metadata"); metadata && metadata->is_object()) {
    for (const auto& [key, value] : metadata->items()) field.metadata[key] = ToText(value);
  }
  return field;
}

Type ParseType(const Json& json, int depth) {
  if (depth > kMaxTypeDepth + 1) {
    Fail(ErrorCode::kLimitExceeded, "the table's schema is nested more than {} levels deep.",
         kMaxTypeDepth);
  }
  const auto name =
      json.is_string() ? json.get<std::string>() : RequiredMember<std::string>(json, "type");
  const auto child = [&](std::string_view key) {
    return ParseType(RequiredMember(json, key), depth + 1);
  };
  const auto flag = [&](std::string_view key) {
    return OptionalMember<bool>(json, key).value_or(true);
  };
  if (name == "array") return Type::Array(child("elementType"), flag("containsNull"));
  if (name == "map")
    return Type::Map(child("keyType"), child("valueType"), flag("valueContainsNull"));
  const auto stored_as = [&](Type type) {
    type.declared_json = ToText(json);
    return type;
  };
  if (name == "udt") return stored_as(child("sqlType"));
  if (name == "struct") {
    std::vector<Field> fields;
    for (const Json& field : RequiredMember(json, "fields"))
      fields.push_back(ParseField(field, depth + 1));
    return Type::Struct(std::move(fields));
  }
  if (name == "null") return {TypeKind::kVoid};  // The name before Spark 3.2.
  if (name.starts_with("char(") || name.starts_with("varchar("))
    return stored_as({TypeKind::kString});
  if (auto primitive = ParsePrimitiveType(name)) return *std::move(primitive);
  Fail(
      ErrorCode::kUnsupportedFeature,
      "the schema has a column of type {}, which is not in the Delta protocol as Fluvial knows it. "
      "Read it with the engine that wrote it.",
      Quoted(name));
}

Json TypeToJson(const Type& type) {
  if (!type.declared_json.empty()) {
    Json declared = ParseJson(type.declared_json);
    if (ParseType(declared, 0) == type) return declared;
  }
  switch (type.kind) {
    case TypeKind::kArray:
      return {{"type", "array"},
              {"elementType", TypeToJson(type.children[0].type)},
              {"containsNull", type.children[0].nullable}};
    case TypeKind::kMap:
      return {{"type", "map"},
              {"keyType", TypeToJson(type.children[0].type)},
              {"valueType", TypeToJson(type.children[1].type)},
              {"valueContainsNull", type.children[1].nullable}};
    case TypeKind::kStruct: {
      Json fields = Json::array();
      for (const Field& field : type.children) {
        Json metadata = Json::object();
        for (const auto& [key, value] : field.metadata) metadata[key] = ParseJson(value);
        fields.push_back({{"name", field.name},
                          {"type", TypeToJson(field.type)},
                          {"nullable", field.nullable},
                          {"metadata", std::move(metadata)}});
      }
      return {{"type", "struct"}, {"fields", std::move(fields)}};
    }
    default:
      return ToString(type);
  }
}

}  // namespace

Schema ParseSchema(std::string_view json) {
  Schema schema = ParseType(ParseJson(json), 0);
  if (schema.kind != TypeKind::kStruct) Fail(ErrorCode::kCorruptLog, "the schema is not a struct");
  return schema;
}

std::string SchemaToJson(const Schema& schema) { return ToText(TypeToJson(schema)); }

}  // namespace fluvial

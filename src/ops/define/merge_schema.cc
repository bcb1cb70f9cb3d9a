#include "ops/define/merge_schema.h"

#include "base/text.h"
#include "ops/given_rules.h"
#include "protocol/field_metadata.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

/// The rows that the table has will be null there, which no rule may contradict.
Field NewField(const Field& given, const std::string& path) {
  if (!given.nullable)
    Fail(ErrorCode::kInvalidSchema,
         "the new column {} will be null in the rows that the table has, so it cannot be NOT NULL. "
         "Make it nullable.",
         Quoted(path));
  Schema alone = WithoutImpliedNotNull(Type::Struct({given}));
  RefuseRulesOfAddedFields(Type::Struct({}), alone);
  return std::move(alone.children[0]);
}

void MergeFields(Type& type, const Type& given, const std::string& path, Json& added) {
  if (type.kind != given.kind || (!type.is_nested() && type != given))
    Fail(ErrorCode::kSchemaMismatch,
         "column {} is {} in the table, and cannot become {} by adding columns. Leave it out, or "
         "widen it with ALTER COLUMN.",
         Quoted(path), ToString(type), ToString(given));
  for (const Field& field : given.children) {
    const std::string inner = path.empty() ? field.name : path + "." + field.name;
    if (const auto index = type.Find(field.name)) {
      MergeFields(type.children[*index].type, field.type, inner, added);
    } else {
      const Field& fresh = type.children.emplace_back(NewField(field, inner));
      Json column = ParseJson(SchemaToJson(Type::Struct({fresh})))["fields"][0];
      column["name"] = inner;
      added.push_back({{"column", std::move(column)}});
    }
  }
}

}  // namespace

void Apply(const alter::MergeSchema& request, AlterWork& work) {
  Json added = Json::array();
  MergeFields(work.draft.schema, ParseGivenSchema(request.schema_json), "", added);
  work.change.operation = "ADD COLUMNS";
  work.change.parameters["columns"] = ToText(added);
}

}  // namespace fluvial

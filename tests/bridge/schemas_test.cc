#include "bridge/schemas.h"

#include <arrow/c/bridge.h>
#include <arrow/util/key_value_metadata.h>

#include "base/arrow.h"
#include "protocol/json.h"
#include "support/errors.h"

namespace fluvial::bridge {
namespace {

std::shared_ptr<arrow::Field> ArrowFieldOf(std::string_view json, bool large = false) {
  ArrowSchema exported;
  FieldToArrow(json, large, &exported);
  return Unwrap(arrow::ImportField(&exported));
}

Json JsonOfArrowField(const arrow::Field& field) {
  ArrowSchema exported;
  Check(arrow::ExportField(field, &exported));
  return ParseJson(FieldFromArrow(&exported));
}

constexpr std::string_view kNestedField = R"json({"name": "", "type": {"type": "struct", "fields": [
    {"name": "l", "type": {"type": "array", "elementType": "string", "containsNull": false},
     "nullable": false, "metadata": {"unit": "m"}},
    {"name": "m", "type": {"type": "map", "keyType": "binary", "valueType": "decimal(5,2)",
     "valueContainsNull": true}, "nullable": true, "metadata": {}},
    {"name": "v", "type": "variant", "nullable": true, "metadata": {"comment": "c"}}]},
    "nullable": true, "metadata": {}})json";

TEST(Schemas, AFieldComesBackFromArrowAsItWent) {
  for (const bool large : {false, true})
    EXPECT_EQ(JsonOfArrowField(*ArrowFieldOf(kNestedField, large)), ParseJson(kNestedField));
  const ArrowTypePtr large = ArrowFieldOf(kNestedField, true)->type();
  EXPECT_EQ(large->field(0)->type()->ToString(), "large_list<element: large_string not null>");
  EXPECT_THAT(large->field(1)->type()->ToString(), testing::StartsWith("map<large_binary"));
}

TEST(Schemas, MetadataGoesToArrowAsTextAndAnotherTablesDoesNotComeBack) {
  const auto field = ArrowFieldOf(
      R"({"name": "a", "type": "long", "metadata": {"k": [1], "delta.columnMapping.id": 3}})");
  EXPECT_EQ(Unwrap(field->metadata()->Get("k")), "[1]");
  EXPECT_EQ(Unwrap(field->metadata()->Get("delta.columnMapping.id")), "3");
  EXPECT_EQ(JsonOfArrowField(*field)["metadata"], (Json{{"k", "[1]"}}));
}

TEST(Schemas, BadJsonAndTypesAreInvalidSchemas) {
  for (const char* json : {"", "[]", "null", R"({"name": "a"})"})
    EXPECT_THAT([&] { ArrowFieldOf(json); }, Fails(ErrorCode::kInvalidSchema)) << json;
  EXPECT_THAT([] { ArrowFieldOf(R"({"name": "a", "type": "uuid"})"); },
              Fails(ErrorCode::kInvalidSchema, "JSON: the schema has a column of type 'uuid'",
                    "knows it. Write"));
  EXPECT_THAT([] { JsonOfArrowField(arrow::Field("a", arrow::duration(arrow::TimeUnit::SECOND))); },
              Fails(ErrorCode::kInvalidSchema, "duration"));
}

}  // namespace
}  // namespace fluvial::bridge

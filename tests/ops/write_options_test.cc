#include <arrow/util/key_value_metadata.h>

#include "ops_fixture.h"

namespace fluvial {
namespace {

class WriteOptionsTest : public OpsTest {
 protected:
  using Entries = std::unordered_map<std::string, std::string>;

  static auto Long(const std::string& name, const Entries& metadata = {}) {
    return arrow::field(name, arrow::int64(), true, arrow::key_value_metadata(metadata));
  }

  Json Fields(Version version) const {
    return ParseJson(
        Actions(version, "metaData").at(0)["schemaString"].get<std::string>())["fields"];
  }

  /// Of the longs `id` and `x`, the latter with this metadata.
  static CreateOptions WithMetadata(std::string_view json) {
    return {.schema_json = std::format(
                R"({{"type": "struct", "fields": [{{"name": "id", "type": "long"}},
                   {{"name": "x", "type": "long", "metadata": {}}}]}})",
                json)};
  }
};

TEST_F(WriteOptionsTest, NameAndCommentAreCommittedOnlyWhenTheyChange) {
  table_.Write(IdRows({1}), {.name = "n", .comment = "c"});
  table_.Write(IdRows({2}), {.name = "n"});
  table_.Write(IdRows({3}), {.comment = "d"});
  EXPECT_EQ(Actions(0, "metaData").at(0)["description"], "c");
  EXPECT_THAT(Actions(1, "metaData"), IsEmpty());
  EXPECT_EQ(Actions(2, "metaData").at(0)["name"], "n");
  EXPECT_EQ(Actions(2, "metaData").at(0)["description"], "d");
}

TEST_F(WriteOptionsTest, AllColumnsThatTheTableDoesNotSupplyCanBeRequired) {
  table_.Create({.columns = {{"id", "BIGINT"},
                             {"v", "BIGINT"},
                             {"p", "STRING"},
                             {.name = "d", .type = "INT", .default_value = "1"},
                             {.name = "g", .type = "BIGINT", .generated_as = "id + 1"},
                             {.name = "n", .type = "BIGINT", .identity = Identity()}},
                 .partition_by = {"p"}});
  EXPECT_THAT([&] { table_.Write(IdRows({1}), {.require_all_columns = true}); },
              Fails(kSchemaMismatch, "columns 'v', 'p'."));
  table_.Write(RowsOf("P STRING, v BIGINT, id BIGINT", R"([["a", 2, 1]])"),
               {.require_all_columns = true});
  table_.Write(IdRows({5}), {.schema_mode = SchemaMode::kMerge, .require_all_columns = true});
  EXPECT_THAT(Read(), ElementsAre("1|2|a|1|2|1", "5|null|null|1|6|2"));
}

TEST_F(WriteOptionsTest, FieldMetadataIsKeptButNotThatOfTransportOrAnotherTable) {
  const Entries given = {{"unit", "m"},
                         {"ARROW:x", "1"},
                         {"PARQUET:field_id", "7"},
                         {"_PL_ENUM_VALUES", "a"},
                         {"delta.columnMapping.id", "7"},
                         {"delta.columnMapping.physicalName", "old"},
                         {"delta.typeChanges", "[]"},
                         {"delta.identity.start", "1"}};
  const auto nested = arrow::field("l", arrow::list(arrow::struct_({Long("x", given)})));
  table_.Write(Rows({Long("id", given), nested}, "[[1, [[2]]]]"), {.keep_field_metadata = true});
  const Json kept = {{"unit", "m"}};
  EXPECT_EQ(Fields(0)[0]["metadata"], kept);
  EXPECT_EQ(Fields(0)[1]["type"]["elementType"]["fields"][0]["metadata"], kept);

  table_.Write(Rows({Long("id", {{"unit", "km"}}), Long("more", given)}, "[[1, 2]]"),
               {.schema_mode = SchemaMode::kMerge, .keep_field_metadata = true});
  EXPECT_EQ(Fields(1)[0]["metadata"], kept);
  EXPECT_EQ(Fields(1)[2]["metadata"], kept);
  table_.Write(Rows({Long("last", given)}, "[[1]]"), {.schema_mode = SchemaMode::kMerge});
  EXPECT_EQ(Fields(2)[3]["metadata"], Json::object());
}

TEST_F(WriteOptionsTest, RulesInFieldMetadataAreEnforced) {
  const arrow::FieldVector fields = {
      Long("id", {{"delta.invariants", R"({"expression": {"expression": "id > 0"}})"}}),
      Long("twice", {{"delta.generationExpression", "id * 2"}})};
  WriteOptions keep{.keep_field_metadata = true};
  EXPECT_THAT([&] { table_.Write(Rows(fields, "[[1, 3]]"), keep); }, Fails(kConstraintViolated));
  table_.Write(Rows(fields, "[[1, 2]]"), keep);
  EXPECT_EQ(Actions(0, "protocol").at(0)["minWriterVersion"], 4);
  EXPECT_THAT([&] { table_.Write(IdRows({0})); }, Fails(kConstraintViolated, "id > 0"));
  table_.Write(IdRows({4}));
  keep.schema_mode = SchemaMode::kMerge;
  table_.Write(Rows(fields, "[[5, 10]]"), keep);
  EXPECT_THAT(Read(), ElementsAre("1|2", "4|8", "5|10"));
  EXPECT_THAT([&] { table_.Write(Rows({fields[1]->WithName("late")}, "[]"), keep); },
              Fails(kInvalidSchema, "'late'"));
}

TEST_F(WriteOptionsTest, NoRuleThatFluvialIgnoresReachesASchema) {
  for (const char* key : {"delta.foo", "__COLLATIONS"}) {
    EXPECT_THAT([&] { table_.Create(WithMetadata(std::format(R"({{"{}": "1"}})", key))); },
                Fails(kInvalidSchema, key));
  }
  table_.Create(WithMetadata(R"({"EXISTS_DEFAULT": "42"})"));
  EXPECT_EQ(Fields(0)[1]["metadata"], Json::object());
  const WriteOptions merge{.schema_mode = SchemaMode::kMerge, .keep_field_metadata = true};
  for (const char* key : {"EXISTS_DEFAULT", "delta.foo"}) {
    EXPECT_THAT([&] { table_.Write(Rows({Long("late", {{key, "42"}})}, "[[1]]"), merge); },
                Fails(kInvalidSchema, key));
  }
}

TEST_F(WriteOptionsTest, ASchemasJsonBringsItsFeaturesButNoForeignState) {
  CreateOptions options = WithMetadata(
      R"({"delta.identity.start": "10", "delta.identity.step": 5, "k": [1],
          "delta.identity.highWaterMark": 99, "delta.columnMapping.id": 1,
          "delta.columnMapping.physicalName": "old"})");
  options.properties[kMapping] = "name";
  table_.Create(IdRows({1, 2}), options);
  EXPECT_THAT(Read(), ElementsAre("1|10", "2|15"));
  Json metadata = Fields(0)[1]["metadata"];
  EXPECT_EQ(metadata["k"], Json::array({1}));
  EXPECT_EQ(metadata["delta.identity.start"], 10);
  EXPECT_EQ(metadata["delta.columnMapping.id"], 2);
  EXPECT_NE(metadata["delta.columnMapping.physicalName"], "old");

  options = WithMetadata(R"({"CURRENT_DEFAULT": 7})");
  options.if_exists = IfExists::kReplace;
  table_.Create(IdRows({1}), options);
  EXPECT_THAT(Read(), ElementsAre("1|7"));
  EXPECT_THAT(Actions(1, "protocol").at(0).dump(), HasSubstr("allowColumnDefaults"));
}

TEST_F(WriteOptionsTest, ABadSchemasJsonIsTheUsersError) {
  for (const char* json :
       {"", "3", R"("long")", R"({"type": "struct"})", R"({"type": "struct", "fields": []})",
        R"({"type": "struct", "fields": [{"name": 1, "type": "long"}]})",
        R"({"type": "struct", "fields": [{"name": "a", "type": "uuid"}]})"})
    EXPECT_THAT([&] { table_.Create({.schema_json = json}); }, Fails(kInvalidSchema)) << json;
  for (const char* json :
       {R"({"delta.generationExpression": "nope + 1"})", R"({"delta.generationExpression": "x"})",
        R"({"delta.generationExpression": "\"id\" + 1"})", R"({"delta.generationExpression": "("})",
        R"({"delta.generationExpression": "1", "CURRENT_DEFAULT": "1"})",
        R"({"CURRENT_DEFAULT": "'a'"})", R"({"delta.invariants": "x > 0"})",
        R"({"delta.invariants": {"expression": {"expression": "x + 1"}}})",
        R"({"delta.identity.start": 1, "delta.identity.step": 0})"})
    EXPECT_THAT([&] { table_.Create(WithMetadata(json)); }, Fails(kInvalidSchema, "'x'")) << json;
  CreateOptions both = WithMetadata("{}");
  both.columns = {{"a", "INT"}};
  EXPECT_THAT([&] { table_.Create(both); }, Fails(kInvalidArgument));
  EXPECT_FALSE(table_.Exists());
}

}  // namespace
}  // namespace fluvial

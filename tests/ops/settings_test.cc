#include "ops/define/new_columns.h"
#include "ops_fixture.h"
#include "protocol/schema_json.h"

namespace fluvial {
namespace {

class Settings : public OpsTest {
 protected:
  static Schema Columns(const std::string& sql) {
    return PlainField({"row", "STRUCT<" + sql + ">"}).type;
  }
  void Merge(const Schema& schema) const { table_.Alter(alter::MergeSchema{SchemaToJson(schema)}); }
  Schema Stored() const { return Internals::SchemaOf(Open().Latest()); }
};

TEST_F(Settings, ATableIsNamedAndUnnamed) {
  table_.Write(IdRows({1}));
  table_.Alter(alter::SetName{"sales"});
  EXPECT_THAT(ColumnTexts(Open().Latest().Describe(), "name"), ElementsAre("sales"));
  EXPECT_THAT([&] { table_.Alter(alter::SetName{"\xff"}); }, Fails(kInvalidArgument));
  table_.Alter(alter::SetName{});
  EXPECT_THAT(ColumnTexts(Open().Latest().Describe(), "name"), ElementsAre("null"));
}

TEST_F(Settings, AMergedSchemaKeepsItsMetadataAndGetsIdsOfItsOwn) {
  table_.Write(RowsOf("id BIGINT, s STRUCT<a: INT>", "[[1, [2]]]"),
               {.properties = {{kMapping, "name"}}});
  Schema more = Columns("S STRUCT<b: STRING>, x INT");
  more.children[1].metadata = Stored().children[0].metadata;
  more.children[1].metadata["comment"] = R"("new")";
  more.children[1].metadata["scale"] = "3";
  Merge(more);
  EXPECT_THAT(Read(), ElementsAre("1|{2, null}|null"));
  const Field added = Stored().children[2];
  EXPECT_EQ(added.metadata.at("comment"), R"("new")");
  EXPECT_EQ(added.metadata.at("scale"), "3");
  EXPECT_EQ(added.metadata.at("delta.columnMapping.id"), "5");
  Merge(more);
  EXPECT_EQ(table_.Latest().version(), 1);
}

TEST_F(Settings, AMergedSchemaCannotContradictTheRows) {
  table_.Write(RowsOf("id BIGINT, s STRUCT<a: INT>", "[[1, [2]]]"));
  EXPECT_THAT([&] { Merge(Columns("id INT")); }, Fails(kSchemaMismatch, "'id'"));
  EXPECT_THAT([&] { Merge(Columns("s STRUCT<a: STRING>")); }, Fails(kSchemaMismatch, "'s.a'"));
  Schema more = Columns("x INT");
  more.children[0].nullable = false;
  EXPECT_THAT([&] { Merge(more); }, Fails(kInvalidSchema, "NOT NULL"));
  more = Columns("x INT");
  more.children[0].metadata["delta.generationExpression"] = R"("id")";
  EXPECT_THAT([&] { Merge(more); }, Fails(kInvalidSchema, "generationExpression"));
  for (const char* json : {"", "[]", R"("long")", R"({"type": "struct", "fields": [1]})"})
    EXPECT_THAT([&] { table_.Alter(alter::MergeSchema{json}); }, Fails(kInvalidSchema));
  EXPECT_EQ(table_.Latest().version(), 0);
}

TEST_F(Settings, AColumnTakesMetadataButNoRule) {
  table_.Write(IdRows({1}));
  table_.Alter(alter::ChangeColumn{.column = "id", .metadata = {{"unit", "m\"m"}}});
  EXPECT_EQ(Stored().children[0].metadata.at("unit"), R"("m\"m")");
  for (const char* key : {"delta.invariants", "Delta.x", "CURRENT_DEFAULT", "EXISTS_DEFAULT"}) {
    EXPECT_THAT(
        [&] { table_.Alter(alter::ChangeColumn{.column = "id", .metadata = {{key, "1"}}}); },
        Fails(kInvalidArgument, key));
  }
}

TEST_F(Settings, FeaturesAreListedWithThoseThatTheyNeed) {
  table_.Write(IdRows({1}));
  const auto add = [&](const char* feature, bool may_raise) {
    return table_.Alter(alter::AddFeatures{{feature}, may_raise}).committed;
  };
  EXPECT_THAT([&] { add("changeDataFeed", false); }, Fails(kInvalidArgument, "writer version 7"));
  EXPECT_TRUE(add("changeDataFeed", true));
  EXPECT_TRUE(add("rowTracking", false));
  EXPECT_EQ(ToText(Actions(2, "protocol")[0]),
            R"({"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["appendOnly",)"
            R"("changeDataFeed","domainMetadata","invariants","rowTracking"]})");
  EXPECT_THAT([&] { add("deletionVectors", false); }, Fails(kInvalidArgument, "reader version 3"));
  EXPECT_TRUE(add("deletionVectors", true));
  EXPECT_FALSE(add("DeletionVectors", false));
  for (const char* feature : {"icebergCompatV1", "timestampNanos"})
    EXPECT_THAT([&] { add(feature, true); }, Fails(kUnsupportedFeature, feature));
  for (const char* feature : {"checkConstraints", "columnMapping", "generatedColumns",
                              "identityColumns", "timestampNtz", "v2Checkpoint", "variantType"})
    EXPECT_TRUE(add(feature, false)) << feature;
  EXPECT_THAT(table_.Latest().properties(), IsEmpty());
  table_.Write(IdRows({2}));
  table_.Checkpoint();
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
}

TEST_F(Settings, EachPropertyOfDeltalakeIsTakenAndRepeatingItChangesNothing) {
  const NullableStringMap properties = {
      {"delta.appendOnly", "True"},
      {"delta.autoOptimize.autoCompact", "true"},
      {"delta.autoOptimize.optimizeWrite", "true"},
      {"delta.checkpointInterval", "1"},
      {"delta.checkpoint.writeStatsAsJson", "false"},
      {"delta.checkpoint.writeStatsAsStruct", "true"},
      {"delta-rs.checkpoint.useRunLengthEncoding", "false"},
      {"delta.checkpointPolicy", "v2"},
      {"delta.checkpointPolicy", "classic"},
      {kMapping, "none"},
      {kMapping, "name"},
      {kMapping, "id"},
      {"delta.dataSkippingNumIndexedCols", "-1"},
      {"delta.dataSkippingStatsColumns", "id"},
      {"delta.deletedFileRetentionDuration", "interval 1 week"},
      {kFeed, "true"},
      {kVectors, "true"},
      {"delta.isolationLevel", "Serializable"},
      {"delta.logRetentionDuration", "interval 2 days"},
      {"delta.enableExpiredLogCleanup", "false"},
      {"delta.minReaderVersion", "2"},
      {"delta.minReaderVersion", "3"},
      {"delta.minWriterVersion", "5"},
      {"delta.minWriterVersion", "7"},
      {"delta.randomizeFilePrefixes", "true"},
      {"delta.randomPrefixLength", "3"},
      {"delta.setTransactionRetentionDuration", "interval 12 hours"},
      {"delta.targetFileSize", "1000000"},
      {"delta.tuneFileSizesForRewrites", "true"},
      {kTracking, "true"}};
  for (const auto& [key, value] : properties) {
    SCOPED_TRACE(key);
    std::filesystem::remove_all(path_);
    const WriteOptions options{.properties = {{key, value.value_or("")}}};
    table_.Write(IdRows({1}), options);
    Transaction slow = table_.Begin();
    slow.Write(IdRows({3}), options);
    table_.Write(IdRows({2}), options);
    EXPECT_THAT(std::move(slow).Commit().notices, IsEmpty());
    EXPECT_THAT(Actions(2, "metaData"), IsEmpty());
    EXPECT_EQ(ReadIds(), (Ids{1, 2, 3}));
  }
}

TEST_F(Settings, WhatAnotherEngineStoredCanBeRepeatedThoughNotSet) {
  const Properties theirs = {{"delta.isolationLevel", "WriteSerializable"},
                             {"delta.appendOnly", "TRUE"},
                             {"delta.minWriterVersion", "2"},
                             {kMapping, "none"},
                             {"delta.future", "1"}};
  EXPECT_THAT(
      [&] {
        table_.Write(IdRows({1}), {.properties = {{"delta.isolationLevel", "WriteSerializable"}}});
      },
      Fails(kInvalidArgument, "leave the property out"));
  table_.Write(IdRows({1}));
  EditCommit(0, "metaData", [&](Json& metadata) { metadata["configuration"] = theirs; });
  Open().Write(IdRows({2}), {.properties = theirs});
  Open().Write(IdRows({3}), {.properties = {{"delta.appendonly", "true"}}});
  for (const Version version : {1, 2}) EXPECT_THAT(Actions(version, "metaData"), IsEmpty());
}

}  // namespace
}  // namespace fluvial

#include "ops_fixture.h"

namespace fluvial {
namespace {

using Altering = OpsTest;

TEST_F(Altering, ADroppedColumnNeverComesBackAndCanBeErased) {
  table_.Write(RowsOf("id INT, secret STRING, s STRUCT<a: INT, hidden: STRING>",
                      R"([[1, "swordfish", [2, "hunter2"]]])"),
               {.properties = {{"delta.parquet.compression.codec", "uncompressed"}}});
  EXPECT_THAT([&] { table_.Alter(alter::DropColumns{{"secret"}}); },
              Fails(kUnsupportedFeature, "SET TBLPROPERTIES", kMapping));
  Set(kMapping, "name");
  const Texts files = LiveFiles();
  table_.Alter(alter::DropColumns{{"secret", "s.hidden"}});
  table_.Alter(
      alter::AddColumns{{{.definition = {"secret", "STRING"}, .position = {.first = true}}}});
  EXPECT_EQ(LiveFiles(), files);
  EXPECT_THAT(Read(), ElementsAre("null|1|{2}"));
  EXPECT_THAT(ReadIds("secret = 'swordfish'"), IsEmpty());
  EXPECT_THAT(ReadAt(1), ElementsAre("1|swordfish|{2, hunter2}"));

  EXPECT_TRUE(table_.Purge().committed);
  EXPECT_FALSE(table_.Purge().committed);
  VacuumAll();
  ASSERT_EQ(DataFilesOnDisk().size(), 1);
  EXPECT_THAT(ReadText(path_ + "/" + DataFilesOnDisk()[0]),
              testing::Not(testing::AnyOf(HasSubstr("swordfish"), HasSubstr("hunter2"))));
  EXPECT_THAT(Read(), ElementsAre("null|1|{2}"));
}

TEST_F(Altering, WhatTheTableNeedsCannotBeDropped) {
  table_.Create({.columns = {{"p", "INT"},
                             {"a", "INT"},
                             {"b", "INT"},
                             {.name = "twice", .type = "INT", .generated_as = "b * 2"}},
                 .partition_by = {"p"},
                 .properties = {{kMapping, "name"}},
                 .constraints = {{"positive", "a > 0"}}});
  EXPECT_THAT([&] { table_.Alter(alter::DropColumns{{"p"}}); }, Fails(kStillInUse, "partition"));
  EXPECT_THAT([&] { table_.Alter(alter::DropColumns{{"a"}}); }, Fails(kStillInUse, "'positive'"));
  EXPECT_THAT([&] { table_.Alter(alter::RenameColumn{"b", "c"}); }, Fails(kStillInUse, "'twice'"));
  table_.Write(RowsOf("p INT, a INT, b INT", "[[1, 2, 3]]"));
  table_.Alter(alter::RenameColumn{"p", "part"});
  EXPECT_THAT(SortedTexts(table_.Latest().Scan({.filter = "part = 1"})), ElementsAre("1|2|3|6"));
}

TEST_F(Altering, ANewRuleIsCheckedAgainstTheRowsAndAgainstRacingAppends) {
  table_.Write(RowsOf("id BIGINT", "[[1], [null]]"));
  const alter::ChangeColumn not_null{.column = "id", .nullable = false};
  EXPECT_THAT([&] { table_.Alter(not_null); }, Fails(kConstraintViolated, "id"));
  EXPECT_THAT([&] { table_.Alter(alter::AddConstraint{"small", "id < 5"}); },
              Fails(kConstraintViolated, "NULL"));
  table_.Delete({"id IS NULL"});
  Transaction constrain = Open().Begin();
  constrain.Alter(alter::AddConstraint{"small", "id < 5"});
  table_.Write(IdRows({9}));
  EXPECT_THAT([&] { std::move(constrain).Commit(); }, Fails(kConcurrentAppend));
  table_.Alter(not_null);
  EXPECT_THAT([&] { table_.Update({{{"id", "NULL"}}}); }, Fails(kConstraintViolated, "NOT NULL"));
}

TEST_F(Altering, ANotNullFieldNeedsItsStructButOldChangeRowsDoNot) {
  const auto rows = [](const char* json) { return RowsOf("s STRUCT<a: INT>", json); };
  table_.Write(rows("[[null]]"), {.properties = {{kFeed, "true"}}});
  const alter::ChangeColumn not_null{.column = "s.a", .nullable = false};
  EXPECT_THAT([&] { table_.Alter(not_null); }, Fails(kConstraintViolated));
  table_.Update({{{"s.a", "1"}}});
  table_.Alter(not_null);
  for (const char* json : {"[[null]]", "[[[null]]]"})
    EXPECT_THAT([&] { table_.Write(rows(json)); }, Fails(kConstraintViolated, "'s.a'"));
  EXPECT_TRUE(Collect(table_.Changes({0}))->column(0)->type()->field(0)->nullable());
}

TEST_F(Altering, AWiderTypeLeavesTheFilesAlone) {
  table_.Write(RowsOf("id INT, xs ARRAY<FLOAT>", "[[1, [0.5]]]"));
  const alter::ChangeColumn widen{.column = "id", .type = "BIGINT"};
  EXPECT_THAT([&] { table_.Alter(widen); },
              testing::ThrowsMessage<Error>(HasSubstr("delta.enableTypeWidening")));
  Set("delta.enableTypeWidening");
  table_.Alter(widen);
  table_.Alter(alter::ChangeColumn{.column = "xs.element", .type = "DOUBLE"});
  table_.Write(RowsOf("id BIGINT, xs ARRAY<DOUBLE>", "[[5000000000, [1e300]]]"));
  EXPECT_EQ(ReadIds(), (Ids{1, 5'000'000'000}));
  EXPECT_THAT(Actions(3, "metaData")[0]["schemaString"].get<std::string>(),
              HasSubstr(R"("fromType":"float","toType":"double","fieldPath":"element")"));
}

TEST_F(Altering, NoChangeMakesStoredValuesMeanSomethingElse) {
  const std::string pair = "STRUCT<a: INT, b: INT>";
  table_.Create(
      {.columns = {{"p", "FLOAT"},
                   {"s", pair},
                   {.name = "g", .type = pair, .generated_as = "s"},
                   {.name = "d", .type = pair, .default_value = "named_struct('a', 1, 'b', 2)"}},
       .partition_by = {"p"},
       .properties = {{"delta.enableTypeWidening", "true"}}});
  const auto move_first = [&](const std::string& column) {
    return [=, this] {
      table_.Alter(
          alter::ChangeColumn{.column = column, .position = alter::Position{.first = true}});
    };
  };
  EXPECT_THAT(move_first("d.b"), Fails(kStillInUse, "'d'", "default"));
  EXPECT_THAT(move_first("g.b"), Fails(kStillInUse, "'g'"));
  EXPECT_THAT(move_first("s.b"), Fails(kStillInUse, "'g'"));
  EXPECT_THAT([&] { table_.Alter(alter::ChangeColumn{.column = "p", .type = "DOUBLE"}); },
              Fails(kStillInUse, "float"));
  EXPECT_THAT([&] { table_.Alter(alter::AddColumns{{{{"xs", "ARRAY<VOID>"}}}}); },
              Fails(kInvalidSchema, "void"));
  EXPECT_THAT([&] { table_.Alter(alter::AddColumns{{{{"t", "STRUCT<c: VARCHAR(2)>"}}}}); },
              Fails(kInvalidExpression, "length"));
  move_first("d")();
  table_.Write(RowsOf("p FLOAT, s " + pair, "[[1, [3, 4]]]"));
  EXPECT_THAT(Read(), ElementsAre("{1, 2}|1|{3, 4}|{3, 4}"));
}

/// Every way in which a row gets into a table.
class WritePaths : public OpsTest {
 protected:
  std::vector<std::function<void()>> Paths(const std::string& columns, const std::string& json) {
    const auto rows = [=] { return RowsOf(columns, json); };
    MergeOptions merge{.on = "false",
                       .clauses = {{MergeWhen::kNotMatched, MergeAction::kInsert}},
                       .allow_missing_columns = true};
    return {[=, this] { table_.Write(rows()); },
            [=, this] { table_.Write(rows(), ReplaceWhere("id IS NOT NULL")); },
            [=, this] { table_.Write(rows(), kOverwrite); },
            [=, this] { table_.Merge(rows(), merge); }};
  }
};

TEST_F(WritePaths, AllEnforceConstraints) {
  table_.Create(Counted(1, 1, 1), {.constraints = {{"positive", "v > 0"}}});
  for (const auto& write : Paths("id BIGINT, v BIGINT", "[[1, 0]]"))
    EXPECT_THAT(write, Fails(kConstraintViolated, "'positive'"));
  EXPECT_THAT([&] { table_.Update({{{"v", "v - 1"}}}); }, Fails(kConstraintViolated, "'positive'"));
  EXPECT_THAT([&] { table_.Merge(Counted(1, 1), Upsert()); },
              Fails(kConstraintViolated, "'positive'"));
  EXPECT_EQ(table_.Latest().version(), 0);
}

TEST_F(WritePaths, AllSupplyDefaultsAndGeneratedValues) {
  table_.Create({.columns = {{"id", "BIGINT"},
                             {.name = "n", .type = "INT", .default_value = "7"},
                             {.name = "sum", .type = "BIGINT", .generated_as = "id + n"}},
                 .partition_by = {"sum"}});
  for (const auto& write : Paths("id BIGINT", "[[1]]")) {
    write();
    EXPECT_THAT(Read(), ElementsAre("1|7|8"));
    table_.Delete({});
  }
  for (const auto& write : Paths("id BIGINT, sum BIGINT", "[[1, 9]]"))
    EXPECT_THAT(write, Fails(kConstraintViolated, "'sum'"));
  table_.Write(RowsOf("id BIGINT, n INT", "[[1, null]]"));
  EXPECT_THAT(Read(), ElementsAre("1|null|null"));
  table_.Update({{{"n", "default"}, {"id", "2"}}});
  EXPECT_THAT(Read(), ElementsAre("2|7|9"));
}

TEST_F(WritePaths, NoneGivesAnIdentityNumberTwice) {
  table_.Create({.columns = {{.name = "n", .type = "BIGINT", .identity = Identity{10, -3}},
                             {"id", "BIGINT"}}});
  for (std::int64_t next = 10; const auto& write : Paths("id BIGINT", "[[1], [2]]")) {
    write();
    table_.Update({{{"id", "id + 1"}}});
    EXPECT_EQ(SortedIds(table_.Latest().Scan()), (Ids{next - 3, next}));
    table_.Restore({0});
    next -= 6;
  }
  for (const auto& write : Paths("n BIGINT, id BIGINT", "[[1, 1]]"))
    EXPECT_THAT(write, Fails(kSchemaMismatch, "IDENTITY"));
  EXPECT_THAT([&] { table_.Update({{{"n", "1"}}}); }, Fails(kSchemaMismatch, "identity"));

  Transaction racing = Open().Begin();
  racing.Write(IdRows({1}));
  table_.Write(IdRows({2}));
  EXPECT_THAT([&] { std::move(racing).Commit(); }, Fails(kMetadataChanged));
}

using RowTracking = OpsTest;

TEST_F(RowTracking, OldAndRacingRowsGetIdsThatOutliveRewrites) {
  table_.Write(Counted(1, 2));
  Set(kTracking);
  Transaction racing = Open().Begin();
  racing.Write(Counted(5, 2));
  table_.Write(Counted(3, 2));
  std::move(racing).Commit();
  const std::map<std::int64_t, std::int64_t> expected = {{1, 0}, {2, 1}, {3, 2},
                                                         {4, 3}, {5, 4}, {6, 5}};
  EXPECT_EQ(RowIdsOf(Open().Latest()), expected);
  table_.Update({{{"v", "1"}}, "id = 1"});
  table_.Merge(Counted(3, 1, 1), Upsert());
  table_.Optimize({.zorder_by = {"v"}});
  table_.Checkpoint();
  EXPECT_EQ(RowIdsOf(Open().Latest()), expected);
  EXPECT_THAT(Read()[0], "1|1");
}

class DroppingFeatures : public OpsTest {
 protected:
  Json Protocol() const { return Actions(Open().Latest().version(), "protocol").at(0); }
};

TEST_F(DroppingFeatures, AReaderFeatureLeavesAProtectedCheckpointWithoutATraceOfIt) {
  table_.Write(IdRows({1, 2}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 1"});
  const Version version = table_.DropFeature({"deletionVectors"}).version;
  EXPECT_EQ(
      Protocol(),
      Json::parse(
          R"({"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["appendOnly","checkpointProtection","invariants"]})"));
  EXPECT_EQ(table_.Latest().properties().at("delta.requireCheckpointProtectionBeforeVersion"),
            std::to_string(version));
  EXPECT_TRUE(std::filesystem::exists(LogFile(version, ".checkpoint.parquet")));
  EXPECT_THAT(Read(), ElementsAre("2"));
  EXPECT_THAT(ReadAt(0), ElementsAre("1", "2"));

  EXPECT_THAT([&] { table_.DropFeature({"checkpointProtection", true}); },
              Fails(kStillInUse, "24 hours"));
  environment_->shift_millis = 25 * kHourMillis;
  table_.DropFeature({"checkpointProtection", true});
  EXPECT_EQ(Protocol(), Json::parse(R"({"minReaderVersion":1,"minWriterVersion":2})"));
  EXPECT_THAT(Read(), ElementsAre("2"));
}

TEST_F(DroppingFeatures, ColumnMappingAndWideningAreUndoneByRewriting) {
  table_.Write(RowsOf("id INT, `a b` STRUCT<x: INT>, p STRING", R"([[1, [2], "a"]])"),
               {.partition_by = Texts{"p"},
                .properties = {{kMapping, "id"}, {"delta.enableTypeWidening", "true"}}});
  table_.Alter(alter::ChangeColumn{.column = "id", .type = "BIGINT"});
  EXPECT_THAT([&] { table_.DropFeature({"columnMapping"}); }, Fails(kStillInUse, "'a b'"));
  table_.Alter(alter::RenameColumn{"`a b`", "s"});
  table_.DropFeature({"columnMapping"});
  table_.DropFeature({"typeWidening"});
  EXPECT_EQ(Protocol()["minReaderVersion"], 1);
  EXPECT_THAT(Read(), ElementsAre("1|{2}|a"));
  EXPECT_THAT(LiveFiles(), ElementsAre(testing::StartsWith("p=a/")));
}

TEST_F(DroppingFeatures, RowsThatAreTrackedAnewGetDistinctIds) {
  table_.Write(IdRows({1, 2}), {.properties = {{kTracking, "true"}}});
  EXPECT_THAT([&] { table_.DropFeature({"domainMetadata"}); }, Fails(kStillInUse, "rowTracking"));
  EXPECT_THAT([&] { table_.DropFeature({"appendOnly"}); },
              Fails(kUnsupportedFeature, "rowTracking"));
  table_.DropFeature({"rowtracking"});
  table_.DropFeature({"domainMetadata"});
  table_.Write(IdRows({3}));
  Set(kTracking);
  EXPECT_THAT(RowIdsOf(Open().Latest()) | std::views::values | std::ranges::to<std::set>(),
              ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace fluvial

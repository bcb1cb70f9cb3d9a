#include "ops_fixture.h"

namespace fluvial {
namespace {

class ChangeFeed : public OpsTest {
 protected:
  ChangeFeed() { table_.Write(Counted(1, 2), {.properties = {{kFeed, "true"}}}); }
};

TEST_F(ChangeFeed, AnOverwriteNeedsNoChangeFiles) {
  table_.Write(Counted(3, 1), kOverwrite);
  EXPECT_THAT(Actions(1, "cdc"), IsEmpty());
  EXPECT_THAT(Feed(1), ElementsAre("1|0|delete|1", "2|0|delete|1", "3|0|insert|1"));
}

TEST_F(ChangeFeed, ACommitWithAChangeFileHasAllItsChangesThere) {
  table_.Write(Counted(2, 1, 5), ReplaceWhere("id = 2"));
  EXPECT_THAT(Feed(1), ElementsAre("2|0|delete|1", "2|5|insert|1"));

  Transaction work = table_.Begin();
  work.Write(Counted(3, 1));
  work.Update({{{"v", "7"}}, "id = 3"});
  work.Delete({"id = 1"});
  std::move(work).Commit();
  EXPECT_THAT(Feed(2), ElementsAre("1|0|delete|2", "3|0|insert|2", "3|0|update_preimage|2",
                                   "3|7|update_postimage|2"));
}

TEST_F(ChangeFeed, ChangeFilesDoNotShareACommitWithANewSchema) {
  Transaction work = table_.Begin();
  work.Update({{{"v", "1"}}});
  EXPECT_THAT(
      [&] {
        work.Write(IdRows({3}),
                   {.mode = WriteMode::kOverwrite, .schema_mode = SchemaMode::kOverwrite});
      },
      Fails(kUnsupportedFeature, "two schemas"));
  std::move(work).Commit();
  EXPECT_EQ(Feed(1).size(), 4);
}

TEST_F(ChangeFeed, RewritesAreNoChanges) {
  table_.Write(Counted(3, 1));
  EXPECT_TRUE(table_.Optimize().committed);
  table_.Merge(
      Counted(1, 1),
      {"target.id = source.id", {{MergeWhen::kMatched, MergeAction::kDelete, "source.v = 9"}}},
      {.app_version = AppVersion{"job", 1}});
  EXPECT_THAT(Feed(2, 3), IsEmpty());

  table_.Write(Counted(1, 3), kOverwrite);
  EditCommit(4, "commitInfo", [](Json& info) {
    info["operation"] = "MERGE";
    info["operationMetrics"] = {{"numTargetRowsInserted", "0"},
                                {"numTargetRowsUpdated", "0"},
                                {"numTargetRowsDeleted", "0"}};
  });
  EXPECT_THAT(Feed(4), IsEmpty());
}

TEST_F(ChangeFeed, DeletionVectorsTellWhatWasDeletedAndWhatCameBack) {
  Set(kVectors);
  table_.Write(Counted(3, 3));
  table_.Delete({"id = 3"});
  table_.Delete({"id = 4"});
  table_.Restore({3});
  table_.Delete({});
  EXPECT_THAT(Feed(3, 5), ElementsAre("3|0|delete|3", "4|0|delete|4", "4|0|insert|5"));
  EXPECT_THAT(Feed(6), ElementsAre("1|0|delete|6", "2|0|delete|6", "4|0|delete|6", "5|0|delete|6"));
}

TEST_F(ChangeFeed, RowsHaveTheColumnsOfTheLastVersionAsked) {
  Set(kMapping, "name");
  table_.Update({{{"v", "8"}}, "id = 1"});
  table_.Alter(alter::RenameColumn{"id", "key"});
  table_.Alter(alter::DropColumns{{"v"}});
  table_.Alter(alter::AddColumns{{{{"v", "STRING"}}}});
  EXPECT_THAT(Feed(2, 3), ElementsAre("1|0|update_preimage|2", "1|8|update_postimage|2"));
  EXPECT_THAT(Feed(2), ElementsAre("1|null|update_postimage|2", "1|null|update_preimage|2"));
  EXPECT_THAT(ColumnTexts(table_.Changes({0, 3}), "key"), ElementsAre("1", "2", "1", "1"));
}

TEST_F(ChangeFeed, ARangeThatCannotBeReadWholeIsRefused) {
  Set(kFeed, "false");
  Set(kFeed);
  table_.Write(RowsOf("id STRING", R"([["a"]])"),
               {.mode = WriteMode::kOverwrite, .schema_mode = SchemaMode::kOverwrite});
  table_.Write(RowsOf("id STRING", R"([["b"]])"));
  EXPECT_THAT([&] { Feed(0, 2); }, Fails(kChangesUnavailable, "version 1", kFeed));
  EXPECT_THAT([&] { Feed(3); }, Fails(kChangesUnavailable, "version 3", "replaced"));
  EXPECT_THAT([&] { Feed(5); }, Fails(kVersionNotFound, "0 to 4"));
  EXPECT_THAT([&] { Feed(4, 3); }, Fails(kInvalidArgument));
  EXPECT_THAT(Feed(4), ElementsAre("b|insert|4"));
}

TEST_F(ChangeFeed, ANameThatCameToMeanAnotherColumnIsNotRead) {
  Set(kMapping, "name");
  table_.Alter(alter::DropColumns{{"v"}});
  table_.Alter(alter::RenameColumn{"id", "v"});
  const Version dropped = table_.DropFeature({"columnMapping"}).version;
  EXPECT_THAT([&] { Feed(0); }, Fails(kChangesUnavailable, "version 4"));

  const WriteOptions replace{.mode = WriteMode::kOverwrite, .schema_mode = SchemaMode::kOverwrite};
  table_.Write(Counted(7, 1), {.schema_mode = SchemaMode::kMerge});
  table_.Write(RowsOf("v BIGINT", "[]"), replace);
  EXPECT_EQ(Feed(dropped).size(), 4);
  table_.Alter(alter::AddColumns{{{{"id", "BIGINT"}}}});
  EXPECT_THAT([&] { Feed(dropped); }, Fails(kChangesUnavailable));
}

TEST_F(ChangeFeed, TimesChooseTheVersionsBetweenThem) {
  table_.Write(Counted(3, 1));
  table_.Write(Counted(4, 1));
  for (const Version version : {0, 1, 2}) SetFileMillis(LogFile(version), 1000 * (version + 1));
  const auto between = [&](std::int64_t from, std::int64_t to) {
    return SortedIds(Open().Changes({.from_timestamp = Timestamp(std::chrono::milliseconds(from)),
                                     .to_timestamp = Timestamp(std::chrono::milliseconds(to))}));
  };
  EXPECT_EQ(between(2000, 2000), Ids{3});
  EXPECT_EQ(between(1001, 2999), Ids{3});
  EXPECT_EQ(between(0, 9000), (Ids{1, 2, 3, 4}));
  EXPECT_THAT([&] { between(3001, 9000); }, Fails(kVersionNotFound));
  EXPECT_THAT(ColumnTexts(Open().Changes({2}), "_commit_timestamp"),
              ElementsAre(HasSubstr("00:00:03")));
}

using OldChangeFeed = OpsTest;

TEST_F(OldChangeFeed, ARemoveThatHasOnlyAPathStillGivesItsPartition) {
  table_.Write(IdRows({1}, "a"), {.partition_by = Texts{"p"}, .properties = {{kFeed, "true"}}});
  CommitLines(1, {{{"remove", {{"path", Actions(0, "add")[0]["path"]}, {"dataChange", true}}}}});
  EXPECT_THAT(Feed(1), ElementsAre("1|a|delete|1"));
}

}  // namespace
}  // namespace fluvial

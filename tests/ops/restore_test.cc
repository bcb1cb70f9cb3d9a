#include "ops_fixture.h"

namespace fluvial {
namespace {

using Restoring = OpsTest;

TEST_F(Restoring, TellsAFileFromItselfWithAVector) {
  table_.Write(IdRows({1, 2, 3, 4, 5, 6}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 2"});
  EXPECT_EQ(table_.Restore({0}).version, 2);
  EXPECT_EQ(ReadIds().size(), 6);
  EXPECT_TRUE(Actions(2, "remove").at(0).contains("deletionVector"));
  EXPECT_FALSE(Actions(2, "add").at(0).contains("deletionVector"));

  VacuumAll();
  const Version latest = table_.Latest().version();
  EXPECT_THAT([&] { table_.Restore({1}); }, Fails(kFileNotFound, "deletion_vector_", "vacuum"));
  EXPECT_EQ(table_.Latest().version(), latest);
}

TEST_F(Restoring, BringsBackColumnsAndPropertiesButKeepsTheProtocol) {
  table_.Write(Counted(1, 1, 5));
  Set(kMapping, "name");
  table_.Alter(alter::DropColumns{{"v"}});
  Set(kVectors);
  table_.Restore({1});
  EXPECT_THAT(Read(), ElementsAre("1|5"));
  EXPECT_FALSE(table_.Latest().properties().contains(kVectors));
  EXPECT_THAT(Actions(4, "protocol"), IsEmpty());
  table_.Restore({0});
  table_.Write(Counted(2, 1, 6));
  EXPECT_THAT(Read(), ElementsAre("1|5", "2|6"));
}

TEST_F(Restoring, DoesNotGiveOutAColumnIdAgain) {
  table_.Write(IdRows({1}), {.properties = {{kMapping, "id"}}});
  table_.Alter(alter::AddColumns{{{{"a", "INT"}}}});
  table_.Restore({0});
  EXPECT_EQ(table_.Latest().properties().at("delta.columnMapping.maxColumnId"), "2");
}

TEST_F(Restoring, BringsBackRowIdsThatWereDropped) {
  table_.Write(IdRows({1, 2}), {.properties = {{kTracking, "true"}}});
  table_.DropFeature({"rowTracking"});
  table_.Restore({0});
  table_.Write(IdRows({3}));
  EXPECT_THAT(RowIdsOf(Open().Latest()),
              ElementsAre(std::pair(1, 0), std::pair(2, 1), std::pair(3, 2)));
}

TEST_F(Restoring, RemembersTheNumbersOfAnIdentityColumnThatWasDropped) {
  table_.Create(
      {.columns = {{.name = "n", .type = "BIGINT", .identity = Identity()}, {"id", "BIGINT"}},
       .properties = {{kMapping, "name"}}});
  table_.Write(IdRows({7, 8}));
  table_.Alter(alter::DropColumns{{"n"}});
  table_.Restore({0});
  table_.Write(IdRows({9}));
  EXPECT_THAT(Read(), ElementsAre("3|9"));
}

class Cloning : public OpsTest {
 protected:
  Table source_{scratch_ / "50% of a source"};
};

TEST_F(Cloning, SharesFilesAndVectorsAndLeavesTheSourceAlone) {
  source_.Write(IdRows({1, 2, 3}, "a:b"),
                {.partition_by = Texts{"p"},
                 .properties = {{kVectors, "true"}, {kMapping, "name"}, {kTracking, "true"}}});
  source_.Delete({"id = 1"});
  table_.CloneFrom(source_.Latest());
  EXPECT_THAT(DataFilesOnDisk(), IsEmpty());
  EXPECT_THAT(Read(), ElementsAre("2|a:b", "3|a:b"));

  table_.Update({{{"id", "4"}}, "id = 2"});
  table_.Write(IdRows({5}, "c"));
  EXPECT_THAT(RowIdsOf(table_.Latest()),
              ElementsAre(std::pair(3, 2), std::pair(4, 1), std::pair(5, 4)));
  table_.Delete({});
  VacuumAll();
  EXPECT_EQ(SortedIds(source_.Latest().Scan()), (Ids{2, 3}));
}

TEST_F(Cloning, ReplacesATableOnlyWhenAsked) {
  source_.Write(IdRows({1}));
  table_.CloneFrom(source_.Latest(), {.properties = {{kMapping, "name"}}});
  EXPECT_EQ(ReadIds(), Ids{1});
  source_.Write(IdRows({2}));
  EXPECT_THAT([&] { table_.CloneFrom(source_.Latest()); }, Fails(kTableExists));
  EXPECT_FALSE(table_.CloneFrom(source_.Latest(), {IfExists::kIgnore}).committed);
  table_.CloneFrom(source_.Latest(), {IfExists::kReplace});
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
  EXPECT_THAT([&] { table_.CloneFrom(table_.AtVersion(0), {IfExists::kReplace}); },
              Fails(kInvalidArgument, "itself"));
}

TEST_F(Cloning, BackOverItsSourceLeavesTheSourcesOwnFilesAsTheyAre) {
  table_.Write(IdRows({1}));
  source_.CloneFrom(table_.Latest());
  source_.Write(IdRows({2}));
  table_.CloneFrom(source_.Latest(), {IfExists::kReplace});
  EXPECT_THAT(Actions(1, "remove"), IsEmpty());
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
}

using Manifests = OpsTest;

TEST_F(Manifests, ASlowWriterDoesNotLeaveItsOlderListInPlace) {
  table_.Write(IdRows({1}),
               {.properties = {{"delta.compatibility.symlinkFormatManifest.enabled", "true"}}});
  bool done = false;
  store_->before = [&](const Request& request) {
    if (request.Is("close", "manifest") && !std::exchange(done, true)) Table(path_).Delete({});
  };
  table_.Write(IdRows({2}));
  EXPECT_TRUE(done);
  EXPECT_EQ(ReadText(path_ + "/_symlink_format_manifest/manifest"), "");
}

TEST_F(Manifests, FollowEveryCommitOnceSwitchedOn) {
  const std::string folder = path_ + "/_symlink_format_manifest/";
  table_.Write(IdRows({1}, "a b"), kByP);
  table_.GenerateManifests();
  EXPECT_EQ(ReadText(folder + "p=a b/manifest"),
            "file:" + path_ + "/" + DataFilesOnDisk().back() + "\n");
  Set("delta.compatibility.symlinkFormatManifest.enabled");
  table_.Write(IdRows({2}, "c"), kOverwrite);
  EXPECT_FALSE(std::filesystem::exists(folder + "p=a b"));
  EXPECT_THAT(ReadText(folder + "p=c/manifest"), HasSubstr("/p=c/part-"));
  EXPECT_THAT([&] { Set(kVectors); }, Fails(kInvalidArgument, "manifests"));
}

}  // namespace
}  // namespace fluvial

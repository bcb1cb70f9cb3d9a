#include "bridge/log_access.h"

#include "base/text.h"
#include "ops/ops_fixture.h"

namespace fluvial::bridge {
namespace {

class LogAccess : public OpsTest {
 protected:
  Texts ActionNames(bool flatten) const {
    return Collect(AddActions(table_.Latest(), flatten))->schema()->field_names();
  }
};

TEST_F(LogAccess, AddActionsHaveOnlyTheColumnsThatTheTableHasUseFor) {
  table_.Write(RowsOf("id BIGINT, s STRUCT<a: INT>, b BINARY, p STRING",
                      R"([[1, [5], "x", "a%"], [2, [6], null, "a%"]])"),
               {.partition_by = Texts{"p"}, .properties = {{kVectors, "true"}}});
  EXPECT_EQ(Join(ActionNames(false)),
            "path, size_bytes, modification_time, num_records, null_count, min, max, partition");
  EXPECT_EQ(Join(ActionNames(true)),
            "path, size_bytes, modification_time, num_records, null_count.id, null_count.s.a, "
            "null_count.b, min.id, min.s.a, max.id, max.s.a, partition.p");
  const auto column = [&](const char* name) {
    return ColumnTexts(AddActions(table_.Latest(), true), name);
  };
  EXPECT_THAT(column("path"), ElementsAre(Actions(0, "add")[0]["path"].get<std::string>()));
  EXPECT_THAT(column("max.s.a"), ElementsAre("6"));
  EXPECT_THAT(column("partition.p"), ElementsAre("a%"));
  table_.Delete({"id = 1"});
  table_.Write(IdRows({3}, "b"));
  EXPECT_THAT(column("deletion_vector.cardinality"), ElementsAre("1", "null"));
  table_.Delete({});
  EXPECT_THAT(column("min.id"), IsEmpty());
}

TEST_F(LogAccess, VectorsAndCountsLeaveOutDeletedRows) {
  table_.Write(IdRows({1, 2, 3}, "a b"),
               {.partition_by = Texts{"p"}, .properties = {{kVectors, "true"}}});
  table_.Write(IdRows({4}, "c"));
  EditCommit(1, "add", [](Json& add) { add.erase("stats"); });
  EXPECT_EQ(Collect(DeletionVectors(Open().Latest(), {}))->num_rows(), 0);
  Open().Delete({"id = 2"});
  EXPECT_EQ(CountLoggedRows(Open().Latest()), 2);
  EXPECT_THAT(RowTexts(DeletionVectors(Open().Latest(), {})),
              ElementsAre(testing::AllOf(testing::StartsWith("file://" + path_ + "/p=a%20b/"),
                                         testing::EndsWith("[true, false, true]"))));
}

TEST_F(LogAccess, AnOldVersionIsCheckpointedOnlyIntoItsOwnLog) {
  table_.Write(IdRows({1}));
  const Snapshot old = table_.Latest();
  table_.Write(IdRows({2}));
  Checkpoint(table_.Latest());
  Checkpoint(old);
  EXPECT_EQ(ParseJson(ReadText(path_ + "/_delta_log/_last_checkpoint"))["version"], 1);
  EXPECT_EQ(table_.Verify().checkpoints, 2);
  EXPECT_THAT(table_.Verify().problems, IsEmpty());
  environment_->shift_millis = 40 * kDayMillis;
  table_.CleanLog();
  EXPECT_THAT([&] { Checkpoint(old); }, Fails(kVersionNotFound));

  std::filesystem::remove_all(path_);
  EXPECT_THAT([&] { Checkpoint(old); }, Fails(kTableReplaced));
  Open().Write(IdRows({9}));
  EXPECT_THAT([&] { Checkpoint(old); }, Fails(kTableReplaced));
  EXPECT_EQ(ReadIds(), Ids{9});
}

TEST_F(LogAccess, ACompactionCanStandInForItsCommits) {
  table_.Write(IdRows({1, 2, 3}), {.properties = {{kVectors, "true"}, {kTracking, "true"}}});
  table_.Write(IdRows({4}), {}, {.app_version = AppVersion{"job", 1}});
  table_.Delete({"id = 1"});
  table_.Delete({"id IN (2, 4)"});
  Set(kFeed);
  table_.Write(IdRows({5, 6}), {}, {.app_version = AppVersion{"job", 2}});
  table_.Update({.set = {{"id", "7"}}, .where = "id = 6"});
  EXPECT_THAT([&] { CompactLog(table_, 1, 1); }, Fails(kInvalidArgument));
  EXPECT_THAT([&] { CompactLog(table_, 1, INT64_MAX); }, Fails(kVersionNotFound, "version 7"));
  CompactLog(table_, 1, 6);
  table_.Write(IdRows({8}));
  for (Version version = 1; version <= 6; ++version) std::filesystem::remove(LogFile(version));
  EXPECT_EQ(ReadIds(), (Ids{3, 5, 7, 8}));
  EXPECT_EQ(Open().Latest().app_version("job"), 2);
  EXPECT_EQ(Open().Latest().properties(), table_.Latest().properties());
  EXPECT_EQ(RowIdsOf(Open().Latest()), RowIdsOf(table_.Latest()));
}

}  // namespace
}  // namespace fluvial::bridge

#include "ops_fixture.h"

namespace fluvial {
namespace {

class Vacuuming : public OpsTest {
 protected:
  void AgeAllFiles(std::int64_t days) const {
    for (const std::string& file : DataFilesOnDisk())
      SetFileMillis(path_ + "/" + file, environment_->NowMillis() - days * kDayMillis);
  }
  VacuumResult Execute() const { return table_.Vacuum({.dry_run = false}); }
};

TEST_F(Vacuuming, ComparesPathsUnescapedAndReallyDeletes) {
  table_.Write(IdRows({1}, "07:30"), kByP);
  const Texts expired = DataFilesOnDisk();
  table_.Write(IdRows({2}, "07:30"), kOverwrite);
  environment_->shift_millis = 8 * kDayMillis;
  EXPECT_EQ(table_.Vacuum().files, expired);
  EXPECT_EQ(DataFilesOnDisk().size(), 2);
  EXPECT_EQ(table_.Latest().version(), 1);

  EXPECT_EQ(Execute().files, expired);
  EXPECT_THAT(DataFilesOnDisk(), ElementsAre(testing::StartsWith("p=07%3A30/")));
  EXPECT_THAT(Read(), ElementsAre("2|07:30"));
  EXPECT_THAT(ColumnTexts(table_.History({2}), "operation"),
              ElementsAre("VACUUM END", "VACUUM START"));
  EXPECT_THAT([&] { ReadAt(0); }, Fails(kFileNotFound, "vacuumed"));
}

TEST_F(Vacuuming, ARemovedFileAgesFromItsRemovalAndAnUnlistedOneFromItsWriting) {
  table_.Write(IdRows({1, 2, 3}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 1"});
  table_.Write(IdRows({4, 5}));
  table_.Optimize();
  table_.Delete({"id = 4"});
  WriteText(path_ + "/crashed.parquet", "x");
  AgeAllFiles(60);
  WriteText(path_ + "/running.parquet", "x");
  environment_->shift_millis = kHourMillis;
  EXPECT_THAT(Execute().files, ElementsAre("crashed.parquet"));
  EXPECT_THAT(ReadAt(2), ElementsAre("2", "3", "4", "5"));

  environment_->shift_millis = 8 * kDayMillis;
  EXPECT_EQ(Execute().files.size(), 4);
  EXPECT_EQ(ReadIds(), (Ids{2, 3, 5}));
}

TEST_F(Vacuuming, AShorterRetentionMustBeForcedAndALongerOneOutlastsCheckpoints) {
  table_.Write(IdRows({1}));
  AgeAllFiles(60);
  table_.Delete({});
  EXPECT_THAT([&] { table_.Vacuum({.retention = std::chrono::hours(167)}); },
              Fails(kInvalidArgument, "168 hours", "force"));
  environment_->shift_millis = 10 * kDayMillis;
  table_.Checkpoint();
  EXPECT_THAT(Open().Vacuum({.retention = std::chrono::days(20)}).files, IsEmpty());
  EXPECT_EQ(Open().Vacuum().files.size(), 1);
}

TEST_F(Vacuuming, LeavesWhatIsNotTheTables) {
  table_.Write(RowsOf("id INT, _p INT", "[[1, 1]]"), {.partition_by = Texts{"_p"}});
  const Texts own = DataFilesOnDisk();
  table_.Delete({});
  Table(path_ + "/inner").Write(IdRows({1}));
  for (const char* name : {"/notes.csv", "/_checkpoints/state.parquet", "/../outside/old.parquet"})
    WriteText(path_ + name, "x");
  std::filesystem::create_directory_symlink(scratch_ / "outside", path_ + "/link");
  const VacuumResult result = VacuumAll();
  EXPECT_EQ(result.files, own);
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr("notes.csv")));
}

TEST_F(Vacuuming, KeepsAFileThatTheLogNamesByAnotherWay) {
  table_.Write(IdRows({1}));
  std::filesystem::create_directory_symlink(path_, scratch_ / "alias");
  EditCommit(0, "add", [&](Json& add) {
    add["path"] = "file://" + scratch_ / "alias/" + add["path"].get<std::string>();
  });
  EXPECT_THAT(VacuumAll().files, IsEmpty());
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(Vacuuming, SparesWhatARestoreBringsBackMeanwhile) {
  table_.Write(IdRows({1}));
  table_.Delete({});
  bool done = false;
  store_->before = [&](const Request& request) {
    if (request.Is("put", ".json") && !std::exchange(done, true)) Table(path_).Restore({0});
  };
  EXPECT_THAT(VacuumAll().files, IsEmpty());
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(Vacuuming, RefusesATableWithAFeatureThatItDoesNotKnow) {
  table_.Write(IdRows({1}));
  CommitLines(
      1,
      {Json::parse(
          R"({"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["futureThing"]}})")});
  EXPECT_THAT([&] { table_.Vacuum(); }, Fails(kUnsupportedFeature, "futureThing"));
}

/// Versions 0 to 21, with checkpoints at 10 and 20.
class LogCleanup : public OpsTest {
 protected:
  LogCleanup() {
    for (std::int64_t id = 0; id <= 21; ++id) table_.Write(IdRows({id}));
  }
  void ExpireUpTo(Version last) const {
    for (Version version = 0; version <= last; ++version)
      SetFileMillis(LogFile(version), environment_->NowMillis() - 40 * kDayMillis + version);
  }
};

TEST_F(LogCleanup, DeletesOnlyBelowTheLastExpiredCheckpoint) {
  ExpireUpTo(9);
  EXPECT_EQ(Open().CleanLog(), 0);
  ExpireUpTo(14);
  EXPECT_EQ(Open().CleanLog(), 20);
  EXPECT_FALSE(std::filesystem::exists(LogFile(9)));
  EXPECT_TRUE(std::filesystem::exists(LogFile(10)));
  EXPECT_EQ(ReadAt(15).size(), 16);
  EXPECT_THAT([&] { ReadAt(9); }, Fails(kVersionNotFound, "10 to 21"));
  EXPECT_THAT(Open().Verify().problems, IsEmpty());
}

TEST_F(LogCleanup, ARivalThatTakesTheCheckpointToBeKeptIsNoDamage) {
  ExpireUpTo(14);
  bool is_due = true;
  store_->before = [&](const Request& request) {
    if (!request.Is("open", "10.checkpoint.parquet") || !std::exchange(is_due, false)) return;
    ExpireUpTo(21);
    EXPECT_GT(Table(path_).CleanLog(), 0);
  };
  EXPECT_EQ(Open({.threads = 1}).CleanLog(), 0);
  EXPECT_FALSE(is_due);
}

/// Another process checkpoints and cleans the log just before one of its commits is opened.
class BesideCleanup : public OpsTest {
 protected:
  BesideCleanup() {
    for (const std::int64_t id : {1, 2, 3})
      table_.Write(IdRows({id}), {.properties = {{"delta.enableInCommitTimestamps", "true"}}});
    reader_.Latest();
    environment_->shift_millis += 40 * kDayMillis;
    store_->before = [this](const Request& request) {
      if (!request.Is("open", "0.json") || !std::exchange(is_due_, false)) return;
      table_.Checkpoint();
      EXPECT_GT(table_.CleanLog(), 0);
    };
  }
  void TearDown() override { EXPECT_FALSE(is_due_); }

  const Table reader_ = Open({.threads = 1});
  bool is_due_ = true;
};

TEST_F(BesideCleanup, TheNewestVersionIsRead) {
  EXPECT_THAT(SortedIds(Open({.threads = 1}).Latest().Scan()), ElementsAre(1, 2, 3));
}

TEST_F(BesideCleanup, TheHistoryHasWhatIsLeft) {
  EXPECT_THAT(SortedIds(reader_.History()), ElementsAre(2));
}

TEST_F(BesideCleanup, ATimeIsFound) {
  const Timestamp now{std::chrono::milliseconds(environment_->NowMillis())};
  EXPECT_EQ(reader_.AtTimestamp(now).version(), 2);
}

TEST_F(BesideCleanup, VerifyFindsNoDamage) { EXPECT_THAT(reader_.Verify().problems, IsEmpty()); }

TEST_F(BesideCleanup, AnotherCleanupFindsNothingToDo) { EXPECT_EQ(reader_.CleanLog(), 0); }

TEST_F(OpsTest, ACleanupSyncsAwayACheckpointBeforeItsSidecars) {
  for (const std::int64_t id : {1, 2}) {
    table_.Write(IdRows({id}), {.properties = {{"delta.checkpointPolicy", "v2"}}});
    table_.Checkpoint();
  }
  environment_->shift_millis += 40 * kDayMillis;
  store_->TakeRequests();
  table_.CleanLog();
  const std::vector<Request> requests = store_->TakeRequests();
  const auto last = std::span(requests).last(3);
  EXPECT_TRUE(last[0].Is("delete", ".checkpoint.parquet"));
  EXPECT_TRUE(last[1].Is("sync", "_delta_log"));
  EXPECT_THAT(last[2].location, HasSubstr("_sidecars/"));
}

TEST_F(LogCleanup, KeepsTheCommitsWhenTheCheckpointIsDamaged) {
  ExpireUpTo(14);
  WriteText(LogFile(10, ".checkpoint.parquet"), "garbage");
  EXPECT_THAT([&] { Open().CleanLog(); }, Fails(kCorruptLog));
  EXPECT_EQ(ReadAt(15).size(), 16);
}

TEST_F(LogCleanup, AWriterThatStalledPastItDoesNotReportSuccess) {
  bool done = false;
  store_->before = [&](const Request& request) {
    if (!request.Is("put", ".json") || std::exchange(done, true)) return;
    const Table other(path_);
    other.Write(IdRows({22}));
    other.Write(IdRows({23}));
    other.Checkpoint();
    ExpireUpTo(23);
    other.CleanLog();
  };
  EXPECT_THAT([&] { table_.Write(IdRows({99})); }, Fails(kCommitStateUnknown, "cleaned up"));
  EXPECT_EQ(ReadIds().back(), 23);
}

TEST_F(LogCleanup, FollowsACheckpointUnlessSwitchedOff) {
  ExpireUpTo(14);
  Open().Alter(alter::SetProperties{
      {{"delta.checkpointInterval", "1"}, {"delta.enableExpiredLogCleanup", "false"}}});
  EXPECT_TRUE(std::filesystem::exists(LogFile(0)));
  Set("delta.enableExpiredLogCleanup");
  EXPECT_FALSE(std::filesystem::exists(LogFile(0)));
}

}  // namespace
}  // namespace fluvial

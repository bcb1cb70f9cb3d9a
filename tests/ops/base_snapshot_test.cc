#include "ops_fixture.h"

namespace fluvial {
namespace {

class BaseSnapshot : public OpsTest {
 protected:
  BaseSnapshot() {
    table_.Write(IdRows({1}, "a"), kByP);
    table_.Write(IdRows({2}, "a"));
    table_.Write(IdRows({3}, "b"));
    at_2_ = On(table_.Latest());
  }

  int CommitsOpened() const {
    return static_cast<int>(
        std::ranges::count_if(store_->TakeRequests(),
                              [](const Request& request) { return request.Is("open", ".json"); }));
  }

  TransactionOptions at_2_;
};

TEST_F(BaseSnapshot, AStaleWriterIsJudgedAgainstWhatItRead) {
  table_.Write(IdRows({4}, "a"), ReplaceWhere("p = 'a'"), at_2_);
  for (const Table& table : {table_, Open()}) {
    EXPECT_THAT([&] { table.Write(IdRows({5}, "a"), ReplaceWhere("p = 'a'"), at_2_); },
                Fails(kConcurrentAppend));
    EXPECT_THAT([&] { table.Merge(IdRows({4}, "a"), Upsert(), at_2_); }, Fails(kConcurrentAppend));
    EXPECT_THAT([&] { table.Optimize({}, at_2_); }, Fails(kConcurrentDeleteDelete));
    EXPECT_THAT([&] { table.Restore({.version = 0}, at_2_); }, Fails(kConcurrentAppend));
    EXPECT_THAT([&] { table.Alter(alter::AddConstraint{"small", "id < 4"}, {}, at_2_); },
                Fails(kConcurrentAppend));
  }
  EXPECT_EQ(table_.Delete({"p = 'b'"}, at_2_).version, 4);
  EXPECT_EQ(table_.Write(IdRows({6}, "a"), {}, at_2_).version, 5);
  EXPECT_EQ(ReadIds(), (Ids{4, 6}));
  EXPECT_EQ(SortedIds(table_.Latest().Scan()), (Ids{4, 6}));
  EXPECT_EQ(Actions(5, "commitInfo")[0]["readVersion"], 2);
  EXPECT_THAT(table_.Verify().problems, IsEmpty());
}

TEST_F(BaseSnapshot, AStaleAppendConflictsOnlyWithADefinitionOrItsOwnApplication) {
  Open().Write(IdRows({4}, "a"), {}, {.app_version = AppVersion{"job", 1}});
  const auto append = [&](const std::string& app) {
    table_.Write(IdRows({5}, "a"), {}, {.app_version = AppVersion{app, 7}, .base = at_2_.base});
  };
  EXPECT_THAT([&] { append("job"); }, Fails(kConcurrentTransaction));
  append("other");
  Set("owner", "me");
  EXPECT_THAT([&] { append("third"); }, Fails(kMetadataChanged));
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4, 5}));
}

TEST_F(BaseSnapshot, ItIsNotLoadedAgain) {
  store_->TakeRequests();
  table_.Begin();
  const std::size_t without_base = store_->TakeRequests().size();
  table_.Begin(at_2_);
  EXPECT_EQ(store_->TakeRequests().size(), without_base);
  Open().Begin(at_2_);
  EXPECT_EQ(store_->TakeRequests().size(), without_base);

  for (int i = 0; i < 3; ++i) table_.Write(IdRows({4}, "c"));
  store_->TakeRequests();
  table_.Write(IdRows({5}, "c"), {}, at_2_);
  EXPECT_EQ(CommitsOpened(), 0);
  table_.Delete({"p = 'b'"}, at_2_);
  EXPECT_EQ(CommitsOpened(), 4);
}

TEST_F(BaseSnapshot, ATableMadeAnewIsNotWrittenToWhateverItsLength) {
  std::filesystem::remove_all(path_);
  for (std::int64_t id = 10; id < 15; ++id) {
    EXPECT_THAT([&] { table_.Write(IdRows({0}, "a"), {}, at_2_); }, Fails(kTableReplaced));
    EXPECT_THAT([&] { table_.Delete({}, at_2_); }, Fails(kTableReplaced));
    EXPECT_THAT([&] { Open().Delete({"false"}, at_2_); }, Fails(kTableReplaced));
    EXPECT_THAT([&] { table_.Vacuum({}, at_2_); }, Fails(kTableReplaced));
    EXPECT_THAT([&] { table_.Repair({}, at_2_); }, Fails(kTableReplaced));
    EXPECT_THAT([&] { table_.DropFeature({"deletionVectors"}, at_2_); }, Fails(kTableReplaced));
    Open().Write(IdRows({id}, "a"), kByP);
    table_.Latest();
  }
  EXPECT_EQ(ReadIds(), (Ids{10, 11, 12, 13, 14}));
  // The old table's snapshot of this version is still alive.
  EXPECT_TRUE(table_.Delete({"id = 11"}, On(table_.AtVersion(2))).committed);
  EXPECT_TRUE(table_.Delete({"id = 10"}, On(table_.Latest())).committed);
}

TEST_F(BaseSnapshot, ATouchedCommitIsTheSameButARewrittenOneIsNot) {
  const std::string text = ReadText(LogFile(2));
  WriteText(LogFile(2, ".copy"), text);
  std::filesystem::rename(LogFile(2, ".copy"), LogFile(2));
  SetFileMillis(LogFile(2), 1000);
  EXPECT_NO_THROW(table_.Begin(at_2_));
  for (const char* ending : {".json", ".crc"}) std::filesystem::remove(LogFile(2, ending));
  Open().Write(IdRows({9}, "b"));
  EXPECT_THAT([&] { table_.Delete({}, at_2_); }, Fails(kTableReplaced));
}

TEST_F(BaseSnapshot, OnlyAnAppendGetsPastCommitsThatWereCleanedAway) {
  for (int i = 0; i < 3; ++i) Open().Write(IdRows({4}, "c"));
  Open().Checkpoint();
  environment_->shift_millis = 40 * kDayMillis;
  ASSERT_GT(Open().CleanLog(), 0);
  EXPECT_THAT([&] { table_.Delete({"p = 'a'"}, at_2_); }, Fails(kVersionNotFound));
  EXPECT_EQ(table_.Write(IdRows({5}, "c"), {}, at_2_).version, 6);
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4, 4, 4, 5}));
}

TEST_F(BaseSnapshot, OneOfAnotherLocationIsRefusedThoughItIsACopy) {
  std::filesystem::copy(path_, path_ + "-copy", std::filesystem::copy_options::recursive);
  const TransactionOptions other = On(Table(path_ + "-copy").Latest());
  const auto is_refused = Fails(kInvalidArgument, "same location");
  EXPECT_THAT([&] { table_.Begin(other); }, is_refused);
  EXPECT_THAT([&] { table_.Optimize({}, other); }, is_refused);
  EXPECT_THAT([&] { table_.Vacuum({}, other); }, is_refused);
  EXPECT_THAT([&] { table_.Repair({}, other); }, is_refused);
  EXPECT_THAT([&] { table_.DropFeature({"deletionVectors"}, other); }, is_refused);
}

TEST_F(BaseSnapshot, FindingNoRowsConflictsWithRowsThatCameSince) {
  Open().Write(IdRows({9}, "c"));
  EXPECT_THAT([&] { table_.Delete({"id = 9"}, at_2_); }, Fails(kConcurrentAppend));
  EXPECT_THAT([&] { table_.Update({.set = {{"id", "0"}}, .where = "id = 9"}, at_2_); },
              Fails(kConcurrentAppend));
  EXPECT_THAT([&] { table_.Write(IdRows({}, "c"), ReplaceWhere("p = 'c'"), at_2_); },
              Fails(kConcurrentAppend));
  MergeOptions update_only = Upsert();
  update_only.clauses.pop_back();
  EXPECT_THAT([&] { table_.Merge(IdRows({9}, "c"), update_only, at_2_); },
              Fails(kConcurrentAppend));
  EXPECT_FALSE(table_.Delete({"id = 8"}, at_2_).committed);
  EXPECT_EQ(table_.Latest().version(), 3);
}

TEST_F(BaseSnapshot, AnAlterationThatFindsNothingToDoConflictsWithALaterOne) {
  Set("owner", "me");
  const TransactionOptions mine = On(table_.Latest());
  const alter::SetProperties claim{{{"owner", "me"}}};
  Open().Write(IdRows({9}, "c"));
  EXPECT_FALSE(table_.Alter(claim, {}, mine).committed);
  Set("owner", "you");
  EXPECT_THAT([&] { table_.Alter(claim, {}, mine); }, Fails(kMetadataChanged));
}

TEST_F(BaseSnapshot, ClusteringAsBeforeConflictsWithALaterClustering) {
  const Table table(path_ + "-clustered");
  table.Write(IdRows({1}, "a"));
  table.Alter(alter::ClusterBy{{"id"}});
  const TransactionOptions by_id = On(table.Latest());
  table.Alter(alter::ClusterBy{{"p"}});
  EXPECT_THAT([&] { table.Alter(alter::ClusterBy{{"id"}}, {}, by_id); },
              Fails(kConcurrentTransaction));
}

TEST_F(BaseSnapshot, AnIdentityThatWasInSyncConflictsWithRowsThatCameSince) {
  const Table table(path_ + "-numbered");
  table.Create({.columns = {{.name = "id",
                             .type = "BIGINT",
                             .identity = Identity{.allows_explicit_values = true}}}});
  const TransactionOptions empty = On(table.Latest());
  table.Write(IdRows({7}));
  const alter::ChangeColumn sync{.column = "id", .sync_identity = true};
  EXPECT_THAT([&] { table.Alter(sync, {}, empty); }, Fails(kConcurrentAppend));
}

TEST_F(BaseSnapshot, FindingNothingToPurgeConflictsWithALaterDeletionVector) {
  Set(kVectors);
  const TransactionOptions clean = On(table_.Latest());
  table_.Write(IdRows({4, 5}, "c"));
  EXPECT_FALSE(table_.Purge({}, clean).committed);
  table_.Delete({"id = 4"});
  EXPECT_FALSE(table_.Purge({.where = "p = 'a'"}, clean).committed);
  EXPECT_THAT([&] { table_.Purge({}, clean); }, Fails(kConcurrentAppend));
}

TEST_F(BaseSnapshot, AnEmptyAppendAndARepeatSucceedWhateverCameSince) {
  table_.Write(IdRows({4}, "a"), {}, {.app_version = AppVersion{"job", 1}});
  TransactionOptions repeat = On(table_.Latest());
  repeat.app_version = AppVersion{"job", 1};
  table_.Write(IdRows({5}, "a"));
  Set("owner", "me");
  EXPECT_FALSE(table_.Write(IdRows({}, "a"), {}, at_2_).committed);
  EXPECT_FALSE(table_.Delete({}, repeat).committed);
  EXPECT_FALSE(table_.Alter(alter::SetComment{"x"}, {}, repeat).committed);
}

TEST_F(BaseSnapshot, AVacuumedFileIsAConflictButALostOneIsNot) {
  table_.Delete({"p = 'a'"});
  VacuumAll();
  const auto is_conflict = Fails(kConcurrentDeleteRead, "now gone");
  EXPECT_THAT([&] { table_.Update({.set = {{"id", "0"}}, .where = "id = 1"}, at_2_); },
              is_conflict);
  EXPECT_THAT([&] { table_.Merge(IdRows({1}, "a"), Upsert(), at_2_); }, is_conflict);
  EXPECT_THAT([&] { table_.Optimize({}, at_2_); }, is_conflict);
  EXPECT_THAT(table_.Repair({}, at_2_).files, IsEmpty());
  std::filesystem::remove_all(path_ + "/p=b");
  EXPECT_THAT([&] { table_.Update({.set = {{"id", "0"}}, .where = "id = 3"}, at_2_); },
              Fails(kFileNotFound));
}

TEST_F(BaseSnapshot, AVacuumedDeletionVectorIsAConflict) {
  Set(kVectors);
  table_.Write(IdRows({4, 5, 6}, "c"));
  table_.Delete({"id = 4"});
  const TransactionOptions stale = On(table_.Latest());
  table_.Delete({"id = 5"});
  VacuumAll();
  EXPECT_THAT([&] { table_.Delete({"id = 6"}, stale); },
              Fails(kConcurrentDeleteRead, "deletion_vector"));
}

TEST_F(BaseSnapshot, AFeatureThatWasSwitchedOnSinceIsNotDropped) {
  Set("delta.feature.deletionVectors", "supported");
  const TransactionOptions off = On(table_.Latest());
  Set(kVectors);
  EXPECT_THAT([&] { table_.DropFeature({"deletionVectors"}, off); }, Fails(kMetadataChanged));
  EXPECT_EQ(table_.Latest().version(), 4);
}

TEST_F(BaseSnapshot, AVacuumJudgesByTheNewestVersion) {
  environment_->shift_millis = 8 * kDayMillis;
  EXPECT_THAT(table_.Vacuum({.dry_run = false}, On(table_.AtVersion(0))).files, IsEmpty());
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3}));
}

TEST_F(BaseSnapshot, AFeatureIsDroppedInSeveralCommitsFromThere) {
  Set(kVectors);
  table_.DropFeature({"deletionVectors"},
                     {.base = On(table_.Latest()).base, .more_app_versions = {{"job", 1}}});
  EXPECT_THAT(ColumnTexts(table_.History({1}), "operation"), ElementsAre("DROP FEATURE"));
}

TEST_F(BaseSnapshot, RetriesAreCounted) {
  int rivals = 0;
  const auto append_against = [&](int rival_count, int max_retries) {
    rivals = rival_count;
    const auto race = [&](const Progress& progress) {
      if (progress.activity == "committing" && rivals-- > 0) Open().Write(IdRows({0}, "z"));
    };
    table_.Write(IdRows({7}, "a"), {.control = {.on_progress = race}},
                 {.max_retries = max_retries});
  };
  EXPECT_THAT([&] { append_against(1, 0); }, Fails(kTooManyRetries));
  EXPECT_THAT([&] { append_against(3, 2); }, Fails(kTooManyRetries));
  EXPECT_THAT([&] { append_against(0, -1); }, Fails(kInvalidArgument));
  EXPECT_THAT([&] { table_.Write(IdRows({7}, "a"), {}, {.base = at_2_.base, .max_retries = 0}); },
              Fails(kTooManyRetries));
  append_against(0, 0);
  append_against(2, 2);
  EXPECT_EQ(ReadIds("id = 7"), (Ids{7, 7}));
  EXPECT_EQ(DataFilesOnDisk().size(), LiveFiles().size());
}

}  // namespace
}  // namespace fluvial

#include <filesystem>
#include <numeric>
#include <thread>

#include "data/scan.h"
#include "log/transaction.h"
#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;

/// Version 0 has the ids 1 and 2 in the partition a, and version 1 adds 3 in b.
class Conflict : public TableTest {
 protected:
  Conflict() {
    table_.Write(IdRows({1, 2}, "a"), kByP);
    table_.Write(IdRows({3}, "b"));
  }

  LogTransaction BeginInLog() const { return {std::make_shared<TableLog>(Context()), {}}; }

  /// Stages the removal of the oldest file without having read it, as a repair might.
  void StageBlindRemoval(LogTransaction& transaction) const {
    const FileAction file = SelectFiles(*transaction.view(), {}, 1).at(0).action();
    transaction.Stage({.operation = "FSCK", .files = {file.AsRemoval(0)}}, NewFiles(store_));
  }
};

TEST_F(Conflict, TwoBlindAppendsBothCommit) {
  Transaction first = Open().Begin();
  Transaction second = Open().Begin();
  first.Write(IdRows({4}, "a"));
  second.Write(IdRows({5}, "a"));
  EXPECT_EQ(std::move(second).Commit().version, 2);
  EXPECT_EQ(std::move(first).Commit().version, 3);
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4, 5}));
  EXPECT_EQ(Actions(3, "commitInfo")[0]["readVersion"], 1);
}

TEST_F(Conflict, ABlindAppendFollowsAnOverwrite) {
  Transaction append = Open().Begin();
  append.Write(IdRows({4}, "a"));
  table_.Write(IdRows({9}, "a"), kOverwrite);
  std::move(append).Commit();
  EXPECT_EQ(ReadIds(), (Ids{4, 9}));
}

TEST_F(Conflict, TheSecondOverwriteOfAPartitionLosesAndLeavesNothing) {
  Transaction first = Open().Begin();
  Transaction second = Open().Begin();
  first.Write(IdRows({4}, "a"), ReplaceWhere("p = 'a'"));
  second.Write(IdRows({5}, "a"), ReplaceWhere("p = 'a'"));
  std::move(first).Commit();
  EXPECT_THAT([&] { std::move(second).Commit(); },
              Fails(kConcurrentAppend, "version 2", "try again"));
  EXPECT_EQ(ReadIds(), (Ids{3, 4}));
  EXPECT_EQ(DataFilesOnDisk().size(), 3);
}

TEST_F(Conflict, OverwritesOfDifferentPartitionsBothCommit) {
  Transaction first = Open().Begin();
  Transaction second = Open().Begin();
  first.Write(IdRows({4}, "a"), ReplaceWhere("p = 'a'"));
  second.Write(IdRows({5}, "b"), {.mode = WriteMode::kOverwritePartitions});
  std::move(first).Commit();
  std::move(second).Commit();
  EXPECT_EQ(ReadIds(), (Ids{4, 5}));
}

TEST_F(Conflict, ADynamicOverwriteLosesToAnAppendToItsNewPartition) {
  Transaction overwrite = Open().Begin();
  overwrite.Write(IdRows({4}, "c"), {.mode = WriteMode::kOverwritePartitions});
  table_.Write(IdRows({5}, "c"));
  EXPECT_THAT([&] { std::move(overwrite).Commit(); }, Fails(kConcurrentAppend));
}

TEST_F(Conflict, TwoInsertsOfAKeyThatNeitherFoundDoNotBothCommit) {
  Transaction first = Open().Begin();
  Transaction second = Open().Begin();
  for (Transaction* each : {&first, &second}) {
    EXPECT_EQ(SortedIds(each->Scan({.filter = "id = 7"})), Ids{});
    each->Write(IdRows({7}, "a"));
  }
  std::move(first).Commit();
  EXPECT_THAT([&] { std::move(second).Commit(); }, Fails(kConcurrentAppend));
  EXPECT_EQ(ReadIds("id = 7"), Ids{7});
}

TEST_F(Conflict, AnAppendOutsideWhatWasReadDoesNotConflict) {
  Transaction reader = Open().Begin();
  Collect(reader.Scan({.filter = "id = 7"}));
  reader.Write(IdRows({7}, "a"));
  table_.Write(IdRows({8}, "a"));
  EXPECT_EQ(std::move(reader).Commit().version, 3);
}

TEST_F(Conflict, EveryWinnerIsCheckedNotOnlyTheLast) {
  Transaction overwrite = Open().Begin();
  overwrite.Write(IdRows({4}, "a"), ReplaceWhere("p = 'a'"));
  table_.Write(IdRows({5}, "b"));
  table_.Write(IdRows({6}, "a"));
  table_.Write(IdRows({7}, "b"));
  EXPECT_THAT([&] { std::move(overwrite).Commit(); }, Fails(kConcurrentAppend, "version 3"));
}

TEST_F(Conflict, AWinnerBetweenTheLastLookAndTheClaimIsCheckedToo) {
  store_->before = [&](const Request& request) {
    if (!request.Is("put", "2.json")) return;
    store_->before = nullptr;
    Table(path_).Write(IdRows({5}, "a"));
  };
  EXPECT_THAT([&] { table_.Write(IdRows({4}, "a"), kOverwrite); }, Fails(kConcurrentAppend));
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 5}));
}

TEST_F(Conflict, SerializableRefusesWhatWriteSerializableReorders) {
  Transaction strict = Open().Begin();
  Transaction relaxed = Open().Begin({.isolation = Isolation::kWriteSerializable});
  strict.Write(IdRows({4}, "a"), kOverwrite);
  relaxed.Write(IdRows({5}, "a"), kOverwrite);
  table_.Write(IdRows({6}, "a"));
  EXPECT_THAT([&] { std::move(strict).Commit(); }, Fails(kConcurrentAppend));
  std::move(relaxed).Commit();
  EXPECT_EQ(ReadIds(), (Ids{5, 6}));
  EXPECT_THAT(ReadText(LogFile(3)), testing::Not(testing::HasSubstr("WriteSerializable")));
}

TEST_F(Conflict, WriteSerializableStillLosesToAnAppendThatRead) {
  Transaction relaxed = Open().Begin({.isolation = Isolation::kWriteSerializable});
  relaxed.Write(IdRows({5}, "a"), kOverwrite);
  Transaction winner = Open().Begin();
  Collect(winner.Scan());
  winner.Write(IdRows({6}, "a"));
  std::move(winner).Commit();
  EXPECT_THAT([&] { std::move(relaxed).Commit(); }, Fails(kConcurrentAppend));
}

TEST_F(Conflict, WriteSerializableDoesNotPutOldRowsUnderANewSchema) {
  Transaction relaxed = Open().Begin({.isolation = Isolation::kWriteSerializable});
  relaxed.Write(IdRows({5}),
                {.mode = WriteMode::kOverwrite, .schema_mode = SchemaMode::kOverwrite});
  table_.Write(IdRows({6}, "a"));
  EXPECT_THAT([&] { std::move(relaxed).Commit(); }, Fails(kConcurrentAppend));
}

TEST_F(Conflict, RemovingAFileThatAnotherReadIsADeleteRead) {
  Transaction copier = Open().Begin();
  EXPECT_EQ(SortedIds(copier.Scan({.filter = "p = 'a'"})), (Ids{1, 2}));
  copier.Write(IdRows({1, 2}, "c"));
  table_.Write(IdRows({}, "a"), ReplaceWhere("p = 'a'"));
  EXPECT_THAT([&] { std::move(copier).Commit(); }, Fails(kConcurrentDeleteRead, "p=a/"));
}

TEST_F(Conflict, RemovingOneFileTwiceIsADeleteDelete) {
  LogTransaction first = BeginInLog();
  LogTransaction second = BeginInLog();
  StageBlindRemoval(first);
  StageBlindRemoval(second);
  std::move(first).Commit({});
  EXPECT_THAT([&] { std::move(second).Commit({}); }, Fails(kConcurrentDeleteDelete, "p=a/"));
}

TEST_F(Conflict, ASchemaChangeStopsAnAppend) {
  Transaction append = Open().Begin();
  append.Write(IdRows({4}, "a"));
  table_.Write(Rows({arrow::field("extra", arrow::int32())}, "[]"),
               {.schema_mode = SchemaMode::kMerge});
  EXPECT_THAT([&] { std::move(append).Commit(); }, Fails(kMetadataChanged));
}

TEST_F(Conflict, AProtocolChangeStopsAnAppend) {
  Transaction append = Open().Begin();
  append.Write(IdRows({4}, "a"));
  table_.Write(IdRows({}, "a"), {.properties = {{"delta.feature.deletionVectors", "supported"}}});
  EXPECT_THAT([&] { std::move(append).Commit(); }, Fails(kProtocolChanged));
}

TEST_F(Conflict, ARepeatedApplicationVersionWritesNothing) {
  const TransactionOptions job{.app_version = AppVersion{"job", 4}};
  EXPECT_TRUE(table_.Write(IdRows({4}, "a"), {}, job).committed);
  EXPECT_FALSE(Open().Write(IdRows({4}, "a"), {}, job).committed);
  EXPECT_FALSE(Open().Write(IdRows({4}, "a"), {}, {.app_version = AppVersion{"job", 3}}).committed);
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4}));
  EXPECT_EQ(DataFilesOnDisk().size(), 3);
  EXPECT_EQ(Open().Latest().app_version("job"), 4);
}

TEST_F(Conflict, RacingCommitsOfOneApplicationConflictWhateverTheirNumbers) {
  Transaction later = Open().Begin({.app_version = AppVersion{"job", 9}});
  Transaction other = Open().Begin({.app_version = AppVersion{"other", 9}});
  later.Write(IdRows({4}, "a"));
  other.Write(IdRows({5}, "a"));
  table_.Write(IdRows({6}, "a"), {}, {.app_version = AppVersion{"job", 1}});
  EXPECT_THAT([&] { std::move(later).Commit(); }, Fails(kConcurrentTransaction, "'job'"));
  EXPECT_TRUE(std::move(other).Commit().committed);
}

TEST_F(Conflict, RacingChangesOfOneDomainConflict) {
  table_.Write(IdRows({}, "a"), {.properties = {{"delta.feature.domainMetadata", "supported"}}});
  LogTransaction first = BeginInLog();
  LogTransaction second = BeginInLog();
  first.Stage({.operation = "SET", .domains = {{"org.example", "1"}}}, NewFiles(store_));
  second.Stage({.operation = "SET", .domains = {{"org.example", "2"}}}, NewFiles(store_));
  std::move(first).Commit({});
  EXPECT_THAT([&] { std::move(second).Commit({}); }, Fails(kConcurrentTransaction, "org.example"));
}

TEST_F(Conflict, ATableMadeAnewTakesNoCommitMeantForTheOldOne) {
  Transaction append = Open().Begin();
  append.Write(IdRows({4}, "a"));
  std::filesystem::remove_all(path_);
  for (const std::int64_t id : {7, 8}) Open().Write(IdRows({id}, "a"), kByP);
  EXPECT_THAT([&] { std::move(append).Commit(); }, Fails(kTableReplaced));
  // A handle that remembers the old table moves on to the new one.
  table_.Write(IdRows({9}, "a"));
  EXPECT_EQ(SortedIds(table_.Latest().Scan()), (Ids{7, 8, 9}));
}

TEST_F(Conflict, NoCommitGoesIntoAGapThatLogCleanupLeft) {
  Transaction slow = Open().Begin();
  slow.Write(IdRows({4}, "a"));
  for (const std::int64_t id : {5, 6}) table_.Write(IdRows({id}, "b"));
  table_.Checkpoint();
  for (const Version version : {0, 1, 2}) std::filesystem::remove(LogFile(version));
  EXPECT_THAT([&] { std::move(slow).Commit(); },
              Fails(kCorruptLog, "version 2", "Nothing was written"));
  EXPECT_FALSE(std::filesystem::exists(LogFile(2)));
}

using Creation = TableTest;

TEST_F(Creation, AppendsThatRaceToCreateOneTableBothCommit) {
  Transaction first = Open().Begin();
  Transaction second = Open().Begin();
  first.Write(IdRows({1}, "a"), kByP);
  second.Write(IdRows({2}, "a"), kByP);
  std::move(first).Commit();
  EXPECT_EQ(std::move(second).Commit().version, 1);
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
  EXPECT_TRUE(Actions(1, "metaData").empty());
}

TEST_F(Creation, AnyOtherRaceToCreateIsAProtocolChange) {
  Transaction other_schema = Open().Begin();
  Transaction exclusive = Open().Begin();
  other_schema.Write(IdRows({1}, "a"));
  exclusive.Write(IdRows({2}), {.mode = WriteMode::kErrorIfExists});
  table_.Write(IdRows({3}));
  EXPECT_THAT([&] { std::move(other_schema).Commit(); },
              Fails(kProtocolChanged, "created it first"));
  EXPECT_THAT([&] { std::move(exclusive).Commit(); }, Fails(kProtocolChanged));
  EXPECT_EQ(ReadIds(), Ids{3});
}

TEST_F(Creation, OneApplicationDoesNotCreateATableTwice) {
  const TransactionOptions job{.app_version = AppVersion{"job", 0}};
  Transaction retry = Open().Begin(job);
  retry.Write(IdRows({1}));
  table_.Write(IdRows({1}), {}, job);
  EXPECT_THAT([&] { std::move(retry).Commit(); }, Fails(kConcurrentTransaction));
}

TEST_F(Creation, ThreadsSharingOneTableLoseAndDoubleNothing) {
  constexpr int kThreads = 8;
  constexpr int kAppends = 15;
  const Table shared(path_);
  std::vector<std::jthread> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (int i = 0; i < kAppends; ++i) shared.Write(IdRows({thread * kAppends + i}));
    });
  }
  threads.clear();
  Ids expected(std::size_t{kThreads} * kAppends);
  std::ranges::iota(expected, 0);
  EXPECT_EQ(ReadIds(), expected);
  EXPECT_EQ(shared.Latest().version(), kThreads * kAppends - 1);
}

}  // namespace
}  // namespace fluvial

#include <algorithm>
#include <filesystem>

#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using testing::HasSubstr;

using Commit = TableTest;

TEST_F(Commit, SyncsTheDataAndEveryFolderAboveItBeforeClaimingTheVersion) {
  table_.Write(Rows({arrow::field("id", arrow::int64()), arrow::field("y", arrow::int32()),
                     arrow::field("m", arrow::int32())},
                    "[[1, 2, 3]]"),
               {.partition_by = Texts{"y", "m"}});
  const std::vector<Request> requests = store_->TakeRequests();
  const auto position = [&](const char* verb, const std::string& ending) {
    return std::ranges::find_if(requests,
                                [&](const Request& request) { return request.Is(verb, ending); });
  };
  const auto claim = position("put", "0.json");
  ASSERT_NE(claim, requests.end());
  EXPECT_LT(position("close", ".parquet"), position("sync", "/m=3"));
  for (const std::string& folder :
       {path_ + "/y=2/m=3", path_ + "/y=2", path_, path_ + "/_delta_log", scratch_.path()}) {
    EXPECT_LT(position("sync", folder), claim) << folder;
  }
}

TEST_F(Commit, LeavesAllRowsOrNoneWhereverStorageFails) {
  for (const bool after_effect : {false, true}) {
    for (int step = 0, faults = 1; faults > 0; ++step) {
      SCOPED_TRACE(testing::Message() << "step " << step << ", after its effect: " << after_effect);
      std::filesystem::remove_all(path_);
      Open().Write(IdRows({1, 2}, "a"),
                   {.partition_by = Texts{"p"}, .properties = {{"delta.checkpointInterval", "1"}}});
      faults = 0;
      int seen = 0;
      (after_effect ? store_->after : store_->before) = [&](const Request& request) {
        if (seen++ < step) return;
        ++faults;
        if (after_effect && request.Is("put")) throw UncertainWrite("no reply");
        throw Error(kStorageFailure, "the disk failed");
      };
      std::optional<ErrorCode> failure;
      try {
        Open().Write(IdRows({2}, "b"), ReplaceWhere("id = 2"));
      } catch (const Error& error) {
        failure = error.code();
      }
      store_->before = store_->after = nullptr;

      const bool replaced = ReadIds("p = 'b'") == Ids{2};
      EXPECT_EQ(ReadIds(), (Ids{1, 2}));
      EXPECT_TRUE(failure == kCommitStateUnknown || replaced == !failure);
      EXPECT_TRUE(Open().Write(IdRows({3}, "a")).committed);
    }
  }
}

TEST_F(Commit, AFailedCreationLeavesNoFolder) {
  const arrow::FieldVector fields = {arrow::field("id", arrow::int64()),
                                     arrow::field("p", arrow::utf8())};
  store_->before = FailRequests("close", ".parquet");
  EXPECT_THAT([&] { table_.Write(Rows(fields, R"([[1, "a"], [2, "b"]])"), kByP); },
              Fails(kStorageFailure));
  EXPECT_FALSE(std::filesystem::exists(path_));
}

TEST_F(Commit, ALostReplyDoesNotDoubleTheRows) {
  table_.Write(IdRows({1}));
  store_->after = [&](const Request& request) {
    if (!request.Is("put", "1.json")) return;
    store_->after = nullptr;
    Table(path_).Write(IdRows({3}));
    throw UncertainWrite("no reply");
  };
  EXPECT_EQ(table_.Write(IdRows({2})).version, 1);
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3}));
}

TEST_F(Commit, AnOutcomeThatNoWriteTellsIsFoundByReading) {
  table_.Write(IdRows({1}));
  store_->after = [&](const Request& request) {
    if (!request.Is("put", "1.json")) return;
    store_->before = FailRequests("put", ".json");
    throw UncertainWrite("no reply");
  };
  EXPECT_EQ(table_.Write(IdRows({2})).version, 1);
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
}

TEST_F(Commit, AnUnknownOutcomeSaysSoAndKeepsItsDataFiles) {
  table_.Write(IdRows({1}));
  store_->after = [&](const Request& request) {
    if (!request.Is("put", "1.json")) return;
    store_->before = [](const Request& later) {
      for (const char* verb : {"put", "open"}) FailRequests(verb, "1.json")(later);
    };
    throw UncertainWrite("no reply");
  };
  EXPECT_THAT([&] { table_.Write(IdRows({2})); },
              Fails(kCommitStateUnknown, "version 1", "history"));
  store_->before = nullptr;
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
}

TEST_F(Commit, ARefusedClaimIsNotUnknownAndLeavesNoDataFile) {
  table_.Write(IdRows({1}));
  store_->before = FailRequests("put", ".json");
  EXPECT_THAT([&] { table_.Write(IdRows({2})); }, Fails(kStorageFailure));
  EXPECT_EQ(DataFilesOnDisk().size(), 1);
}

TEST_F(Commit, ABlindAppendOutlastsAnyNumberOfLostRaces) {
  table_.Write(IdRows({0}));
  int rivals = 0;
  store_->before = [&, rival = Table(path_)](const Request& request) {
    if (request.Is("put", ".json") && rivals < 120) rival.Write(IdRows({++rivals}));
  };
  EXPECT_EQ(table_.Write(IdRows({-1})).version, 121);
  EXPECT_EQ(ReadIds().size(), 122);
}

TEST_F(Commit, AFailedCheckpointPublishesNothingAndOnlyGivesANotice) {
  table_.Write(IdRows({1}), {.properties = {{"delta.checkpointInterval", "1"}}});
  store_->before = [&](const Request& request) {
    if (request.Is("append", ".checkpoint.parquet")) throw Error(kStorageFull, "no space");
  };
  const CommitResult result = table_.Write(IdRows({2}));
  EXPECT_TRUE(result.committed);
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr("writing its checkpoint failed: no space")));
  EXPECT_EQ(store_->List(path_ + "/_delta_log", "").size(), 4);  // Two commits and their checksums.
}

TEST_F(Commit, AnAbandonedTransactionLeavesNothing) {
  table_.Write(IdRows({1}));
  table_.Begin().Write(IdRows({2}));
  EXPECT_EQ(DataFilesOnDisk().size(), 1);
  EXPECT_EQ(table_.Latest().version(), 0);
}

TEST_F(Commit, AStopBeforeTheClaimCommitsNothing) {
  table_.Write(IdRows({1}));
  const std::stop_source stop;
  store_->after = [&](const Request& request) {
    if (request.Is("sync")) stop.request_stop();
  };
  EXPECT_THAT([&] { table_.Write(IdRows({2}), {.control = {stop.get_token()}}); },
              Fails(kCancelled));
  EXPECT_EQ(DataFilesOnDisk().size(), 1);
}

TEST_F(Commit, AStopAfterTheClaimIsNoFailure) {
  const std::stop_source stop;
  store_->after = [&](const Request& request) {
    if (request.Is("put")) stop.request_stop();
  };
  EXPECT_TRUE(table_.Write(IdRows({1}), {.control = {stop.get_token()}}).committed);
}

TEST_F(Commit, SeveralWritesSeeEachOtherAndMakeOneVersion) {
  table_.Write(IdRows({1}));
  Transaction transaction = table_.Begin();
  transaction.Write(IdRows({2, 3}));
  transaction.Write(IdRows({30}), ReplaceWhere("id >= 3"));
  EXPECT_THAT([&] { transaction.Write(IdRows({4}, "no such column")); }, Fails(kSchemaMismatch));
  EXPECT_EQ(SortedIds(transaction.Scan()), (Ids{1, 2, 30}));
  EXPECT_EQ(ReadIds(), Ids{1});

  EXPECT_EQ(std::move(transaction).Commit().version, 1);
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 30}));
  EXPECT_TRUE(Actions(1, "remove").empty());
  EXPECT_EQ(DataFilesOnDisk().size(), 3);
}

TEST_F(Commit, RecordsWhoDidWhat) {
  table_.Write(IdRows({1, 2}, "a"), kByP);
  table_.Write(IdRows({3}, "a"), ReplaceWhere("p = 'a'"),
               {.user_metadata = "ticket \"7\"\n", .user_name = "etl"});
  const Json info = Actions(1, "commitInfo")[0];
  EXPECT_EQ(info["operationParameters"],
            Json::parse(R"({"mode":"Overwrite","partitionBy":"[\"p\"]","predicate":"p = 'a'"})"));
  EXPECT_EQ(info["operationMetrics"]["numOutputRows"], "1");
  EXPECT_EQ(info["operationMetrics"]["numRemovedFiles"], "1");
  EXPECT_EQ(ColumnTexts(table_.History(), "version"), (Texts{"1", "0"}));
  EXPECT_EQ(ColumnTexts(table_.History(), "userName"), (Texts{"etl", SystemUserName()}));
  EXPECT_EQ(ColumnTexts(table_.History(), "isBlindAppend"), (Texts{"false", "true"}));
  EXPECT_EQ(ColumnTexts(table_.History({.limit = 1}), "userMetadata"), Texts{"ticket \"7\"\n"});
  EXPECT_EQ(ColumnTexts(table_.History({.limit = 1}), "engineInfo"),
            Texts{"Fluvial/" + std::string(LibraryVersion())});
}

TEST_F(Commit, NothingToDoMakesNoVersion) {
  table_.Write(IdRows({1}));
  EXPECT_FALSE(table_.Write(IdRows({})).committed);
  EXPECT_FALSE(table_.Write(IdRows({2}), {.mode = WriteMode::kIgnore}).committed);
  EXPECT_FALSE(table_.Begin().Commit().committed);
  EXPECT_THAT([&] { table_.Write(IdRows({2}), {.mode = WriteMode::kErrorIfExists}); },
              Fails(kTableExists));
  EXPECT_EQ(table_.Latest().version(), 0);
}

}  // namespace
}  // namespace fluvial

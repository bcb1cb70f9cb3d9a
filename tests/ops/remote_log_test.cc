#include "remote_fixture.h"

namespace fluvial {
namespace {

class RemoteCommit : public RemoteTest {
 protected:
  RemoteCommit() {
    for (const std::int64_t id : {0, 1, 2}) table_.Write(IdRows({id}));
    store_->TakeRequests();
  }

  void BeforeNext(const char* verb, const char* ending, const std::function<void()>& work) const {
    store_->before = [=, this](const Request& request) {
      if (!request.Is(verb, ending)) return;
      store_->before = nullptr;
      work();
    };
  }

  void Replace() const {
    std::filesystem::remove_all(path_);
    for (const std::int64_t id : {7, 8, 9}) Table(path_).Write(IdRows({id}));
  }
};

TEST_F(RemoteCommit, AnAppendListsOnceBeforeItsClaimAndOnceAfter) {
  table_.Write(IdRows({3}));
  Texts verbs = TakeVerbs();
  std::sort(verbs.begin() + 3, verbs.end());
  EXPECT_THAT(verbs, ElementsAre("list", "close", "put", "list", "put-unsynced"));

  const auto base = On(table_.Latest());
  store_->TakeRequests();
  table_.Write(IdRows({4}), {}, base);
  verbs = TakeVerbs();
  std::sort(verbs.begin() + 3, verbs.end());
  EXPECT_THAT(verbs, ElementsAre("close", "list", "put", "list", "put-unsynced"));
  EXPECT_EQ(ReadIds(), (Ids{0, 1, 2, 3, 4}));
}

TEST_F(RemoteCommit, AClaimWithoutAListingStillMeetsItsConflicts) {
  BeforeNext("put", ".json", [&] { Table(path_).Write(IdRows({3})); });
  EXPECT_EQ(table_.Write(IdRows({4})).version, 4);
  BeforeNext("put", ".json", [&] { Table(path_).Delete({"id = 1"}); });
  EXPECT_THAT([&] { table_.Delete({"id < 2"}); }, Fails(kConcurrentDeleteRead));
  EXPECT_EQ(ReadIds(), (Ids{0, 2, 3, 4}));
}

TEST_F(RemoteCommit, ASlowWriteLooksAgainAndSparesATableMadeAnew) {
  BeforeNext("create", ".parquet", [&] {
    environment_->shift_millis += 2000;
    Replace();
  });
  EXPECT_THAT([&] { table_.Write(IdRows({3})); }, Fails(kTableReplaced));
  EXPECT_EQ(ReadIds(), (Ids{7, 8, 9}));
}

TEST_F(RemoteCommit, AnOpenTransactionAndABaseSpareATableMadeAnewHoweverQuickly) {
  const auto base = On(table_.Latest());
  Transaction open = table_.Begin();
  open.Write(IdRows({3}));
  Replace();
  EXPECT_THAT([&] { std::move(open).Commit(); }, Fails(kTableReplaced));
  EXPECT_THAT([&] { table_.Write(IdRows({3}), {}, base); }, Fails(kTableReplaced));
  EXPECT_THAT([&] { table_.Write(IdRows({}), {}, base); }, Fails(kTableReplaced));
  EXPECT_THAT([&] { table_.Delete({"id = 1"}, base); }, Fails(kTableReplaced));
  EXPECT_THAT([&] { table_.Delete({"false"}, base); }, Fails(kTableReplaced));
  EXPECT_EQ(ReadIds(), (Ids{7, 8, 9}));
  EXPECT_EQ(DataFilesOnDisk().size(), 3);
}

TEST_F(RemoteCommit, AClaimIntoAReplacedLogIsNotAcknowledged) {
  BeforeNext("put", ".json", [&] { Replace(); });
  EXPECT_THAT([&] { table_.Write(IdRows({3})); }, Fails(kTableReplaced));
  EXPECT_EQ(ReadIds(), (Ids{7, 8, 9}));
}

TEST_F(RemoteCommit, AClaimIntoAReplacedLogStaysIfACommitFollowsIt) {
  BeforeNext("put", ".json", [&] { Replace(); });
  store_->after = [&](const Request& request) {
    if (request.Is("put", "3.json")) Table(path_).Write(IdRows({10}));
  };
  EXPECT_THAT([&] { table_.Write(IdRows({3})); }, Fails(kCommitStateUnknown, "replaced"));
  EXPECT_EQ(Table(path_).Latest().version(), 4);
}

TEST_F(RemoteCommit, AClaimThatArrivesAfterItsTableWasDeletedIsTakenBack) {
  BeforeNext("put", ".json", [&] {
    std::filesystem::remove_all(path_);
    Table(path_).Write(IdRows({7}));
  });
  EXPECT_THAT([&] { table_.Write(IdRows({3})); }, Fails(kTableReplaced));
  EXPECT_EQ(ReadIds(), Ids{7});
  EXPECT_EQ(Table(path_).Write(IdRows({8})).version, 1);
}

TEST_F(RemoteCommit, AWinnerThatNoListingShowsEndsTheCommit) {
  const std::string aside = path_ + "/aside";
  BeforeNext("put", ".json", [&] {
    Table(path_).Write(IdRows({7}));
    std::filesystem::remove(std::filesystem::path(LogFile(3)).replace_extension("crc"));
    store_->before = [&](const Request& request) {
      if (request.Is("list", "")) std::filesystem::rename(LogFile(3), aside);
      if (request.Is("put", ".json")) std::filesystem::rename(aside, LogFile(3));
    };
  });
  EXPECT_THAT([&] { table_.Write(IdRows({3})); }, Fails(kStorageFailure, "out of its listings"));
  store_->before = nullptr;
}

TEST_F(RemoteCommit, AClaimOfANameThatCleanupFreedOutOfOrderIsNotAcknowledged) {
  BeforeNext("put", ".json", [&] {
    const Table other(path_);
    for (const std::int64_t id : {3, 4}) other.Write(IdRows({id}));
    other.Checkpoint();
    SetFileMillis(LogFile(4), environment_->NowMillis() - 2 * kHourMillis);
    std::filesystem::remove(LogFile(3));
  });
  EXPECT_THAT([&] { table_.Write(IdRows({99})); }, Fails(kCommitStateUnknown, "cleaned up"));
  EXPECT_EQ(ReadIds(), (Ids{0, 1, 2, 3, 4}));
}

TEST_F(RemoteCommit, AClaimThatOthersFollowAtOnceIsAcknowledged) {
  store_->after = [&](const Request& request) {
    if (!request.Is("put", "3.json")) return;
    Table(path_).Write(IdRows({4}));
    Table(path_).Checkpoint();
  };
  EXPECT_EQ(table_.Write(IdRows({3})).version, 3);
}

TEST_F(RemoteCommit, AClaimThatNoListingBacksIsUnknownAndKeepsItsFiles) {
  BeforeNext("put", ".json", [&] { store_->before = FailRequests("list", ""); });
  EXPECT_THAT([&] { table_.Write(IdRows({3})); }, Fails(kCommitStateUnknown, "the disk failed"));
  store_->before = nullptr;
  EXPECT_EQ(ReadIds(), (Ids{0, 1, 2, 3}));

  const auto base = On(table_.Latest());
  BeforeNext("put", ".json", [&] { store_->before = FailRequests("list", ""); });
  EXPECT_THAT([&] { table_.Write(IdRows({4}), {}, base); }, Fails(kCommitStateUnknown));
  store_->before = nullptr;
}

TEST_F(RemoteCommit, ThePauseAfterALostRaceSuitsTheTimeThatAnAttemptTakes) {
  constexpr std::int64_t kLosses = 30;
  constexpr std::int64_t kAttemptMicros = 100'000;
  std::int64_t rivals = 0;
  store_->before = [&](const Request& request) {
    if (!request.Is("put", ".json") || rivals == kLosses) return;
    environment_->shift_millis += kAttemptMicros / 1000;
    Table(path_).Write(IdRows({10 + rivals++}));
  };
  EXPECT_EQ(table_.Write(IdRows({3})).version, 3 + kLosses);
  EXPECT_GT(environment_->slept_micros, kLosses * kAttemptMicros);
  EXPECT_LT(environment_->slept_micros, kLosses * kAttemptMicros * 16);
}

TEST_F(RemoteCommit, TheCommitsOfRivalsAreFetchedTogether) {
  Transaction late = table_.Begin();
  late.Write(IdRows({3}));
  for (std::int64_t id = 4; id < 9; ++id) Table(path_).Write(IdRows({id}));
  EXPECT_TRUE(Overlaps(5, "open", ".json", [&] { std::move(late).Commit(); }));
}

/// Versions 0 to 450 with the change feed on, a minute apart, and a checkpoint every 50.
class RemoteLog : public RemoteTest {
 protected:
  static constexpr Version kNewest = 450;

  RemoteLog() {
    table_.Write(IdRows({0}), {.properties = {{kFeed, "true"}}});
    for (Version version = 1; version < kNewest; ++version) {
      CommitLines(version, {{{"commitInfo", {{"operation", std::to_string(version)}}}}});
      if (version % 50 == 0) table_.Checkpoint();
    }
    table_.Write(IdRows({kNewest}));
    for (Version version = 0; version <= kNewest; ++version)
      SetFileMillis(LogFile(version), MillisOf(version));
  }

  std::int64_t MillisOf(Version version) const {
    return environment_->frozen_millis - (kNewest + 100 - version) * 60'000;
  }

  Version At(std::int64_t millis) const {
    return Open().AtTimestamp(Timestamp(std::chrono::milliseconds(millis))).version();
  }

  bool ListsAll(const std::function<void()>& work) const {
    store_->TakeRequests();
    work();
    return std::ranges::any_of(store_->TakeRequests(), [](const Request& request) {
      return request.Is("list", "/00000000000000000000") || request.Is("list", "_delta_log/");
    });
  }
};

TEST_F(RemoteLog, OpeningFetchesTheCheckpointTheCommitsAndTheChecksumTogether) {
  for (std::int64_t id = 1; id <= 3; ++id) table_.Write(IdRows({id}));
  store_->TakeRequests();
  Open().Latest();
  EXPECT_THAT(TakeVerbs(), ElementsAre("open", "list", "open", "open", "open", "open", "open"));
  EXPECT_TRUE(Overlaps(3, "open", ".json", [&] { Open().Latest(); }));
}

TEST_F(RemoteLog, WhatIsRecentNeedsOnlyTheEndOfTheLog) {
  EXPECT_FALSE(ListsAll([&] {
    EXPECT_EQ(Open().AtVersion(420).version(), 420);
    EXPECT_EQ(At(MillisOf(430) + 1), 430);
    EXPECT_EQ(RowTexts(Open().History({.limit = 5})), RowTexts(Table(path_).History({.limit = 5})));
    EXPECT_THAT(Feed(440), ElementsAre("450|insert|450"));
  }));
  EXPECT_TRUE(ListsAll([&] { EXPECT_EQ(At(MillisOf(200) + 1), 200); }));
  EXPECT_EQ(Open().AtVersion(7).version(), 7);
  EXPECT_THAT(Feed(0), ElementsAre("0|insert|0", "450|insert|450"));
  EXPECT_THAT([&] { Feed(451); }, Fails(kVersionNotFound, "from 0 to 450"));
  EXPECT_EQ(RowTexts(Open().History()), RowTexts(Table(path_).History()));
}

TEST_F(RemoteLog, TimesThatAreOutOfOrderAreToldFromTheWholeLog) {
  SetFileMillis(LogFile(3), MillisOf(kNewest + 1));
  SetFileMillis(LogFile(440), MillisOf(0));
  EXPECT_EQ(RowTexts(Open().History({.limit = 5})), RowTexts(Table(path_).History({.limit = 5})));
  EXPECT_EQ(At(MillisOf(430)), 2);
}

TEST_F(RemoteLog, WalksOverManyCommitsFetchThemTogether) {
  EXPECT_TRUE(Overlaps(20, "open", ".json", [&] { Open().History({.limit = 20}); }));
  EXPECT_TRUE(Overlaps(20, "open", ".json", [&] { Feed(400); }));
  EXPECT_TRUE(
      Overlaps(20, "open", ".json", [&] { EXPECT_TRUE(Open().Verify().problems.empty()); }));
  EXPECT_TRUE(
      Overlaps(20, "open", ".json", [&] { Open().Vacuum({.retention = std::chrono::days(30)}); }));
}

TEST_F(RemoteLog, AFailureOfTheStoreIsNotTakenForADamagedCheckpoint) {
  for (const char* verb : {"open", "read"}) {
    store_->on_arrival = [&](const Request& request) {
      if (request.Is(verb, "450.checkpoint.parquet")) throw Error(kNotAuthenticated, "expired");
    };
    EXPECT_THAT([&] { Open().Latest(); }, Fails(kNotAuthenticated, "expired"));
  }
}

TEST_F(RemoteLog, IsCleanedAfterTheFirstCheckpointOfAnHour) {
  table_.Alter(alter::SetProperties{{{"delta.logRetentionDuration", "interval 5 hours"}}});
  EXPECT_TRUE(ListsAll([&] {
    for (std::int64_t id = 452; id <= 460; ++id) table_.Write(IdRows({id}));
  }));
  EXPECT_FALSE(std::filesystem::exists(LogFile(249)));
  EXPECT_TRUE(std::filesystem::exists(LogFile(250)));
  SetFileMillis(LogFile(460), environment_->NowMillis());
  EXPECT_FALSE(ListsAll([&] {
    for (std::int64_t id = 461; id <= 470; ++id) table_.Write(IdRows({id}));
  }));
}

}  // namespace
}  // namespace fluvial

#include "bridge/log_access.h"
#include "bridge/reading.h"
#include "ops/remote_fixture.h"

namespace fluvial::bridge {
namespace {

using RemoteBridge = RemoteTest;

TEST_F(RemoteBridge, HistoryListsTheStartOfTheLogOnlyWhenItGetsThere) {
  table_.Write(IdRows({0}));
  for (Version version = 1; version <= 400; ++version)
    CommitLines(version, {{{"commitInfo", {{"operation", "WRITE"}}}}});
  for (Version version = 0; version <= 400; ++version)
    SetFileMillis(LogFile(version), version / 2 * 1000);
  table_.Checkpoint();

  const auto expected = CommitInfos(Table(path_).Latest());
  const Snapshot snapshot = table_.Latest();
  store_->before = FailRequests("list", "/00000000000000000000");
  const auto next = CommitInfos(snapshot);
  for (Version version = 400; version >= 0; --version) {
    if (version == 250) store_->before = nullptr;
    const Json info = ParseJson(next().value_or("{}"));
    ASSERT_EQ(info, ParseJson(expected().value_or("{}")));
    ASSERT_EQ(info.at("version"), version);
  }
  EXPECT_FALSE(next());
}

TEST_F(RemoteBridge, WhatWasJustCommittedTakesNoRequestAndIsNeverOfATableThatWasReplaced) {
  for (const std::int64_t id : {0, 1}) table_.Write(IdRows({id}));
  std::filesystem::remove_all(path_);
  Open().Write(IdRows({7}));
  const Version version = table_.Write(IdRows({8}), {}, On(table_.AtVersion(0))).version;
  store_->TakeRequests();
  const Snapshot committed = JustCommitted(table_, version);
  EXPECT_THAT(TakeVerbs(), IsEmpty());
  EXPECT_EQ(SortedIds(committed.Scan()), (Ids{7, 8}));
  EXPECT_EQ(SortedIds(JustCommitted(table_, 0).Scan()), Ids{7});
}

}  // namespace
}  // namespace fluvial::bridge

#include "ops/streams/planner.h"
#include "ops/streams/start.h"
#include "stream_fixture.h"

namespace fluvial {
namespace {

using std::chrono::milliseconds;

class Following : public StreamTest {
 protected:
  /// One file for each id.
  void AppendFiles(const Ids& ids) const {
    Transaction work = table_.Begin();
    for (const std::int64_t id : ids) work.Write(IdRows({id}));
    std::move(work).Commit();
  }

  int RequestsOf(const std::vector<Request>& requests, std::string_view verb,
                 std::string_view ending = "") const {
    return static_cast<int>(std::ranges::count_if(
        requests, [&](const Request& request) { return request.Is(verb, ending); }));
  }
};

TEST_F(Following, StartsAtTheSnapshotAVersionATimeOrTheLatest) {
  const std::int64_t start = environment_->NowMillis() - kHourMillis;
  for (const std::int64_t id : {0, 1, 2}) {
    table_.Write(IdRows({id}));
    SetFileMillis(LogFile(id), start + id * 1000);
  }
  const auto from = [&](std::int64_t after) {
    return AllRows(Follow({.from_timestamp = Timestamp(milliseconds(start + after))}));
  };
  EXPECT_THAT(AllRows(Follow()), ElementsAre("0", "1", "2"));
  EXPECT_THAT(AllRows(Follow({.from_version = 1})), ElementsAre("1", "2"));
  EXPECT_THAT(from(-1), ElementsAre("0", "1", "2"));
  EXPECT_THAT(from(1000), ElementsAre("1", "2"));
  EXPECT_THAT(from(1001), ElementsAre("2"));
  EXPECT_THAT(from(2001), IsEmpty());
  EXPECT_THAT([&] { from(kDayMillis); }, Fails(kVersionNotFound, "future"));
  EXPECT_THAT([&] { Follow({.from_version = 4}); }, Fails(kVersionNotFound, "newest is 2"));
  EXPECT_THAT([&] { Follow({.from_version = 0, .from_latest = true}); }, Fails(kInvalidArgument));
  EXPECT_THAT([&] { Follow({.max_files = 0}); }, Fails(kInvalidArgument, "1 or more"));

  StreamSource latest = Follow({.from_latest = true});
  EXPECT_EQ(latest.offset(), Follow({.from_version = 3}).offset());
  EXPECT_FALSE(latest.Next());
  table_.Write(IdRows({3}));
  EXPECT_THAT(NextRows(latest), ElementsAre("3"));
}

TEST_F(Following, BatchesKeepToTheirBoundsButHaveAtLeastOneFile) {
  AppendFiles({1, 2, 3});
  AppendFiles({4, 5});
  const std::int64_t size = Actions(0, "add")[0]["size"];
  EXPECT_THAT(Batches(Follow({.from_version = 0, .max_files = 2})),
              ElementsAre(Texts{"1", "2"}, Texts{"3", "4"}, Texts{"5"}));
  EXPECT_EQ(Batches(Follow({.from_version = 0, .max_bytes = 1})).size(), 5);
  EXPECT_THAT(Batches(Follow({.from_version = 0, .max_bytes = size * 9 / 2})),
              ElementsAre(Texts{"1", "2", "3", "4"}, Texts{"5"}));

  StreamSource source = Follow({.from_version = 0});
  const std::string until = source.LatestOffset();
  AppendFiles({6});
  EXPECT_EQ(source.Next({.until = until}).value().span.files, 5);
  EXPECT_FALSE(source.Next({.wait = milliseconds::max(), .until = until}));
}

TEST_F(Following, TheTextOfAnOffsetIsFixedAndStrictlyChecked) {
  const std::string text = R"({"format":1,"tableId":"t","kind":"changes","version":7,"index":2,)"
                           R"("inSnapshot":true})";
  EXPECT_EQ(StreamPosition::Parse(text + "\n"), (StreamPosition{"t", true, 7, 2, true}));
  EXPECT_EQ(StreamPosition::Parse(text).ToText(), text);
  const auto parse_with = [&](std::string_view old, std::string_view replacement) {
    StreamPosition::Parse(std::string(text).replace(text.find(old), old.size(), replacement));
  };
  for (const auto& [old, replacement] :
       std::vector<std::pair<std::string, std::string>>{{":7", ":-1"},
                                                        {":7", ":7.0"},
                                                        {":7", ":\"7\""},
                                                        {":7", ":9223372036854775807"},
                                                        {":7", ":7,\"version\":8"},
                                                        {":7", ":7,\"more\":8"},
                                                        {"\"index\":2,", ""},
                                                        {"changes", "rows"},
                                                        {"true", "1"},
                                                        {"}", ""},
                                                        {"}", "}x"},
                                                        {":1", ":0"},
                                                        {text, ""}}) {
    EXPECT_THAT([&] { parse_with(old, replacement); }, Fails(kInvalidArgument, "not the offset"))
        << replacement;
  }
  EXPECT_THAT([&] { parse_with(":1", ":2,\"more\":8"); }, Fails(kUnsupportedFeature, "Upgrade"));

  table_.Write(IdRows({1}), {.properties = {{kFeed, "true"}}});
  EXPECT_THAT([&] { Follow({.offset = Follow().offset(), .change_feed = true}); },
              Fails(kInvalidArgument, "without the change feed"));
}

TEST_F(Following, ASnapshotKeepsItsOrderThroughCheckpointAndCleanup) {
  AppendFiles({0, 1, 2, 3, 4, 5, 6, 7});
  table_.Write(IdRows({8, 9}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 8"});
  const std::string start = Follow().offset();
  const auto before = Batches(Follow({.offset = start, .max_files = 1}));
  EXPECT_THAT(before, testing::AllOf(testing::SizeIs(9), testing::Contains(Texts{"9"})));

  // Another engine's checkpoint may hold the files in any order.
  std::vector<Json> lines = {{{"protocol", Actions(0, "protocol")[0]}},
                             {{"metaData", Actions(0, "metaData")[0]}}};
  for (const Json& add : Actions(0, "add")) lines.insert(lines.begin() + 2, Json{{"add", add}});
  CommitLines(0, lines);
  CleanAllOfLog();
  EXPECT_EQ(Batches(Follow({.offset = start, .max_files = 1})), before);
}

TEST_F(Following, CompactionsMoveTheOffsetSoThatItStaysInTheLog) {
  AppendFiles({1, 2});
  StreamSource source = Follow();
  NextRows(source);
  const std::string stale = source.offset();
  table_.Optimize();
  Set("owner", "me");
  Set(kTracking);
  const BatchSpan idle = source.Next().value().span;
  EXPECT_EQ(idle.files, 0);
  CleanAllOfLog();
  table_.Write(IdRows({3}));
  EXPECT_THAT(NextRows(source), ElementsAre("3"));
  EXPECT_THAT(AllRows(Follow({.offset = idle.end_offset})), ElementsAre("3"));
  EXPECT_THAT([&] { Follow({.offset = stale}); }, Fails(kVersionNotFound, "logRetentionDuration"));
}

TEST_F(Following, ARunningStreamNoticesThatTheLogWasCleanedPastIt) {
  for (const std::int64_t id : {0, 1, 2, 3, 4}) table_.Write(IdRows({id}));
  StreamSource behind = Follow({.from_version = 0, .max_files = 1});
  StreamSource idle = Follow({.from_latest = true});
  NextRows(behind);
  table_.Write(IdRows({5}));
  CleanAllOfLog();
  EXPECT_THAT([&] { behind.Next(); }, Fails(kVersionNotFound, "version 1"));
  EXPECT_THAT(AllRows(Follow({.offset = idle.offset()})), ElementsAre("5"));
  EXPECT_THAT(NextRows(idle), ElementsAre("5"));
}

TEST_F(Following, DeliversTheRowsBeforeAChangeAndThenStopsOrSkipsIt) {
  table_.Write(IdRows({1, 2}), {.properties = {{kVectors, "true"}}});
  const std::vector<std::function<void()>> changes = {
      [&] { table_.Delete({"id = 1"}); },
      [&] { table_.Update({.set = {{"id", "20"}}, .where = "id = 2"}); },
      [&] { table_.Write(IdRows({30}), kOverwrite); }};
  for (const auto& change : changes) {
    StreamSource source = Follow({.from_latest = true});
    table_.Write(IdRows({7}));
    change();
    table_.Write(IdRows({8}));
    EXPECT_THAT(NextRows(source), ElementsAre("7"));
    for (int turn = 0; turn < 2; ++turn)
      EXPECT_THAT([&] { source.Next(); }, Fails(kRowsChanged, "skip change commits"));
    EXPECT_THAT(AllRows(Follow({.offset = source.offset(), .skip_change_commits = true})),
                ElementsAre("8"));
  }
}

TEST_F(Following, ARestoreThatOnlyAddsFilesDoublesNoRow) {
  table_.Write(IdRows({1}));
  table_.Delete({});
  table_.Restore({.version = 0});
  ASSERT_THAT(Actions(2, "remove"), IsEmpty());
  EXPECT_THAT(AllRows(Follow({.from_version = 0, .skip_change_commits = true})), ElementsAre("1"));
  EXPECT_THAT([&] { Follow({.from_version = 2}).Next(); }, Fails(kRowsChanged));
}

TEST_F(Following, ALiveFileThatIsAddedAgainDoublesNoRow) {
  table_.Write(IdRows({1}), {.properties = {{kFeed, "true"}}});
  const Json add = Actions(0, "add")[0];
  CommitLines(1, {{{"add", add}}});
  CommitLines(2, {{{"remove", {{"path", add["path"]}, {"dataChange", true}}}}, {{"add", add}}});
  table_.Write(IdRows({2}));
  EXPECT_THAT(AllRows(Follow({.from_version = 0})), ElementsAre("1", "2"));
  EXPECT_THAT(AllRows(Follow({.from_version = 1})), ElementsAre("2"));
  EXPECT_THAT(WithoutTimes(AllRows(Follow({.from_version = 1, .change_feed = true}))),
              ElementsAre("2|insert|3"));
}

TEST_F(Following, ATableThatWasMadeAnewIsNoticedAtAnyLength) {
  for (const int versions : {0, 1, 2, 3, 6}) {
    SCOPED_TRACE(versions);
    std::filesystem::remove_all(path_);
    for (const std::int64_t id : {0, 1, 2}) Open().Write(IdRows({id}));
    StreamSource behind = Follow({.from_version = 0, .max_files = 1});
    StreamSource in_snapshot = Follow({.max_files = 1});
    StreamSource idle = Follow({.from_latest = true});
    NextRows(behind);
    NextRows(in_snapshot);
    std::filesystem::remove_all(path_);
    for (int id = 0; id < versions; ++id) Open().Write(IdRows({id}));
    for (StreamSource* source : {&behind, &in_snapshot, &idle}) {
      EXPECT_THAT([&] { source->Next(); }, Fails(kTableReplaced, "new stream"));
      EXPECT_THAT([&] { Follow({.offset = source->offset()}); }, Fails(kTableReplaced));
    }
  }
}

TEST_F(Following, ALogThatWasRolledBackIsToldFromOneThatWasTouched) {
  table_.Write(IdRows({0}));
  table_.Write(IdRows({1}));
  StreamSource source = Follow({.from_version = 0});
  NextRows(source);
  SetFileMillis(LogFile(1), 1000);
  EXPECT_FALSE(source.Next());
  for (const char* ending : {".json", ".crc"}) std::filesystem::remove(LogFile(1, ending));
  EXPECT_THAT([&] { Follow({.offset = source.offset()}); }, Fails(kTableReplaced));
  Open().Write(IdRows({2}));
  Open().Write(IdRows({3}));
  EXPECT_THAT([&] { source.Next(); }, Fails(kTableReplaced));
}

TEST_F(Following, TheChangeFeedStartsWithInsertsAndKeepsAnUpdateInOneBatch) {
  table_.Write(IdRows({1}, "a"), {.partition_by = Texts{"p"}, .properties = {{kFeed, "true"}}});
  table_.Write(IdRows({2}, "b"));
  StreamSource source = Follow({.change_feed = true, .max_files = 1});
  table_.Update({.set = {{"id", "id + 10"}}});
  Set(kFeed, "false");
  Texts snapshot = NextRows(source);
  snapshot.append_range(NextRows(source));
  EXPECT_THAT(WithoutTimes(snapshot),
              testing::UnorderedElementsAre("1|a|insert|1", "2|b|insert|1"));
  ASSERT_EQ(Actions(2, "cdc").size(), 2);
  EXPECT_EQ(NextRows(source), SortedTexts(table_.Changes({.from_version = 2, .to_version = 2})));
  EXPECT_THAT([&] { source.Next(); }, Fails(kChangesUnavailable, "version 3"));
  EXPECT_THAT([&] { Follow({.change_feed = true}); }, Fails(kChangesUnavailable));
}

TEST_F(Following, AnIdlePollIsOneListingAndABacklogIsReadOnce) {
  MakeRemote();
  for (std::int64_t id = 0; id < 40; ++id) table_.Write(IdRows({id}));
  StreamSource source = Follow({.from_version = 1, .max_files = 1});
  store_->TakeRequests();
  for (int batch = 1; batch < 40; ++batch) ASSERT_TRUE(source.Next());
  const std::vector<Request> backlog = store_->TakeRequests();
  EXPECT_LE(RequestsOf(backlog, "open", ".json"), 39);
  EXPECT_LE(RequestsOf(backlog, "stat"), 39);
  EXPECT_EQ(RequestsOf(backlog, "list"), 0);
  EXPECT_FALSE(source.Next());
  EXPECT_THAT(store_->TakeRequests(), ElementsAre(testing::Field(&Request::verb, "list")));
}

TEST_F(Following, WaitsUntilACommitTheTimeOrAStop) {
  table_.Write(IdRows({0}));
  std::function<void()> while_waiting = [] {};
  std::stop_source stop;
  const auto on_progress = [&](const Progress& progress) {
    if (progress.activity == "waiting") std::exchange(while_waiting, [] {})();
  };
  StreamSource source = Follow({.from_latest = true, .control = {stop.get_token(), on_progress}});
  EXPECT_FALSE(source.Next({.wait = milliseconds(2000)}));
  while_waiting = [&] { table_.Write(IdRows({1})); };
  EXPECT_THAT(RowTexts(source.Next({.wait = milliseconds::max()}).value().rows), ElementsAre("1"));
  while_waiting = [&] { stop.request_stop(); };
  EXPECT_THAT([&] { source.Next({.wait = milliseconds::max()}); }, Fails(kCancelled));
}

TEST_F(Following, GoesOnWithoutLossWhicheverRequestFails) {
  MakeRemote();
  for (const std::int64_t id : {0, 1, 2, 3}) table_.Write(IdRows({id}));
  EditCommit(2, "commitInfo", [](Json& info) { info.erase("isBlindAppend"); });
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    StreamSource source(Open(), {.from_version = 0, .max_files = 2});
    int requests = 0;
    store_->before = [&](const Request& request) {
      if (request.location.contains("_delta_log") && requests++ == step)
        throw Error(kStorageFailure, "injected");
    };
    Texts rows;
    for (bool has_more = true; has_more;) {
      try {
        auto batch = source.Next();
        has_more = batch.has_value();
        if (batch) rows.append_range(RowTexts(std::move(batch->rows)));
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), kStorageFailure);
      }
    }
    store_->before = nullptr;
    EXPECT_THAT(rows, ElementsAre("0", "1", "2", "3"));
    if (requests <= step) break;
  }
}

TEST_F(Following, APlannerReplaysAnyBatchAndRefusesOffsetsOutOfOrder) {
  AppendFiles({1, 2, 3});
  const Table table = Open();
  TableLog& log = Internals::LogOf(table);
  const StreamPosition start = StartOfStream(log, {});
  AppendFiles({4, 5, 6});
  StreamPlanner planner(log, start, {.columns_of = log.Latest()});
  const StreamPosition first = planner.NextEnd(start, {.max_files = 2});
  const StreamPosition second = planner.NextEnd(first, {.max_files = 3});
  EXPECT_EQ(planner.NextEnd(second, {}), planner.EndOfLog());
  EXPECT_EQ(planner.NextEnd(start, {}, first), first);
  EXPECT_EQ(planner.NextEnd(start, {}, second), second);
  EXPECT_THAT(planner.FilesBetween(first, second) | std::views::transform(&FeedFile::version) |
                  std::ranges::to<std::vector>(),
              ElementsAre(0, 1, 1));
  EXPECT_THAT([&] { planner.FilesBetween(second, first); }, Fails(kInvalidArgument));
  EXPECT_THAT([&] { planner.FilesBetween(second, second.AtCommit(3)); }, Fails(kTableReplaced));
}

}  // namespace
}  // namespace fluvial

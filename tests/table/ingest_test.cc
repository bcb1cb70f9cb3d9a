#include "fluvial/ingest.h"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "base/file_descriptor.h"
#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;

class Ingesting : public TableTest {
 protected:
  void Grow(std::string_view text) const {
    std::ofstream(input_, std::ios::app | std::ios::binary) << text;
  }

  void GrowByIds(int first, int last) const {
    for (int id = first; id <= last; ++id) Grow(std::format("{{\"id\": {}}}\n", id));
  }

  /// A handle whose requests the test's hooks do not see.
  Table Rival() const { return Table(path_); }

  /// A closed pipe that holds the text.
  std::string PipeOf(std::string_view text) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    FileDescriptor(ends[1], "pipe").WriteAll(text);
    return std::format("/dev/fd/{}", pipes_.emplace_back(ends[0], "pipe").get());
  }

  /// Runs `step` once, just before this version is claimed.
  void BeforeClaim(Version version, std::function<void()> step) {
    store_->before = [version, step = std::move(step)](const Request& request) mutable {
      if (step && request.Is("put", std::format("0{}.json", version))) std::exchange(step, {})();
    };
  }

  /// The claim gets no reply, and cannot be looked at until the log is listed again.
  void LoseReplyTo(Version version, bool arrives) {
    const std::string name = std::format("0{}.json", version);
    const auto lose = [this, name](const Request& request) {
      if (!request.Is("put", name) || std::exchange(has_lost_reply_, true)) return;
      is_cut_off_ = true;
      throw UncertainWrite("no reply");
    };
    store_->after = arrives ? ObservedStore::Hook(lose) : nullptr;
    store_->before = [=, this](const Request& request) {
      if (request.Is("list")) is_cut_off_ = false;
      if (is_cut_off_) FailRequests(request.verb, name)(request);
      if (!arrives) lose(request);
    };
  }

  static Ids UpTo(int last) {
    Ids ids(last);
    std::ranges::iota(ids, 1);
    return ids;
  }

  std::string input_ = scratch_ / "input";
  std::vector<FileDescriptor> pipes_;
  bool has_lost_reply_ = false;
  bool is_cut_off_ = false;
};

TEST_F(Ingesting, GivesTheSameRowsWhereverTheFileHasGrownTo) {
  using std::string_literals::operator""s;
  const Texts inputs = {
      "\xEF\xBB\xBFOrders, March\r\n\r\nid;text\r\n1;\"a\r\n\"\"b\"\r\n22;é€\r\n",
      "id,text\r1,\"a\r\n\"\"b\"\r22,é€\r\r",
      "{\"id\":1,\"text\":\"a\\r\\n\\\"b\"}\r\n{\n\"id\":22,\n\"text\":\"é€\"\n}",
      "\xFF\xFEi\0d\0,\0t\0e\0x\0t\0\n\0001\0,\0\"\0a\0\r\0\n\0\"\0\"\0b\0\"\0\n\0"
      "2\0002\0,\0\xE9\0\xAC\x20\n\0"s};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    SCOPED_TRACE(i);
    const Table table(scratch_ / std::to_string(i));
    WriteText(input_, "");
    for (const char byte : inputs[i]) {
      Grow({&byte, 1});
      Ingest(table, input_, {.app_id = "a"});
    }
    EXPECT_EQ(ColumnTexts(table.Latest().Scan(), "id"), (Texts{"1", "22"}));
    EXPECT_EQ(ColumnTexts(table.Latest().Scan(), "text"), (Texts{"a\r\n\"b", "é€"}));
  }
}

TEST_F(Ingesting, LooksAtTheTableWhenACommitGetsNoReply) {
  Version version = 0;
  for (const bool arrives : {true, false, true, false}) {
    const int id = static_cast<int>(version) + 1;
    GrowByIds(id, id);
    has_lost_reply_ = false;
    LoseReplyTo(version++, arrives);
    const IngestResult result = Ingest(table_, input_, {.app_id = "a"});
    EXPECT_TRUE(has_lost_reply_);
    EXPECT_EQ(result.rows, 1);
    EXPECT_EQ(ReadIds(), UpTo(id));
  }
}

TEST_F(Ingesting, APipeLosesAndDoublesNothingWhenACommitGetsNoReply) {
  Ingest(table_, PipeOf("id\n1\n"), {.app_id = "a"});
  LoseReplyTo(1, /*arrives=*/true);
  Ingest(table_, PipeOf("id\n2\n"), {.app_id = "a"});
  has_lost_reply_ = false;
  LoseReplyTo(2, /*arrives=*/false);
  Ingest(table_, PipeOf("id\n3\n"), {.app_id = "a"});
  EXPECT_EQ(ReadIds(), UpTo(3));
}

TEST_F(Ingesting, ResumesWhereverStorageFailed) {
  GrowByIds(1, 4);
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    std::filesystem::remove_all(path_);
    int requests = 0;
    store_->before = [&](const Request&) {
      if (requests++ >= step) throw Error(kStorageFailure, "the disk failed");
    };
    const IngestOptions options{.app_id = "a", .batch_rows = 2, .compact_every = 2};
    try {
      Ingest(Open(), input_, options);
    } catch (const Error& error) {
      EXPECT_THAT(error.code(), testing::AnyOf(kStorageFailure, kCommitStateUnknown));
    }
    store_->before = nullptr;
    Ingest(Open(), input_, options);
    ASSERT_EQ(ReadIds(), UpTo(4));
    if (requests <= step) break;
  }
}

TEST_F(Ingesting, EndsWhenAnotherWithItsIdCommitsFirst) {
  for (const Version version : {0, 2}) {
    GrowByIds(version == 0 ? 1 : 5, version == 0 ? 4 : 8);
    BeforeClaim(version, [&] { Ingest(Rival(), input_, {.app_id = "a", .batch_rows = 3}); });
    EXPECT_THAT([&] { Ingest(table_, input_, {.app_id = "a"}); },
                Fails(kConcurrentTransaction, "another ingest"));
  }
  EXPECT_EQ(ReadIds(), UpTo(8));
}

TEST_F(Ingesting, TwoPipesWithOneIdBothArrive) {
  BeforeClaim(0, [&] { Ingest(Rival(), PipeOf("id\n1\n"), {.app_id = "a"}); });
  Ingest(table_, PipeOf("id\n1\n"), {.app_id = "a"});
  EXPECT_EQ(ReadIds(), (Ids{1, 1}));
}

TEST_F(Ingesting, GoesOnPastAChangeOfTheTable) {
  GrowByIds(1, 2);
  BeforeClaim(1, [&] { Rival().Write(IdRows({3}, "new"), {.schema_mode = SchemaMode::kMerge}); });
  Ingest(table_, input_, {.app_id = "a", .batch_rows = 1});
  EXPECT_EQ(ReadIds(), UpTo(3));
}

TEST_F(Ingesting, RefusesATableThatWasMadeAnewUnderIt) {
  GrowByIds(1, 2);
  const auto replace = [&](std::int64_t, Version) {
    std::filesystem::remove_all(path_);
    Rival().Write(IdRows({7}));
  };
  EXPECT_THAT(
      [&] { Ingest(table_, input_, {.app_id = "a", .batch_rows = 1, .on_commit = replace}); },
      Fails(kTableReplaced));
  EXPECT_EQ(ReadIds(), Ids{7});
}

TEST_F(Ingesting, ItsPositionOutlivesTheLogAndTheRetentionOfTransactions) {
  GrowByIds(1, 2);
  Ingest(table_, input_,
         {.app_id = "a",
          .batch_rows = 1,
          .properties = {{"delta.setTransactionRetentionDuration", "interval 1 day"}}});
  table_.Write(IdRows({3}));
  environment_->shift_millis = std::int64_t{100} * 24 * 3'600'000;
  table_.Checkpoint();
  EXPECT_GT(table_.CleanLog(), 0);
  GrowByIds(4, 4);
  EXPECT_EQ(Ingest(Open(), input_, {.app_id = "a"}).rows, 1);
  EXPECT_EQ(ReadIds(), UpTo(4));
}

TEST_F(Ingesting, ACompactionThatLosesARaceDoesNotStopIt) {
  GrowByIds(1, 4);
  BeforeClaim(2, [&] { Rival().Delete({.where = "id = 1"}); });
  EXPECT_EQ(Ingest(table_, input_, {.app_id = "a", .batch_rows = 1, .compact_every = 2}).rows, 4);
  EXPECT_EQ(ReadIds(), (Ids{2, 3, 4}));
  EXPECT_EQ(Collect(table_.Latest().Files())->num_rows(), 1);
}

TEST_F(Ingesting, CompactionRewritesARowOnceForEachDoubling) {
  GrowByIds(1, 64);
  Ingest(table_, input_, {.app_id = "a", .batch_rows = 1, .compact_every = 2});
  std::int64_t rewritten = 0;
  for (Version version = 0; version <= table_.Latest().version(); ++version) {
    for (const Json& add : Actions(version, "add")) {
      if (!add["dataChange"].get<bool>())
        rewritten += ParseJson(add["stats"].get<std::string>())["numRecords"].get<int>();
    }
  }
  EXPECT_THAT(rewritten, testing::AllOf(testing::Ge(64), testing::Le(64 * 6)));
  EXPECT_LE(Collect(table_.Latest().Files())->num_rows(), 6);
  EXPECT_EQ(ReadIds(), UpTo(64));
}

TEST_F(Ingesting, CompactionLeavesFilesThatAreNotSmall) {
  GrowByIds(1, 4);
  Ingest(table_, input_,
         {.app_id = "a", .batch_rows = 1, .compact_every = 2, .target_file_bytes = 512});
  EXPECT_EQ(Collect(table_.Latest().Files())->num_rows(), 4);
}

TEST_F(Ingesting, AStopCommitsAllWholeRecordsThatWereRead) {
  std::stop_source stop;
  const IngestResult result =
      Ingest(table_, PipeOf("id\n1\n2\n3\n4"),
             {.app_id = "a",
              .batch_rows = 1,
              .control = {stop.get_token()},
              .on_commit = [&](std::int64_t, Version) { stop.request_stop(); }});
  EXPECT_TRUE(result.stopped);
  EXPECT_EQ(result.commits, 2);
  EXPECT_EQ(ReadIds(), UpTo(3));
}

}  // namespace
}  // namespace fluvial

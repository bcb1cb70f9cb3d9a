#include <condition_variable>
#include <thread>

#include "ops_fixture.h"
#include "protocol/actions.h"

namespace fluvial {
namespace {

class CommitOptions : public OpsTest {
 protected:
  CommitResult WriteWithInfo(Properties info) const {
    return table_.Write(IdRows({1}), {}, {.commit_info = std::move(info)});
  }
};

TEST_F(CommitOptions, SeveralApplicationsAreARepeatOnlyTogether) {
  const auto write = [&](std::int64_t a, std::int64_t b) {
    const Timestamp updated(std::chrono::milliseconds(123));
    return table_
        .Write(IdRows({a}), {},
               {.app_version = AppVersion{"a", a}, .more_app_versions = {{"b", b, updated}}})
        .committed;
  };
  EXPECT_TRUE(write(5, 5));
  EXPECT_EQ(Actions(0, "txn")[1]["lastUpdated"], 123);
  EXPECT_FALSE(write(5, 5));
  EXPECT_FALSE(write(4, 5));
  EXPECT_TRUE(write(5, 6));
  EXPECT_THAT([&] { write(4, 7); }, Fails(kInvalidArgument, "'a'", "go back"));
  EXPECT_EQ(Open().Latest().app_version("b"), 6);
  EXPECT_THAT([&] { table_.Begin({.more_app_versions = {{"c", 1}, {"c", 2}}}); },
              Fails(kInvalidArgument, "twice"));

  Transaction loser = table_.Begin({.more_app_versions = {{"c", 1}, {"b", 9}}});
  loser.Write(IdRows({0}));
  write(6, 7);
  EXPECT_THAT([&] { std::move(loser).Commit(); }, Fails(kConcurrentTransaction, "'b'"));
}

TEST_F(CommitOptions, TheCallersFieldsJoinOurs) {
  WriteWithInfo({{"add", R"({"path": ["x", 1.5, null, 18446744073709551616]})"},
                 {"userName", R"("ada")"},
                 {"userMetadata", R"("why")"},
                 {"job", R"({"jobId": "7"})"},
                 {"operationParameters", R"({"mode": "mine", "tries": [1]})"}});
  Json info = Actions(0, "commitInfo")[0];
  EXPECT_EQ(info["add"]["path"][1], 1.5);
  EXPECT_EQ(info["job"]["jobId"], "7");
  EXPECT_EQ(info["operationParameters"]["mode"], "Append");
  EXPECT_EQ(info["operationParameters"]["tries"], "[1]");
  EXPECT_THAT(ColumnTexts(Open().History(), "userName"), ElementsAre("ada"));
  EXPECT_THAT(ColumnTexts(Open().History(), "userMetadata"), ElementsAre("why"));
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(CommitOptions, FieldsThatWouldMisleadOrBreakAReaderAreRefused) {
  for (const char* name :
       {"timestamp", "inCommitTimestamp", "operation", "engineInfo", "txnId", "operationMetrics",
        "tags", "isBlindAppend", "readVersion", "isolationLevel", "version", "userName", "userId",
        "userMetadata", "clientVersion", "clusterId", "job", "notebook", "operationParameters"})
    EXPECT_THAT([&] { WriteWithInfo({{name, "1"}}); }, Fails(kInvalidArgument, name));
  EXPECT_THAT([&] { WriteWithInfo({{"job", R"({"jobId": {}})"}}); }, Fails(kInvalidArgument));
  for (const char* text : {"", "NaN", "1e999", "{", "\"\xff\"", R"("\ud800")"})
    EXPECT_THAT([&] { WriteWithInfo({{"x", text}}); }, Fails(kInvalidArgument, "not JSON"));
  for (const std::string& text :
       {std::string(100'000, '[') + std::string(100'000, ']'), ToText(std::string(1 << 20, 'x')),
        ToText(Ids(10'000)), ToText({{std::string(1001, 'k'), 1}})})
    EXPECT_THAT([&] { WriteWithInfo({{"x", text}}); }, Fails(kLimitExceeded));
  EXPECT_THAT([&] { table_.Begin({.user_name = "a", .commit_info = {{"userName", R"("b")"}}}); },
              Fails(kInvalidArgument, "Give one"));
  EXPECT_FALSE(table_.Exists());
}

TEST_F(CommitOptions, CheckpointAndCleanupCanBeLeftOutOrAskedFor) {
  const auto has = [&](Version version, const char* ending) {
    return std::filesystem::exists(LogFile(version, ending));
  };
  table_.Write(IdRows({0}), {.properties = {{"delta.checkpointInterval", "2"}}});
  for (int i = 0; i < 2; ++i) table_.Write(IdRows({1}), {}, {.checkpoint = false});
  EXPECT_FALSE(has(2, ".checkpoint.parquet"));
  environment_->shift_millis = 40 * kDayMillis;
  for (int i = 0; i < 2; ++i) table_.Write(IdRows({1}), {}, {.clean_log = false});
  EXPECT_TRUE(has(4, ".checkpoint.parquet"));
  EXPECT_TRUE(has(0, ".json"));
  table_.Write(IdRows({1}), {}, {.clean_log = true});
  EXPECT_FALSE(has(0, ".json"));
}

TEST_F(CommitOptions, ResourcesAreChecked) {
  EXPECT_THAT([&] { table_.Begin({.resources = Resources{.threads = -1}}); },
              Fails(kInvalidArgument, "threads"));
}

struct Interrupt {};

class Interrupting : public OpsTest {
 protected:
  /// Throws at each report in turn, and returns the activities of the run that gets through.
  Texts AtEveryReport(const std::function<void(const Control&)>& work) const {
    const auto newest = [&] { return table_.Exists() ? Open().Latest().version() : -1; };
    const Version version = newest();
    const Texts files = DataFilesOnDisk();
    const auto caller = std::this_thread::get_id();
    for (std::size_t step = 0;; ++step) {
      Texts seen;
      const auto count = [&](const Progress& progress) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        if (seen.size() == step) throw Interrupt();
        seen.emplace_back(progress.activity);
      };
      try {
        work({.on_progress = count});
        return seen;
      } catch (const Interrupt&) {
        EXPECT_EQ(newest(), version);
        EXPECT_EQ(DataFilesOnDisk(), files);
      }
    }
  }
};

TEST_F(Interrupting, EveryOperationReportsItsCommitLastAndLeavesNothing) {
  table_.Write(IdRows({1, 2}), {.properties = {{kFeed, "true"}}});
  std::filesystem::remove_all(path_ + "/_delta_log");
  const std::vector<std::function<void(const Control&)>> operations = {
      [&](const Control& c) { table_.Convert({.control = c}); },
      [&](const Control& c) { table_.Write(IdRows({3, 4}), {.control = c}); },
      [&](const Control& c) { table_.Optimize({.control = c}); },
      [&](const Control& c) { table_.Optimize({.zorder_by = {"id"}, .control = c}); },
      [&](const Control& c) { table_.Delete({.where = "id = 1", .control = c}); },
      [&](const Control& c) { table_.Alter(alter::AddConstraint{"small", "id < 9"}, c); },
      [&](const Control& c) { table_.Restore({.version = 1, .control = c}); },
      [&](const Control& c) { table_.Vacuum({.dry_run = false, .control = c}); }};
  for (const auto& operation : operations) {
    const Texts seen = AtEveryReport(operation);
    ASSERT_THAT(seen, testing::Contains("committing").Times(1));
    EXPECT_EQ(seen.back(), "committing");
  }
  EXPECT_THAT(AtEveryReport([&](const Control& c) { table_.Verify({.control = c}); }),
              testing::Contains("checking files"));
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4}));
}

TEST_F(Interrupting, ReportsGoOnWhileTheStoreIsSlow) {
  table_.Write(IdRows({1}));
  table_.Delete({});
  std::mutex mutex;
  std::condition_variable reported;
  int reports = 0;
  store_->before = [&](const Request& request) {
    if (!request.Is("stat", ".parquet")) return;
    std::unique_lock lock(mutex);
    reported.wait(lock, [&, enough = reports + 2] { return reports >= enough; });
  };
  const auto count = [&](const Progress&) {
    const std::scoped_lock lock(mutex);
    ++reports;
    reported.notify_all();
  };
  EXPECT_TRUE(table_.Restore({.version = 0, .control = {.on_progress = count}}).committed);
  EXPECT_THAT(table_.Verify({.control = {.on_progress = count}}).problems, IsEmpty());
}

}  // namespace
}  // namespace fluvial

#include "memory_catalog.h"
#include "sweep.h"

namespace fluvial {
namespace {

constexpr const char* kLakeColumns = "id BIGINT, p BIGINT";

Stream LakeRows(std::string_view json) { return RowsOf(kLakeColumns, json); }

CreateOptions ManagedWith(std::vector<KeyDefinition> keys) {
  CreateOptions options{.properties = {{kManaged, "supported"}, {"delta.checkpointInterval", "2"}}};
  options.keys = std::move(keys);
  return options;
}

void WriteBoth(const Catalog& lake) {
  LakeTransaction transaction = lake.Begin();
  transaction.On("parent").Write(LakeRows("[[7, 0]]"));
  transaction.On("child").Write(LakeRows("[[70, 7]]"));
  std::move(transaction).Commit();
}

void DropChild(const Catalog& lake, bool purges) {
  const auto& inner = Internals::LakeOf(lake);
  inner->DropAll({{inner->RequireTable({"default", "child"}).table.value()}, purges}, {});
}

struct LakeOperation {
  const char* name;
  std::function<void(const Catalog&)> run;
};

std::vector<LakeOperation> LakeOperations() {
  return {
      {"CreateManaged",
       [](const Catalog& lake) {
         lake.Target("new").Create(LakeRows("[[1, 1]]"), ManagedWith({}));
       }},
      {"CreateExternal",
       [](const Catalog& lake) { lake.Target("new").Write(LakeRows("[[1, 1]]")); }},
      {"AppendExternal",
       [](const Catalog& lake) { lake.Open("plain").Write(LakeRows("[[3, 3]]")); }},
      {"Append", [](const Catalog& lake) { lake.Open("child").Write(LakeRows("[[30, 2]]")); }},
      {"DeleteParent", [](const Catalog& lake) { lake.Open("parent").Delete({"id = 2"}); }},
      {"Transaction", WriteBoth},
      {"AddKey",
       [](const Catalog& lake) {
         lake.Open("child").Alter(alter::AddKey{{KeyKind::kUnique, {"id"}}});
       }},
      {"Enter",
       [](const Catalog& lake) {
         lake.Open("plain").Alter(alter::SetProperties{{{kManaged, "supported"}}});
       }},
      {"Leave", [](const Catalog& lake) { lake.Open("child").DropFeature({"catalogManaged"}); }},
      {"Drop", [](const Catalog& lake) { DropChild(lake, false); }},
      {"Purge", [](const Catalog& lake) { DropChild(lake, true); }},
      {"CleanLog", [](const Catalog& lake) { lake.Open("parent").CleanLog(); }},
  };
}

/// A catalog and its tables, in memory.
struct MemoryLake {
  bool is_remote;
  std::shared_ptr<TestEnvironment> clock = std::make_shared<TestEnvironment>();
  std::shared_ptr<MemoryStore> disk = std::make_shared<MemoryStore>(clock);
  std::shared_ptr<MemoryDatabase> database = std::make_shared<MemoryDatabase>();

  static MemoryLake WithTables(bool is_remote) {
    const MemoryLake made{is_remote};
    const Catalog lake = made.Open();
    lake.Target("parent").Create(LakeRows("[[1, 0]]"), ManagedWith({{.columns = {"id"}}}));
    for (const char* rows : {"[[2, 0]]", "[[3, 0]]", "[[4, 0]]"})
      lake.Open("parent").Write(LakeRows(rows));
    made.clock->shift_millis += 40 * kDayMillis;
    lake.Target("child").Create(LakeRows("[[10, 1]]"),
                                ManagedWith({{KeyKind::kForeign, {"p"}, "", "parent"}}));
    lake.Target("plain").Write(LakeRows("[[1, 1]]"));
    return made;
  }

  MemoryLake Copy() const { return {is_remote, clock, disk->Copy(), database->Copy()}; }

  Catalog Open(const std::function<Fault(const Request&)>& decide = NoFault,
               std::shared_ptr<Environment> environment = nullptr) const {
    if (!environment) environment = clock;
    return MakeFaultyCatalog(
        database, decide, environment, is_remote,
        [environment, store = MakeFaultyStore(disk, decide)](const std::string& location) {
          return TableContext::AtPath(location, store, environment, Resolve({.threads = 1}));
        });
  }

  /// Of the tables that exist.
  std::map<std::string, Texts> Facts() const {
    std::map<std::string, Texts> facts;
    const Catalog lake = Open();
    for (const char* name : {"parent", "child", "plain", "new"}) {
      if (const Table table = lake.Target(name); table.Exists()) {
        const Snapshot snapshot = table.Latest();
        facts[name] = SortedTexts(snapshot.Scan());
        facts[name].push_back(std::format("version {}", snapshot.version()));
      }
    }
    return facts;
  }

  /// Whether storage lacks a table's newest commit.
  bool LacksCommitOf(const Table& table) const {
    return !disk->Stat(std::format("{}/_delta_log/{}", OnDisk(table.location()),
                                   CommitName(table.Latest().version())));
  }
};

class CatalogSweep : public testing::TestWithParam<std::tuple<bool, LakeOperation>> {
 protected:
  CatalogSweep() {
    const MemoryLake done = start_.Copy();
    operation_.run(done.Open());
    after_ = done.Facts();
    EXPECT_TRUE(after_ != before_ || done.disk->Contents() != start_.disk->Contents())
        << "the operation has nothing to do";
  }

  bool RunFailingAt(int step, Breakdown breakdown) {
    const MemoryLake lake = start_.Copy();
    const BrokenRun run(step, breakdown, [&](const auto& decide) {
      operation_.run(lake.Open(decide, std::make_shared<RepeatingEnvironment>(start_millis_)));
    });
    SCOPED_TRACE(run.failed);
    RequireAllOrNothing(lake.Copy(), run);
    lake.database->CutPower();
    if (!lake.is_remote) lake.disk->CutPower([](std::size_t) { return 0; });
    SCOPED_TRACE("after a power cut");
    RequireAllOrNothing(lake, run);
    return !run.failed.empty();
  }

 private:
  void RequireAllOrNothing(const MemoryLake& lake, const BrokenRun& run) {
    const Catalog catalog = lake.Open();
    if (!checked_.emplace(run.code, catalog.Latest().version(), lake.disk->Contents()).second)
      return;
    const auto facts = lake.Facts();
    if (run.code == kCommitStateUnknown) {
      EXPECT_THAT(facts, testing::AnyOf(before_, after_));
    } else {
      EXPECT_EQ(facts,
                run.code && !run.message.starts_with("the table is dropped") ? before_ : after_)
          << run.message;
    }
    for (const std::string& name : facts | std::views::keys) {
      SCOPED_TRACE(name);
      const Table table = catalog.Open(name);
      EXPECT_THAT(ProblemsOf(table), IsEmpty());
      table.Write(LakeRows("[[99, 1]]"));
      EXPECT_THAT(SortedIds(lake.Open().Open(name).Latest().Scan({.filter = "id = 99"})),
                  ElementsAre(99));
      EXPECT_FALSE(lake.LacksCommitOf(table));
      EXPECT_THAT(table.Verify({.read_data = false}).problems, IsEmpty());
    }
  }

  const MemoryLake start_ = MemoryLake::WithTables(std::get<0>(GetParam()));
  const LakeOperation& operation_ = std::get<1>(GetParam());
  const std::int64_t start_millis_ = start_.clock->NowMillis();
  const std::map<std::string, Texts> before_ = start_.Facts();
  std::map<std::string, Texts> after_;
  std::set<std::tuple<std::optional<ErrorCode>, LakeVersion, std::map<std::string, std::string>>>
      checked_;
};

TEST_P(CatalogSweep, LeavesAllOfTheChangeOrNone) {
  Sweep([this](int step, Breakdown breakdown) { return RunFailingAt(step, breakdown); });
}

INSTANTIATE_TEST_SUITE_P(EveryRequest, CatalogSweep,
                         testing::Combine(testing::Bool(), testing::ValuesIn(LakeOperations())),
                         [](const auto& each) {
                           return std::get<1>(each.param).name +
                                  std::string(std::get<0>(each.param) ? "Remote" : "OnDisk");
                         });

TEST(CatalogCrash, BetweenRatifyingAndPublishingLosesNothing) {
  const MemoryLake lake = MemoryLake::WithTables(false);
  bool is_dead = false;
  WriteBoth(lake.Open([&](const Request& request) {
    return std::exchange(is_dead, is_dead || request.Is("ratify")) ? Fault::kRefusal : Fault::kNone;
  }));
  lake.database->CutPower();
  lake.disk->CutPower([](std::size_t) { return 0; });
  const Catalog catalog = lake.Open();
  EXPECT_THAT(SortedIds(catalog.Latest().Open("parent").Scan()), ElementsAre(1, 2, 3, 4, 7));
  EXPECT_THAT(SortedIds(catalog.Latest().Open("child").Scan()), ElementsAre(10, 70));
  for (const char* name : {"parent", "child"}) {
    const Table table = catalog.Open(name);
    EXPECT_TRUE(lake.LacksCommitOf(table));
    table.RebuildLog();
    EXPECT_FALSE(lake.LacksCommitOf(table));
  }
}

TEST(KeyCheck, OpensOnlyTheFilesThatMayHaveTheKeys) {
  const MemoryLake lake = MemoryLake::WithTables(false);
  std::mutex mutex;
  std::set<std::string> opened;
  const Catalog catalog = lake.Open([&](const Request& request) {
    const std::scoped_lock lock(mutex);
    if (request.Is("open", ".parquet") && request.location.contains("/parent/part-"))
      opened.insert(request.location);
    return Fault::kNone;
  });
  catalog.Open("child").Write(LakeRows("[[11, 1], [12, 4]]"));
  EXPECT_EQ(opened.size(), 2) << "of four";
  opened.clear();
  catalog.Open("parent").Write(LakeRows("[[0, 0], [5, 0]]"));
  EXPECT_EQ(opened.size(), 1) << "the new one";
}

}  // namespace
}  // namespace fluvial

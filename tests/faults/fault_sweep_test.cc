#include "sweep.h"

namespace fluvial {
namespace {

struct Operation {
  const char* name;
  std::function<void(const Table&)> run;
  /// Whether it starts on an empty disk.
  bool creates = false;
};

Stream NewRows() { return RowsOf(MemoryTable::kColumns, R"([[2, "a", 0], [20, "d", 0]])"); }

std::vector<Operation> OperationsThatWrite() {
  return {
      {"Create", [](const Table& table) { table.Write(NewRows(), kByP); }, true},
      {"Append",
       [](const Table& table) {
         table.Write(NewRows(), {}, {.app_version = AppVersion{"app", 8}});
       }},
      {"Overwrite", [](const Table& table) { table.Write(NewRows(), kOverwrite); }},
      {"Delete", [](const Table& table) { table.Delete({"id IN (2, 4)"}); }},
      {"Update", [](const Table& table) { table.Update({{{"v", "-v"}}, "id IN (2, 9)"}); }},
      {"Merge", [](const Table& table) { table.Merge(NewRows(), Upsert()); }},
      {"AddColumn", [](const Table& table) { table.Alter(alter::AddColumns{{{{"w", "INT"}}}}); }},
      {"AddConstraint",
       [](const Table& table) { table.Alter(alter::AddConstraint{"c", "v > 0"}); }},
      {"Optimize", [](const Table& table) { table.Optimize(); }},
      {"ZOrder", [](const Table& table) { table.Optimize({.zorder_by = {"id", "v"}}); }},
      {"Restore", [](const Table& table) { table.Restore({5}); }},
      {"Checkpoint", [](const Table& table) { table.Checkpoint(); }},
      {"CleanLog", [](const Table& table) { table.CleanLog(); }},
      {"Vacuum", [](const Table& table) { table.Vacuum({.dry_run = false}); }},
  };
}

enum class Setting { kDisk, kDiskWithVectorsAndFeed, kRemoteWithVectors };

MemoryTable TableIn(Setting setting) {
  if (setting == Setting::kDisk) return {false, {}};
  if (setting == Setting::kRemoteWithVectors) return {true, {{kVectors, "true"}}};
  return {false, {{kVectors, "true"}, {kFeed, "true"}, {"delta.checkpointPolicy", "v2"}}};
}

class FaultSweep : public testing::TestWithParam<std::tuple<Setting, Operation>> {
 protected:
  FaultSweep() {
    before_ = Facts(start_);
    const auto done = start_->Copy();
    operation_.run(table_.Open(done));
    after_ = Facts(done);
    EXPECT_NE(done->Contents(), start_->Contents()) << "the operation has nothing to do";
  }

  Texts Facts(const std::shared_ptr<MemoryStore>& disk) const {
    const Table table = table_.Open(disk);
    return table.Exists() ? FactsOf(table.Latest()) : Texts();
  }

  /// Returns false if the operation makes fewer requests than that.
  bool RunFailingAt(int step, Breakdown breakdown) {
    const auto disk = start_->Copy();
    const BrokenRun run(step, breakdown, [&](const auto& decide) {
      operation_.run(
          table_.Open(disk, decide, std::make_shared<RepeatingEnvironment>(start_millis_)));
    });
    SCOPED_TRACE(run.failed);
    RequireAllOrNothing(disk->Copy(), run.code);
    if (!table_.is_remote) {
      disk->CutPower([](std::size_t) { return 0; });
      SCOPED_TRACE("after a power cut");
      RequireAllOrNothing(disk, run.code);
    }
    return !run.failed.empty();
  }

 private:
  void RequireAllOrNothing(const std::shared_ptr<MemoryStore>& disk,
                           std::optional<ErrorCode> code) {
    // Most failures leave the same files, and checking them is what takes the time.
    if (!checked_.emplace(code, disk->Contents()).second) return;
    const Texts facts = Facts(disk);
    if (code == kCommitStateUnknown) {
      EXPECT_THAT(facts, testing::AnyOf(before_, after_));
    } else {
      EXPECT_EQ(facts, code ? before_ : after_);
    }
    const Table table = table_.Open(disk);
    if (!facts.empty()) {
      EXPECT_THAT(ProblemsOf(table), IsEmpty());
    }
    if (!operation_.creates) {
      EXPECT_EQ(FactsOf(table.AtVersion(MemoryTable::kNewest)), before_);
    }
    table.Write(RowsOf(MemoryTable::kColumns, R"([[99, "z", 1]])"), kByP);
    EXPECT_THAT(SortedIds(table_.Open(disk).Latest().Scan({.filter = "id > 50"})), ElementsAre(99));
  }

  const MemoryTable table_ = TableIn(std::get<0>(GetParam()));
  const Operation& operation_ = std::get<1>(GetParam());
  const std::shared_ptr<MemoryStore> start_ =
      operation_.creates ? std::make_shared<MemoryStore>(table_.clock) : table_.disk;
  const std::int64_t start_millis_ = table_.clock->NowMillis();
  Texts before_;
  Texts after_;
  std::set<std::pair<std::optional<ErrorCode>, std::map<std::string, std::string>>> checked_;
};

TEST_P(FaultSweep, LeavesAllOfTheChangeOrNone) {
  Sweep([this](int step, Breakdown breakdown) { return RunFailingAt(step, breakdown); });
}

std::string NameOfSweep(const testing::TestParamInfo<FaultSweep::ParamType>& each) {
  constexpr std::array kNames = {"OnDisk", "WithVectorsAndFeed", "Remote"};
  const auto& [setting, operation] = each.param;
  return std::string(operation.name) + kNames.at(std::to_underlying(setting));
}

INSTANTIATE_TEST_SUITE_P(EveryRequest, FaultSweep,
                         testing::Combine(testing::Values(Setting::kDisk,
                                                          Setting::kDiskWithVectorsAndFeed,
                                                          Setting::kRemoteWithVectors),
                                          testing::ValuesIn(OperationsThatWrite())),
                         NameOfSweep);

}  // namespace
}  // namespace fluvial

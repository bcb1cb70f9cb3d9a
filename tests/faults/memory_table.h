#pragma once

#include "base/control.h"
#include "faulty_store.h"
#include "ops/ops_fixture.h"

namespace fluvial {

/// Whether to try every case, and not only a slice of them.
inline bool IsExhaustive() { return std::getenv("FLUVIAL_TEST_EXHAUSTIVE") != nullptr; }

/// A table in memory with a past: partitions, updated and deleted rows, checkpoints, and log files
/// and data files that have outlived their retention. Its next commit is due a checkpoint.
struct MemoryTable {
  static constexpr const char* kColumns = "id BIGINT, p STRING, v BIGINT";
  static constexpr Version kNewest = 8;

  MemoryTable(bool on_remote_store, std::map<std::string, std::string> properties)
      : is_remote(on_remote_store) {
    properties["delta.checkpointInterval"] = "3";
    const Table table = Open(disk);
    const auto append = [&](std::string_view rows) { table.Write(RowsOf(kColumns, rows)); };
    table.Write(RowsOf(kColumns, R"([[1, "a", 10], [2, "a", 20], [3, "b", 30], [4, "b", 40]])"),
                {.partition_by = Texts{"p"}, .properties = properties});
    append(R"([[5, "a", 50]])");
    table.Delete({"id = 5"});
    table.Update({{{"v", "v + 1"}}, "id = 1"});
    append(R"([[6, "b", 60], [7, "b", 70]])");
    clock->shift_millis += 40 * kDayMillis;
    table.Write(RowsOf(kColumns, R"([[8, "a", 80]])"));
    table.Delete({"id = 3"}, {.clean_log = false});
    table.Write(RowsOf(kColumns, R"([[9, "c", 90]])"), {}, {.app_version = AppVersion{"app", 7}});
    table.Delete({"id = 6"});
  }

  /// A handle that knows nothing yet, on this disk or a copy of it.
  Table Open(const std::shared_ptr<MemoryStore>& on,
             std::function<Fault(const Request&)> decide = NoFault,
             const std::shared_ptr<Environment>& environment = nullptr) const {
    return Internals::MakeTable(
        TableContext::AtPath(TableLocation(is_remote), MakeFaultyStore(on, std::move(decide)),
                             environment ? environment : clock, Resolve({.threads = 1})));
  }

  bool is_remote;
  std::shared_ptr<TestEnvironment> clock = std::make_shared<TestEnvironment>();
  std::shared_ptr<MemoryStore> disk = std::make_shared<MemoryStore>(clock);
};

/// Its rows, its properties and an application's progress.
inline Texts FactsOf(const Snapshot& snapshot) {
  Texts facts = SortedTexts(snapshot.Scan());
  for (const auto& [key, value] : snapshot.properties())
    facts.push_back(std::format("{}={}", key, value));
  facts.push_back(std::format("app={}", snapshot.app_version("app").value_or(-1)));
  return facts;
}

inline Texts ProblemsOf(const Table& table) {
  Texts problems;
  for (const Problem& problem : table.Verify().problems)
    problems.push_back(problem.location + ": " + problem.message);
  return problems;
}

}  // namespace fluvial

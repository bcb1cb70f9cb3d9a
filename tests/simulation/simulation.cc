#include "simulation.h"

#include "checker.h"
#include "machine.h"
#include "ops/ops_fixture.h"

namespace fluvial::simulation {
namespace {

struct Process {
  Fate& fate;
  /// What it chooses among.
  std::vector<Kind> repertoire;
  int calls_per_round;
  std::optional<Table> table;
};

class World {
 public:
  World(std::uint64_t seed, Sabotage sabotage, bool is_managed)
      : chance_(seed), machine_(chance_, sabotage), is_managed_(is_managed) {
    using enum Kind;
    for (std::int64_t writers = 2 + chance_.Below(2); writers > 0; --writers)
      processes_.emplace_back(machine_.AddProcess(),
                              std::vector{kAppend, kAppend, kAppend, kReplaceWhere, kDelete,
                                          kUpdate, kUpdate, kMerge, kAppendSum, kRestore},
                              1 + chance_.Below(2));
    processes_.emplace_back(machine_.AddProcess(),
                            std::vector{kOptimize, kOptimize, kOptimize, kCheckpoint, kSetProperty},
                            1);
    processes_.emplace_back(machine_.AddProcess(), std::vector{kVacuum, kVacuum, kCleanLog}, 1);
    for (int readers = 0; readers < 2; ++readers)
      processes_.emplace_back(machine_.AddProcess(), std::vector{kRead, kRead, kReadVersion}, 1);
  }

  Report Run() {
    try {
      Checker checker(CreateTable());
      machine_.StartSabotage();
      Version retained_from = 0;
      for (int round = 0; round < kRounds; ++round) {
        if (const int days = round == 0 ? 0 : chance_.OneOf({0, 8, 31}); days > 0) {
          machine_.Wait(days * kDayMillis);
          retained_from = checker.newest();
          report_.transcript += std::format("{} days pass\n", days);
        }
        const bool lost_power = RunRound();
        checker.Audit(Open(nullptr), calls_, retained_from, lost_power);
        const VerifyResult result = Open(nullptr).Verify({.read_data = false});
        if (!result.problems.empty())
          throw Violation(std::format("verify finds {}: {}", result.problems[0].location,
                                      result.problems[0].message));
      }
    } catch (const std::exception& failure) {
      report_.violation = failure.what();
    }
    report_.transcript += std::format("requests {:x}\n", machine_.Digest());
    return std::move(report_);
  }

 private:
  RowList CreateTable() {
    WriteOptions options;
    if (!chance_.OneIn(3)) options.partition_by = Texts{"p"};
    options.properties["delta.checkpointInterval"] = chance_.OneOf({"2", "3", "5", "10", "10"});
    for (const char* feature : {kVectors, kTracking, "delta.enableInCommitTimestamps"}) {
      if (chance_.OneIn(feature == kVectors ? 2 : 5)) options.properties[feature] = "true";
    }
    if (chance_.OneIn(5)) options.properties["delta.checkpointPolicy"] = "v2";
    RowList rows = {{0, 0, 1}, {1, 0, 2}, {2, 1, 3}, {3, 1, 4}, {4, 2, 5}};
    if (is_managed_) options.properties[kManaged] = "supported";
    Open(nullptr, /*is_new=*/true).Write(StreamOf(rows), options);
    report_.transcript +=
        std::format("{} {}\n", TableLocation(machine_.is_remote()), options.properties);
    return rows;
  }

  /// It makes no request.
  Table Open(Fate* fate, bool is_new = false) {
    if (!is_managed_) return machine_.OpenByPath(fate);
    return Internals::MakeTable(
        Internals::LakeOf(machine_.OpenCatalog(fate))
            ->OpenTable({"default", "t"}, {TableLocation(machine_.is_remote()), is_new}));
  }

  /// Returns whether it ended in a power cut.
  bool RunRound() {
    std::vector<std::function<void()>> tasks;
    for (Process& process : processes_) {
      tasks.emplace_back([&] {
        for (int i = 0; i < process.calls_per_round && machine_.has_power(); ++i) MakeCall(process);
      });
    }
    if (!machine_.Run(tasks)) return false;
    for (Process& process : processes_) process.table.reset();
    Count("power cuts");
    report_.transcript += "the power is cut\n";
    return true;
  }

  void MakeCall(Process& process) {
    if (!process.table || chance_.OneIn(3)) process.table = Open(&process.fate);
    const Kind kind = process.repertoire[chance_.Below(std::ssize(process.repertoire))];
    Call& call = calls_.emplace_back(Work::Make(std::ssize(calls_), kind, acknowledged_, chance_),
                                     acknowledged_);
    machine_.StartCall(process.fate);
    report_.transcript += call.work.Describe() + "\n";
    std::string outcome;
    try {
      const Answer answer = Perform(call.work, *process.table);
      if (!process.fate.is_dead) call.answer = answer;
      outcome = std::format("{} version {}", answer.committed ? "committed" : "saw",
                            answer.version.value_or(-1));
    } catch (const Error& error) {
      call.error = error;
      outcome = error.what();
    }
    call.was_killed = process.fate.is_dead;
    call.met_fault = process.fate.met_fault;
    call.had_rival = process.fate.had_rival;
    if (call.was_killed) process.table.reset();
    report_.transcript +=
        std::format("  #{} {}\n", call.work.number, call.was_killed ? "was killed" : outcome);
    Count("calls");
    if (call.answer && call.answer->committed) {
      acknowledged_ = std::max(acknowledged_, call.answer->version.value());
      Count("commits");
    }
    if (call.error && call.error->is_conflict()) Count("conflicts");
    if (call.error && call.error->code() == kStorageFailure && !call.was_killed) Count("failures");
    if (call.is_in_doubt()) Count("calls in doubt");
  }

  void Count(const char* event) { ++report_.counts[event]; }

  Chance chance_;
  Machine machine_;
  const bool is_managed_;
  std::deque<Process> processes_;
  std::deque<Call> calls_;
  Version acknowledged_ = 0;
  Report report_;
};

}  // namespace

Report Simulate(std::uint64_t seed, Sabotage sabotage) {
  return World(seed, sabotage, /*is_managed=*/false).Run();
}

Report SimulateManaged(std::uint64_t seed, Sabotage sabotage) {
  return World(seed, sabotage, /*is_managed=*/true).Run();
}

}  // namespace fluvial::simulation

#include "simulation.h"

#include "base/control.h"
#include "checker.h"
#include "faults/faulty_store.h"
#include "ops/ops_fixture.h"
#include "scheduler.h"

namespace fluvial::simulation {
namespace {

constexpr int kRounds = 3;
constexpr std::int64_t kMinuteMillis = 60'000;
constexpr std::int64_t kStartMillis = 1'700'000'000'000;

/// A process's clock, which is off by some seconds, and its chance.
class ProcessEnvironment final : public Environment {
 public:
  ProcessEnvironment(std::atomic<std::int64_t>& now, std::int64_t skew_millis, std::uint64_t seed)
      : now_(now), skew_millis_(skew_millis), chance_(seed) {}

  std::int64_t NowMillis() override { return now_ + skew_millis_; }
  void Sleep(std::chrono::microseconds duration) override { now_ += duration.count() / 1000; }
  std::uint64_t RandomBits() override { return chance_.Bits(); }

 private:
  std::atomic<std::int64_t>& now_;
  std::int64_t skew_millis_;
  Chance chance_;
};

/// Tries again after a lost reply, and does not look whose commit it then finds.
class TrustingCommitter final : public Committer {
 public:
  explicit TrustingCommitter(TableContext context) : context_(std::move(context)) {}

  LogListing List(Version first) override { return context_.committer->List(first); }
  std::optional<FileInfo> Claim(Version version, std::string_view bytes) override {
    const auto put = [&] {
      return context_.store->PutIfAbsent(context_.LogFile(CommitName(version)), bytes,
                                         Durability::kSynced);
    };
    try {
      return put();
    } catch (const UncertainWrite&) {
      return put();
    }
  }

 private:
  TableContext context_;
};

struct Process {
  /// What it chooses among.
  std::vector<Kind> repertoire;
  int calls_per_round;
  std::optional<Table> table;
  // Of its current call. Threads that Fluvial starts use them too.
  std::atomic<std::uint64_t> fault_seed = 0;
  std::atomic<bool> is_dead = false;
  std::atomic<bool> met_fault = false;
  bool had_rival = false;
};

class World {
 public:
  World(std::uint64_t seed, Sabotage sabotage) : chance_(seed), sabotage_(sabotage) {
    using enum Kind;
    for (std::int64_t writers = 2 + chance_.Below(2); writers > 0; --writers)
      processes_.emplace_back(std::vector{kAppend, kAppend, kAppend, kReplaceWhere, kDelete,
                                          kUpdate, kUpdate, kMerge, kAppendSum, kRestore},
                              1 + chance_.Below(2));
    processes_.emplace_back(std::vector{kOptimize, kOptimize, kOptimize, kCheckpoint, kSetProperty},
                            1);
    processes_.emplace_back(std::vector{kVacuum, kVacuum, kCleanLog}, 1);
    for (int readers = 0; readers < 2; ++readers)
      processes_.emplace_back(std::vector{kRead, kRead, kReadVersion}, 1);
  }

  Report Run() {
    try {
      Checker checker(CreateTable());
      disk_->ignores_folder_syncs = sabotage_ == Sabotage::kFolderSync;
      Version retained_from = 0;
      for (int round = 0; round < kRounds; ++round) {
        if (const int days = round == 0 ? 0 : chance_.OneOf({0, 8, 31}); days > 0) {
          now_ += days * kDayMillis;
          retained_from = checker.newest();
          report_.transcript += std::format("{} days pass\n", days);
        }
        const bool lost_power = RunRound();
        checker.Audit(Open(NoFault), calls_, retained_from, lost_power);
        const VerifyResult result = Open(NoFault).Verify({.read_data = false});
        if (!result.problems.empty())
          throw Violation(std::format("verify finds {}: {}", result.problems[0].location,
                                      result.problems[0].message));
      }
    } catch (const std::exception& failure) {
      report_.violation = failure.what();
    }
    report_.transcript += std::format("requests {:x}\n", requests_.Bits());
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
    Open(NoFault).Write(StreamOf(rows), options);
    report_.transcript += std::format("{} {}\n", TableLocation(is_remote_), options.properties);
    return rows;
  }

  Table Open(std::function<Fault(const Request&)> decide) {
    const std::int64_t skew_millis = chance_.Below(2 * kMinuteMillis) - kMinuteMillis;
    TableContext context = TableContext::AtPath(
        TableLocation(is_remote_), MakeFaultyStore(disk_, std::move(decide)),
        std::make_shared<ProcessEnvironment>(now_, skew_millis, chance_.Bits()),
        Resolve({.threads = 1}));
    context.writes_in_background = false;
    context.checks_conflicts = sabotage_ != Sabotage::kConflictCheck;
    if (sabotage_ == Sabotage::kLostReplyCheck && Scheduler::IsOnTask())
      context.committer = std::make_shared<TrustingCommitter>(context);
    return Internals::MakeTable(context);
  }

  /// Returns whether it ended in a power cut.
  bool RunRound() {
    // A remote store keeps what it has acknowledged.
    steps_to_power_cut_ = !is_remote_ && chance_.OneIn(3) ? 1 + chance_.Below(150) : INT64_MAX;
    const bool loses_power = steps_to_power_cut_ != INT64_MAX;
    std::vector<std::function<void()>> tasks;
    for (Process& process : processes_) {
      tasks.emplace_back([&] {
        for (int i = 0; i < process.calls_per_round && steps_to_power_cut_ > 0; ++i)
          MakeCall(process);
      });
    }
    scheduler_.Run(tasks);
    if (!loses_power) return false;
    disk_->CutPower(
        [&](std::size_t changes) { return chance_.OneIn(2) ? 0 : chance_.Bits() % (changes + 1); });
    for (Process& process : processes_) process.table.reset();
    Count("power cuts");
    report_.transcript += "the power is cut\n";
    return true;
  }

  void MakeCall(Process& process) {
    if (!process.table || chance_.OneIn(3))
      process.table =
          Open([this, &process](const Request& request) { return Decide(process, request); });
    const Kind kind = process.repertoire[chance_.Below(std::ssize(process.repertoire))];
    Call& call = calls_.emplace_back(Work::Make(std::ssize(calls_), kind, acknowledged_, chance_),
                                     acknowledged_);
    process.fault_seed = chance_.Bits();
    process.is_dead = process.met_fault = process.had_rival = false;
    report_.transcript += call.work.Describe() + "\n";
    std::string outcome;
    try {
      const Answer answer = Perform(call.work, *process.table);
      if (!process.is_dead) call.answer = answer;
      outcome = std::format("{} version {}", answer.committed ? "committed" : "saw",
                            answer.version.value_or(-1));
    } catch (const Error& error) {
      call.error = error;
      outcome = error.what();
    }
    call.was_killed = process.is_dead;
    call.met_fault = process.met_fault;
    call.had_rival = process.had_rival;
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

  /// Whether the request comes in a fixed order with the others of its process. Reads may run
  /// beside them on other threads, and at a remote store so do these few kinds.
  bool IsStep(const Request& request) const {
    const bool is_parallel = request.Is("open") || request.Is("discard") ||
                             (request.Is("stat") && !request.location.contains("_delta_log"));
    return Scheduler::IsOnTask() && !request.Is("read") && !(is_remote_ && is_parallel);
  }

  Fault Decide(Process& process, const Request& request) {
    Chance unordered(process.fault_seed);
    unordered.Absorb(request.verb).Absorb(request.location);
    const bool is_step = IsStep(request);
    if (is_step && !process.is_dead) {
      scheduler_.Yield();
      requests_.Absorb(request.verb).Absorb(request.location);
      now_ += chance_.OneIn(jump_odds_) ? chance_.Below(20 * kMinuteMillis) - 10 * kMinuteMillis
                                        : chance_.Below(5);
      process.is_dead = --steps_to_power_cut_ <= 0 || chance_.OneIn(kill_odds_);
    }
    if (process.is_dead) return Fault::kRefusal;
    if (request.Is("put", ".json")) {
      for (Process& other : processes_) other.had_rival |= &other != &process;
      if (sabotage_ == Sabotage::kCommitSync && !is_remote_) disk_->skips_next_put_sync = true;
    }
    Chance& chance = is_step ? chance_ : unordered;
    // A commit is one request in many, but the one that matters.
    if (!chance.OneIn(request.Is("put") ? (fault_odds_ + 19) / 20 : fault_odds_))
      return Fault::kNone;
    process.met_fault = true;
    return chance.OneOf({Fault::kRefusal, Fault::kLostRequest, Fault::kLostReply});
  }

  void Count(const char* event) { ++report_.counts[event]; }

  Chance chance_;
  const Sabotage sabotage_;
  const bool is_remote_ = chance_.OneIn(3);
  // Each comes at one request in so many.
  const std::int64_t fault_odds_ = chance_.OneOf({0, 30, 100, 300});
  const std::int64_t kill_odds_ = chance_.OneOf({0, 100, 400});
  const std::int64_t jump_odds_ = chance_.OneOf({0, 100});
  Scheduler scheduler_{chance_.Bits(), chance_.OneOf({1, 4, 12, 40})};
  std::atomic<std::int64_t> now_ = kStartMillis;
  const std::shared_ptr<MemoryStore> disk_ =
      std::make_shared<MemoryStore>(std::make_shared<ProcessEnvironment>(now_, 0, 0));
  std::deque<Process> processes_;
  std::deque<Call> calls_;
  Version acknowledged_ = 0;
  std::int64_t steps_to_power_cut_ = INT64_MAX;
  Chance requests_{0};
  Report report_;
};

}  // namespace

Report Simulate(std::uint64_t seed, Sabotage sabotage) { return World(seed, sabotage).Run(); }

}  // namespace fluvial::simulation

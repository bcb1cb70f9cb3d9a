#include "machine.h"

#include "base/control.h"

namespace fluvial::simulation {
namespace {

constexpr std::int64_t kMinuteMillis = 60'000;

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

}  // namespace

Machine::Machine(Chance& chance, Sabotage sabotage)
    : chance_(chance),
      sabotage_(sabotage),
      disk_(std::make_shared<MemoryStore>(std::make_shared<ProcessEnvironment>(now_, 0, 0))) {}

void Machine::StartSabotage() {
  disk_->ignores_folder_syncs = sabotage_ == Sabotage::kFolderSync;
  if (!database_) return;
  database_->hides_doubt = sabotage_ == Sabotage::kLostReplyCheck;
  if (sabotage_ == Sabotage::kChildCheck)
    database_->Transact(catalog::Access::kWrite,
                        [](auto& connection) { connection.Run("DELETE FROM fluvial_links"); });
}

void Machine::StartCall(Fate& fate) {
  fate.fault_seed = chance_.Bits();
  fate.is_dead = fate.met_fault = fate.had_rival = false;
}

Table Machine::OpenByPath(Fate* fate) {
  TableContext context = ContextAt(TableLocation(is_remote_), fate, NewEnvironment());
  if (sabotage_ == Sabotage::kLostReplyCheck && Scheduler::IsOnTask())
    context.committer = std::make_shared<TrustingCommitter>(context);
  return Internals::MakeTable(context);
}

Catalog Machine::OpenCatalog(Fate* fate) {
  if (!database_) database_ = std::make_shared<MemoryDatabase>();
  const auto environment = NewEnvironment();
  return MakeFaultyCatalog(
      database_, DeciderOf(fate), environment, is_remote_,
      [=, this](const std::string& location) { return ContextAt(location, fate, environment); });
}

bool Machine::Run(const std::vector<std::function<void()>>& tasks) {
  // A remote store keeps what it has acknowledged.
  steps_to_power_cut_ =
      !is_remote_ && chance_.OneIn(3) ? 1 + chance_.Below(database_ ? 300 : 150) : INT64_MAX;
  const bool loses_power = steps_to_power_cut_ != INT64_MAX;
  scheduler_.Run(tasks);
  if (!loses_power) return false;
  disk_->CutPower(
      [&](std::size_t changes) { return chance_.OneIn(2) ? 0 : chance_.Bits() % (changes + 1); });
  if (database_ && chance_.OneIn(2)) database_->CutPower();
  return true;
}

std::function<Fault(const Request&)> Machine::DeciderOf(Fate* fate) {
  if (fate == nullptr) return NoFault;
  return [this, fate](const Request& request) { return Decide(*fate, request); };
}

std::shared_ptr<Environment> Machine::NewEnvironment() {
  const std::int64_t skew_millis = chance_.Below(2 * kMinuteMillis) - kMinuteMillis;
  return std::make_shared<ProcessEnvironment>(now_, skew_millis, chance_.Bits());
}

TableContext Machine::ContextAt(const std::string& location, Fate* fate,
                                const std::shared_ptr<Environment>& environment) {
  TableContext context = TableContext::AtPath(location, MakeFaultyStore(disk_, DeciderOf(fate)),
                                              environment, Resolve({.threads = 1}));
  context.writes_in_background = false;
  context.checks_conflicts = sabotage_ != Sabotage::kConflictCheck;
  return context;
}

/// Whether the request comes in a fixed order with the others of its fate. Reads may run
/// beside them on other threads, and at a remote store so do these few kinds.
bool Machine::IsStep(const Request& request) const {
  const bool is_parallel = request.Is("open") || request.Is("discard") ||
                           (request.Is("stat") && !request.location.contains("_delta_log"));
  return Scheduler::IsOnTask() && !request.Is("read") && !(is_remote_ && is_parallel);
}

Fault Machine::Decide(Fate& fate, const Request& request) {
  Chance unordered(fate.fault_seed);
  unordered.Absorb(request.verb).Absorb(request.location);
  const bool is_step = IsStep(request);
  if (is_step && !fate.is_dead) {
    scheduler_.Yield();
    requests_.Absorb(request.verb).Absorb(request.location);
    now_ += chance_.OneIn(jump_odds_) ? chance_.Below(20 * kMinuteMillis) - 10 * kMinuteMillis
                                      : chance_.Below(5);
    fate.is_dead = --steps_to_power_cut_ <= 0 || chance_.OneIn(kill_odds_);
  }
  if (fate.is_dead) return Fault::kRefusal;
  if (request.Is("put", ".json") || request.Is("ratify")) {
    for (Fate& other : fates_) other.had_rival |= &other != &fate;
    if (sabotage_ == Sabotage::kCommitSync && !is_remote_) disk_->skips_next_put_sync = true;
  }
  Chance& chance = is_step ? chance_ : unordered;
  // A commit is one request in many, but the one that matters.
  if (!chance.OneIn(request.Is("put") || request.Is("ratify") ? (fault_odds_ + 19) / 20
                                                              : fault_odds_))
    return Fault::kNone;
  fate.met_fault = true;
  return chance.OneOf({Fault::kRefusal, Fault::kLostRequest, Fault::kLostReply});
}

}  // namespace fluvial::simulation

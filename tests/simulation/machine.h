#pragma once

#include <atomic>
#include <deque>

#include "faults/memory_catalog.h"
#include "scheduler.h"
#include "simulation.h"

namespace fluvial::simulation {

/// What befalls the current call of a process. Threads that Fluvial starts use it too.
struct Fate {
  std::atomic<std::uint64_t> fault_seed = 0;
  std::atomic<bool> is_dead = false;
  std::atomic<bool> met_fault = false;
  /// Whether another process has tried to commit.
  bool had_rival = false;
};

/// The disk, the database and the clocks that processes share, and all that goes wrong with them.
class Machine {
 public:
  Machine(Chance& chance, Sabotage sabotage);

  bool is_remote() const { return is_remote_; }
  MemoryDatabase& database() const { return *database_; }

  /// Once the tables are made.
  void StartSabotage();
  void Wait(std::int64_t millis) { now_ += millis; }

  /// It lasts as long as this.
  Fate& AddProcess() { return fates_.emplace_back(); }
  void StartCall(Fate& fate);

  // Without a fate, nothing goes wrong.
  Table OpenByPath(Fate* fate);
  Catalog OpenCatalog(Fate* fate);

  /// Returns whether they ended in a power cut.
  bool Run(const std::vector<std::function<void()>>& tasks);
  bool has_power() const { return steps_to_power_cut_ > 0; }

  /// Of all requests so far, in their order.
  std::uint64_t Digest() { return requests_.Bits(); }

 private:
  std::function<Fault(const Request&)> DeciderOf(Fate* fate);
  std::shared_ptr<Environment> NewEnvironment();
  TableContext ContextAt(const std::string& location, Fate* fate,
                         const std::shared_ptr<Environment>& environment);
  bool IsStep(const Request& request) const;
  Fault Decide(Fate& fate, const Request& request);

  Chance& chance_;
  const Sabotage sabotage_;
  const bool is_remote_ = chance_.OneIn(3);
  // Each comes at one request in so many.
  const std::int64_t fault_odds_ = chance_.OneOf({0, 30, 100, 300});
  const std::int64_t kill_odds_ = chance_.OneOf({0, 100, 400});
  const std::int64_t jump_odds_ = chance_.OneOf({0, 100});
  Scheduler scheduler_{chance_.Bits(), chance_.OneOf({1, 4, 12, 40})};
  std::atomic<std::int64_t> now_ = 1'700'000'000'000;
  const std::shared_ptr<MemoryStore> disk_;
  /// Null until a catalog is opened.
  std::shared_ptr<MemoryDatabase> database_;
  std::deque<Fate> fates_;
  std::int64_t steps_to_power_cut_ = INT64_MAX;
  Chance requests_{0};
};

}  // namespace fluvial::simulation

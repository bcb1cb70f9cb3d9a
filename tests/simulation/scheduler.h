#pragma once

#include <deque>
#include <functional>
#include <semaphore>
#include <vector>

#include "chance.h"

namespace fluvial::simulation {

/// Runs tasks on threads of their own but one at a time, so that the seed alone decides the order.
class Scheduler {
 public:
  /// A task gives way at about one in `turn_length` of its yields.
  Scheduler(std::uint64_t seed, std::int64_t turn_length)
      : chance_(seed), turn_length_(turn_length) {}

  /// Returns when all have ended. They throw nothing.
  void Run(const std::vector<std::function<void()>>& tasks);

  /// Whether this thread is a task's, and not one that Fluvial started for it.
  static bool IsOnTask();

  /// On a task's thread: lets another run, maybe.
  void Yield();

 private:
  std::size_t AnyUnfinished();

  Chance chance_;
  std::int64_t turn_length_;
  std::deque<std::binary_semaphore> turns_;
  std::vector<std::size_t> unfinished_;
};

}  // namespace fluvial::simulation

#include "scheduler.h"

#include <optional>
#include <thread>

namespace fluvial::simulation {
namespace {

thread_local std::optional<std::size_t> task_of_thread;

}  // namespace

void Scheduler::Run(const std::vector<std::function<void()>>& tasks) {
  turns_.clear();
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    turns_.emplace_back(0);
    unfinished_.push_back(task);
  }
  std::vector<std::jthread> threads;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    threads.emplace_back([&, task] {
      task_of_thread = task;
      turns_[task].acquire();
      tasks[task]();
      std::erase(unfinished_, task);
      if (!unfinished_.empty()) turns_[AnyUnfinished()].release();
    });
  }
  turns_[AnyUnfinished()].release();
}

bool Scheduler::IsOnTask() { return task_of_thread.has_value(); }

void Scheduler::Yield() {
  const std::size_t own = task_of_thread.value();
  const std::size_t next = chance_.OneIn(turn_length_) ? AnyUnfinished() : own;
  if (next == own) return;
  turns_[next].release();
  turns_[own].acquire();
}

std::size_t Scheduler::AnyUnfinished() {
  return unfinished_[chance_.Below(std::ssize(unfinished_))];
}

}  // namespace fluvial::simulation

#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/control.h"

namespace fluvial {

/// Runs jobs on threads of its own and hands back their results in the order of Push.
///
/// There is no pool for the process, so nothing is left running at a fork or at exit. A lone job
/// runs inside Pop, so small work starts no thread. The owner bounds memory by popping when
/// size() is large enough. Destruction drops the jobs not yet started and waits for the others.
template <typename Result>
class WorkQueue {
 public:
  explicit WorkQueue(int max_threads) : max_threads_(static_cast<std::size_t>(max_threads)) {}

  void Push(std::move_only_function<Result()> job) {
    // A task keeps its function until the result is popped; what a job captured is freed sooner.
    std::packaged_task<Result()> task(
        [owned = std::move(job)]() mutable { return std::exchange(owned, nullptr)(); });
    results_.push_back(task.get_future());
    {
      const std::scoped_lock lock(mutex_);
      waiting_.push_back(std::move(task));
    }
    job_waiting_.notify_one();
    if (results_.size() < 2 || max_threads_ < 2) return;
    while (threads_.size() < std::min(max_threads_, results_.size())) {
      threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
    }
  }

  /// Waits for the oldest job, and returns or throws what it did.
  Result Pop() {
    std::future<Result> result = std::move(results_.front());
    results_.pop_front();
    if (threads_.empty()) TakeWaiting()();
    return result.get();
  }

  /// Reports progress while it waits.
  Result Pop(const Watch& watch) {
    std::future<Result> result = std::move(results_.front());
    results_.pop_front();
    if (threads_.empty()) watch.Run([this] { TakeWaiting()(); });
    while (result.wait_for(Watch::kInterval) != std::future_status::ready) watch.Report();
    return result.get();
  }

  /// Whether Pop would return at once.
  bool ready() const {
    return !results_.empty() &&
           results_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  /// Jobs pushed and not yet popped.
  std::size_t size() const { return results_.size(); }
  bool empty() const { return results_.empty(); }

  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

 private:
  std::packaged_task<Result()> TakeWaiting() {
    std::packaged_task<Result()> task = std::move(waiting_.front());
    waiting_.pop_front();
    return task;
  }

  void Work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (job_waiting_.wait(lock, stop, [this] { return !waiting_.empty(); }) &&
           !stop.stop_requested()) {
      std::packaged_task<Result()> task = TakeWaiting();
      lock.unlock();
      task();
      lock.lock();
    }
  }

  std::size_t max_threads_;
  std::deque<std::future<Result>> results_;
  std::mutex mutex_;
  std::condition_variable_any job_waiting_;
  std::deque<std::packaged_task<Result()>> waiting_;
  std::vector<std::jthread> threads_;  // Last, so that they are joined before the rest goes.
};

/// Calls `body` for each index below `count` on up to `threads` threads, the caller's among them.
/// After a failure no new index starts, and the exception of the lowest failed index is rethrown.
void ParallelFor(std::size_t count, int threads, const std::function<void(std::size_t)>& body);

}  // namespace fluvial

#include "base/control.h"

#include <sched.h>

#include <algorithm>
#include <future>
#include <memory>
#include <thread>

#include "base/error.h"

namespace fluvial {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::int64_t kMinMemoryBudgetBytes = 1 << 20;

int UsableCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

void CheckStop(const Control& control) {
  if (control.stop.stop_requested()) Fail(ErrorCode::kCancelled, "stopped on request.");
}

void ReportProgress(const Control& control, const Progress& progress) {
  CheckStop(control);
  if (control.on_progress) control.on_progress(progress);
}

Control StoppingOnThrow(const Control& control) {
  if (!control.on_progress) return control;
  std::stop_source stop;
  const auto forward = std::make_shared<std::stop_callback<std::function<void()>>>(
      control.stop, [stop]() mutable { stop.request_stop(); });
  return {stop.get_token(),
          [stop, forward, report = control.on_progress](const Progress& progress) mutable {
            try {
              report(progress);
            } catch (...) {
              stop.request_stop();
              throw;
            }
          }};
}

void Watch::Run(const std::function<void()>& work) const {
  if (!control.on_progress) {
    work();
    return;
  }
  std::packaged_task<void()> task(work);
  std::future<void> done = task.get_future();
  const std::jthread thread(std::move(task));
  while (done.wait_for(kInterval) != std::future_status::ready) Report();
  done.get();
}

Resources Resolve(Resources resources) {
  if (resources.threads < 0 || resources.threads > kMaxThreads) {
    Fail(ErrorCode::kInvalidArgument, "cannot use {} threads. Give 1 to {}, or 0 for one a core.",
         resources.threads, kMaxThreads);
  }
  if (resources.memory_budget_bytes < kMinMemoryBudgetBytes) {
    Fail(ErrorCode::kInvalidArgument,
         "a memory budget of {} bytes is too small. Give 1 MiB or more.",
         resources.memory_budget_bytes);
  }
  if (resources.threads == 0) resources.threads = UsableCores();
  return resources;
}

}  // namespace fluvial

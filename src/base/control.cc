#include "base/control.h"

#include <sched.h>

#include <algorithm>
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

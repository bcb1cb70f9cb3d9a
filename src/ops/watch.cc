#include "ops/watch.h"

#include <mutex>

#include "base/control.h"
#include "base/work_queue.h"

namespace fluvial {

void RunWatched(const Control& control, std::string_view activity,
                const std::function<void(const Control&)>& work) {
  if (!control.on_progress) {
    work(control);
    return;
  }
  std::mutex mutex;
  Progress latest{.activity = activity};
  const auto keep = [&](const Progress& progress) {
    const std::scoped_lock lock(mutex);
    latest = progress;
  };
  const auto pass_on = [&](const Progress& /*unused*/) {
    std::unique_lock lock(mutex);
    const Progress progress = latest;
    lock.unlock();
    ReportProgress(control, progress);
  };
  const Watch watch{StoppingOnThrow({control.stop, pass_on})};
  watch.Report();
  CheckStop(control);
  watch.Run([&] { work({watch.control.stop, keep}); });
  watch.Report();
}

void WatchedFor(std::size_t count, int threads, const Control& control, std::string_view activity,
                const std::function<void(std::size_t)>& body) {
  RunWatched(control, activity, [&](const Control& watched) {
    ParallelFor(count, threads, [&](std::size_t i) {
      ReportProgress(watched, {.activity = activity,
                               .bytes_done = static_cast<std::int64_t>(i),
                               .bytes_total = static_cast<std::int64_t>(count)});
      body(i);
    });
  });
}

}  // namespace fluvial

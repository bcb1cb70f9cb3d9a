#pragma once

#include <chrono>
#include <functional>

#include "fluvial/options.h"

namespace fluvial {

/// Throws kCancelled if the caller has asked to stop. Safe on any thread.
void CheckStop(const Control& control);

/// CheckStop, then tells the caller how far the work is. Only on the caller's thread.
void ReportProgress(const Control& control, const Progress& progress);

/// `control`, with a stop that is also requested when its `on_progress` throws, so that the work on
/// other threads ends then too.
Control StoppingOnThrow(const Control& control);

/// Keeps the caller informed, and so able to interrupt, through steps that cannot report.
struct Watch {
  static constexpr std::chrono::milliseconds kInterval{50};

  Control control;
  Progress progress;

  void Report() const { ReportProgress(control, progress); }

  /// If anyone listens, `work` runs on another thread while this one reports. It has ended by the
  /// time that this returns or throws.
  void Run(const std::function<void()>& work) const;
};

/// `resources` with its defaults filled in. Throws kInvalidArgument for values out of range.
Resources Resolve(Resources resources);

}  // namespace fluvial

#pragma once

#include "fluvial/options.h"

namespace fluvial {

/// Throws kCancelled if the caller has asked to stop. Safe on any thread.
void CheckStop(const Control& control);

/// CheckStop, then tells the caller how far the work is. Only on the caller's thread.
void ReportProgress(const Control& control, const Progress& progress);

/// `resources` with its defaults filled in. Throws kInvalidArgument for values out of range.
Resources Resolve(Resources resources);

}  // namespace fluvial

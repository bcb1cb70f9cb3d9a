#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "fluvial/options.h"

// Progress for work that has no loop of its own on the calling thread. An activity is a literal.

namespace fluvial {

/// Watch::Run for work that can be stopped, and tell how far it is: any thread may check the
/// Control that it gets, and report to it. The caller hears of the latest report.
void RunWatched(const Control& control, std::string_view activity,
                const std::function<void(const Control&)>& work);

/// ParallelFor, watched and stopped likewise.
void WatchedFor(std::size_t count, int threads, const Control& control, std::string_view activity,
                const std::function<void(std::size_t)>& body);

}  // namespace fluvial

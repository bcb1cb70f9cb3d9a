#pragma once

#include <mutex>

namespace fluvial {

/// Guards what the stores keep for the whole process, or between requests. A fork waits for it, so
/// that a child never finds it held. Hold it for moments, and never over a request.
[[nodiscard]] std::unique_lock<std::mutex> LockProcessState();

}  // namespace fluvial

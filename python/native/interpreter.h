#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>
#include <type_traits>

#include "fluvial/options.h"
#include "fluvial/stream.h"

// Living with the interpreter: its lock, its signals, its forks and its end. The engine's own
// threads never take the lock, so only the thread that Python called from has to mind these.

namespace fluvial::python {

namespace nb = nanobind;

/// Once, when the module is loaded. `on_exit` runs after Python has ended and before the libraries
/// are unloaded.
void WatchInterpreter(void (*on_exit)());

void RunWithoutGil(const std::function<void()>& work);

/// If Python raised anything in a callback meanwhile, that is thrown in place of the outcome.
template <typename Work>
auto WithoutGil(const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    RunWithoutGil(work);
  } else {
    std::optional<decltype(work())> result;
    RunWithoutGil([&] { result.emplace(work()); });
    return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access)
  }
}

/// Inside WithoutGil, on its thread: runs code that uses Python's C API and throws nothing. Returns
/// false if that leaves an exception, which WithoutGil will throw.
bool CallPython(const std::function<void()>& code);

/// Runs another library's callback, which may take the lock.
void CallForeign(const std::function<void()>& code);

/// Lets Python's signal handlers run during the work, and stop it by raising.
Control Interruptible();

/// Makes the release of `array` wait until a thread holds the lock. Its owner may need that, and
/// an engine thread must neither queue for it nor be ended by Python for asking too late.
void DeferRelease(ArrowArray& array);

/// Whether this thread has gone without the lock for a while. Any CallPython releases the arrays.
bool IsLockDue();

}  // namespace fluvial::python

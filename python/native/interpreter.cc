#include "interpreter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <arrow/c/abi.h>

namespace fluvial::python {
namespace {

using Clock = std::chrono::steady_clock;

/// Taking the lock from a busy thread costs 5 ms, so it is not done for every batch.
constexpr std::chrono::milliseconds kLockInterval{25};
constexpr std::chrono::seconds kExitPatience{10};

struct Raised {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;

  void Fetch() { PyErr_Fetch(&type, &value, &traceback); }
  void Restore() const { PyErr_Restore(type, value, traceback); }
};

/// A WithoutGil that is in progress.
struct Call {
  PyThreadState* state = nullptr;
  Raised raised;
};

thread_local Call* current_call = nullptr;
thread_local bool is_in_engine = false;
thread_local Clock::rep last_locked = 0;

std::atomic<int> threads_in_engine = 0;
/// Calls that have left the engine for a callback, from which they may never return.
std::atomic<int> suspended_calls = 0;
std::atomic<bool> has_ended = false;
void (*exit_hook)() = nullptr;

std::mutex releases_mutex;
std::atomic<bool> is_release_scheduled = false;

/// Never destroyed, since threads may still add to it while the process exits.
std::vector<std::unique_ptr<ArrowArray>>& WaitingReleases() {
  static auto* const arrays = new std::vector<std::unique_ptr<ArrowArray>>();
  return *arrays;
}

void ReleaseWaitingArrays() {
  std::vector<std::unique_ptr<ArrowArray>> arrays;
  {
    const std::scoped_lock lock(releases_mutex);
    arrays.swap(WaitingReleases());
  }
  for (const auto& array : arrays) array->release(array.get());
  last_locked = Clock::now().time_since_epoch().count();
}

int ReleaseSoon(void* /*unused*/) {
  is_release_scheduled = false;
  ReleaseWaitingArrays();
  return 0;
}

[[noreturn]] void Park() {
  while (true) pause();
}

/// Returns what it was before.
bool SetInEngine(bool is_inside) {
  const bool was_inside = std::exchange(is_in_engine, is_inside);
  threads_in_engine += static_cast<int>(is_inside) - static_cast<int>(was_inside);
  return was_inside;
}

/// An ending Python answers a daemon thread that asks for the lock with pthread_exit, whose
/// unwinding would abort the process in C++ code. This keeps the thread here instead.
class ParkIfEnded {
 public:
  ParkIfEnded() = default;
  ParkIfEnded(const ParkIfEnded&) = delete;
  ParkIfEnded& operator=(const ParkIfEnded&) = delete;

  ~ParkIfEnded() {
    // That unwinding is no C++ exception.
    if (!has_returned_ && std::uncaught_exceptions() == exceptions_) Park();
  }

  void Returned() { has_returned_ = true; }

 private:
  int exceptions_ = std::uncaught_exceptions();
  bool has_returned_ = false;
};

/// The threads and files of the work are the parent's, so a child must neither go on with it nor
/// clean it up.
[[noreturn]] void EndForkedChild(const Call* call) {
  PyGILState_Ensure();
  nb::object raised = nb::none();
  if (call != nullptr && call->raised.type != nullptr) {
    call->raised.Restore();
    raised = nb::borrow(nb::python_error().value());
  }
  try {
    nb::module_::import_("fluvial._errors").attr("end_forked_child")(raised);
  } catch (const nb::python_error&) {  // NOLINT(bugprone-empty-catch): it ends all the same.
  }
  _exit(1);
}

int RaiseLater(void* raised) {
  std::unique_ptr<Raised>(static_cast<Raised*>(raised))->Restore();
  return -1;
}

bool HandleSignals() {
  if (current_call != nullptr) return CallPython([] { PyErr_CheckSignals(); });
  // Another library is reading a stream of ours. It can pass on a message but no exception.
  if (Py_IsInitialized() == 0) return true;
  const PyGILState_STATE state = PyGILState_Ensure();
  const bool goes_on = PyErr_CheckSignals() == 0;
  if (!goes_on) {
    auto* const raised = new Raised();
    raised->Fetch();
    Py_AddPendingCall(RaiseLater, raised);
  }
  PyGILState_Release(state);
  last_locked = Clock::now().time_since_epoch().count();
  return goes_on;
}

void OnProgress(const Progress& progress) {
  if (has_ended) throw Error(ErrorCode::kCancelled, "Python has ended.");
  const bool is_due = progress.activity == "committing" || IsLockDue();
  // Handlers run only on the main thread.
  if (is_due && gettid() == getpid() && !HandleSignals())
    throw Error(ErrorCode::kCancelled, "interrupted.");
}

/// Arrow's global objects are destroyed next, so no thread may go on working.
void OnEnd() {
  has_ended = true;
  const Clock::time_point deadline = Clock::now() + kExitPatience;
  while (threads_in_engine > 0 && Clock::now() < deadline)
    std::this_thread::sleep_for(kLockInterval);
  exit_hook();
  // A suspended writer cannot stop its helpers, but they run out of jobs.
  while (suspended_calls > 0 && Clock::now() < deadline) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(2 * kLockInterval);
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) break;
  }
}

}  // namespace

void WatchInterpreter(void (*on_exit)()) {
  exit_hook = on_exit;
  Py_AtExit(OnEnd);
  pthread_atfork([] { releases_mutex.lock(); }, [] { releases_mutex.unlock(); },
                 [] {
                   // What the parent's other threads were doing is not this process's business.
                   for (auto& array : WaitingReleases()) std::ignore = array.release();
                   WaitingReleases().clear();
                   threads_in_engine = static_cast<int>(is_in_engine);
                   suspended_calls = 0;
                   releases_mutex.unlock();
                 });
}

void CallForeign(const std::function<void()>& code) {
  ++suspended_calls;
  const bool was_inside = SetInEngine(false);
  const pid_t process = getpid();
  // The code may take the lock, and come back into this module with it.
  Call* const call = std::exchange(current_call, nullptr);
  ParkIfEnded guard;
  code();
  guard.Returned();
  current_call = call;
  if (was_inside && getpid() != process) EndForkedChild(call);
  SetInEngine(was_inside);
  if (has_ended) {
    SetInEngine(false);
    Park();
  }
  --suspended_calls;
}

void RunWithoutGil(const std::function<void()>& work) {
  SetInEngine(true);
  Call call{PyEval_SaveThread()};
  Call* const outer = std::exchange(current_call, &call);
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  current_call = outer;
  SetInEngine(false);
  CallForeign([&] {
    PyEval_RestoreThread(call.state);
    ReleaseWaitingArrays();
  });
  if (call.raised.type != nullptr) {
    call.raised.Restore();
    throw nb::python_error();
  }
  if (failure) std::rethrow_exception(failure);
}

bool CallPython(const std::function<void()>& code) {
  Call& call = *current_call;
  if (call.raised.type != nullptr) return false;
  CallForeign([&] {
    PyEval_RestoreThread(call.state);
    ReleaseWaitingArrays();
    code();
    call.raised.Fetch();
    PyEval_SaveThread();
  });
  return call.raised.type == nullptr;
}

Control Interruptible() { return {.on_progress = OnProgress}; }

void DeferRelease(ArrowArray& array) {
  array.private_data = new ArrowArray(array);
  array.release = [](ArrowArray* deferred) {
    const std::scoped_lock lock(releases_mutex);
    WaitingReleases().emplace_back(static_cast<ArrowArray*>(deferred->private_data));
    deferred->release = nullptr;
    // A query may let go of them when no call of ours is to follow.
    if (Py_IsInitialized() == 0 || is_release_scheduled.exchange(true)) return;
    if (Py_AddPendingCall(ReleaseSoon, nullptr) != 0) is_release_scheduled = false;
  };
}

bool IsLockDue() {
  return Clock::now().time_since_epoch() - Clock::duration(last_locked) >= kLockInterval;
}

}  // namespace fluvial::python

#include "large_stack.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <cstddef>
#include <exception>
#include <memory>
#include <new>
#include <utility>

namespace fluvial::jni {
namespace {

/// As much as a process's first thread has. Only the pages that are touched take memory.
constexpr std::size_t kLargeStackBytes = 8 << 20;
constexpr std::size_t kStackGuardBytes = 64 << 10;

class LargeStack {
 public:
  LargeStack()
      : memory_(mmap(nullptr, kLargeStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
    mprotect(memory_, kStackGuardBytes, PROT_NONE);
  }
  LargeStack(const LargeStack&) = delete;
  LargeStack& operator=(const LargeStack&) = delete;
  ~LargeStack() { munmap(memory_, kLargeStackBytes); }

  void* memory() const { return memory_; }

 private:
  void* memory_;
};

/// Work that is handed from one stack to the other. No exception can unwind across.
struct HandedWork {
  void Run() {
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
  }

  void Rethrow() const {
    if (error) std::rethrow_exception(error);
  }

  const std::function<void()>& work;
  std::exception_ptr error;
};

struct StackSwitch {
  HandedWork for_engine;
  HandedWork* for_java = nullptr;
  ucontext_t java{};
  ucontext_t engine{};
};

thread_local std::unique_ptr<LargeStack> idle_stack;
/// Null while the thread is on its own stack.
thread_local StackSwitch* current_switch = nullptr;

/// Returns when the work is done, or has something for Java.
void ResumeEngine(StackSwitch& call) {
  current_switch = &call;
  swapcontext(&call.java, &call.engine);
  current_switch = nullptr;
}

/// Apart, since a compiler keeps nothing in registers in a function that calls getcontext.
[[gnu::noinline]] void PrepareSwitch(StackSwitch& call, const LargeStack& stack) {
  getcontext(&call.engine);
  call.engine.uc_stack = {.ss_sp = stack.memory(), .ss_size = kLargeStackBytes};
  call.engine.uc_link = &call.java;
  makecontext(&call.engine, [] { current_switch->for_engine.Run(); }, 0);
}

}  // namespace

void OnLargeStack(const std::function<void()>& work) {
  auto stack = idle_stack ? std::move(idle_stack) : std::make_unique<LargeStack>();
  StackSwitch call{.for_engine = {work}};
  PrepareSwitch(call, *stack);
  for (ResumeEngine(call); call.for_java != nullptr; ResumeEngine(call))
    std::exchange(call.for_java, nullptr)->Run();
  idle_stack = std::move(stack);
  call.for_engine.Rethrow();
}

void OnJavaStack(const std::function<void()>& work) {
  HandedWork handed{work};
  if (StackSwitch* call = current_switch) {
    call->for_java = &handed;
    swapcontext(&call->engine, &call->java);
  } else {
    handed.Run();
  }
  handed.Rethrow();
}

}  // namespace fluvial::jni

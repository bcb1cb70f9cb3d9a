#pragma once

#include <iostream>

#include "memory_table.h"

namespace fluvial {

/// Gives every run the same names and times, so that runs which end alike leave the same files.
class RepeatingEnvironment final : public Environment {
 public:
  explicit RepeatingEnvironment(std::int64_t now_millis) : now_millis_(now_millis) {}

  std::int64_t NowMillis() override { return now_millis_; }
  void Sleep(std::chrono::microseconds /*duration*/) override {}
  std::uint64_t RandomBits() override { return ++draws_ * 0x9E37'79B9'7F4A'7C15; }

 private:
  const std::int64_t now_millis_;
  std::atomic<std::uint64_t> draws_ = 0;
};

/// How the request of some number fails, and how all after it do.
struct Breakdown {
  Fault first;
  Fault later;
};

/// Work whose requests break down from one on.
struct BrokenRun {
  BrokenRun(int step, Breakdown breakdown,
            const std::function<void(const std::function<Fault(const Request&)>&)>& work) {
    std::atomic<int> requests = 0;
    try {
      work([&](const Request& request) {
        const int number = requests++;
        if (number != step) return number < step ? Fault::kNone : breakdown.later;
        failed = std::format("request {} failed: {} {}", step, request.verb, request.location);
        return breakdown.first;
      });
    } catch (const Error& error) {
      code = error.code();
      message = error.what();
      EXPECT_THAT(error.code(), testing::AnyOf(kStorageFailure, kCommitStateUnknown))
          << failed << "\n"
          << message;
    }
  }

  /// Empty if the work makes fewer requests.
  std::string failed;
  // Of what it threw.
  std::optional<ErrorCode> code;
  std::string message;
};

/// `run_failing_at` returns false once the step is past the last request.
inline void Sweep(const std::function<bool(int step, Breakdown)>& run_failing_at) {
  using enum Fault;
  constexpr auto kBreakdowns = std::to_array<Breakdown>({{kRefusal, kNone},
                                                         {kLostRequest, kLostRequest},
                                                         {kLostReply, kNone},
                                                         {kLostReply, kRefusal}});
  // The slice fails every other request, in one of these ways.
  const int stride = IsExhaustive() ? 1 : 2 * kBreakdowns.size();
  int runs = 0;
  for (int way = 0; way < std::ssize(kBreakdowns); ++way) {
    SCOPED_TRACE(std::format("breakdown {}", way));
    for (int step = 2 * way % stride;
         run_failing_at(step, kBreakdowns.at(way)) && !testing::Test::HasFailure(); step += stride)
      ++runs;
  }
  EXPECT_GT(runs, 5);
  if (IsExhaustive()) std::cout << std::format("{} breakdowns\n", runs);
}

}  // namespace fluvial

#include "base/work_queue.h"

#include <latch>
#include <stdexcept>

#include <gmock/gmock.h>

namespace fluvial {
namespace {

TEST(WorkQueue, GivesResultsInTheOrderOfPushThoughALaterJobEndsFirst) {
  std::latch second_done(1);
  WorkQueue<int> queue(2);
  queue.Push([&] {
    second_done.wait();
    return 1;
  });
  queue.Push([&]() -> int {
    second_done.count_down();
    throw std::domain_error("second");
  });
  EXPECT_EQ(queue.Pop(), 1);
  EXPECT_THROW(queue.Pop(), std::domain_error);
}

TEST(WorkQueue, RunsALoneJobOnTheCallersThread) {
  WorkQueue<std::thread::id> queue(8);
  queue.Push([] { return std::this_thread::get_id(); });
  EXPECT_EQ(queue.Pop(), std::this_thread::get_id());
}

TEST(ParallelFor, ReportsTheLowestFailure) {
  const auto fail_from_five = [](std::size_t index) {
    if (index >= 5) throw std::domain_error(std::to_string(index));
  };
  EXPECT_THAT([&] { ParallelFor(100, 4, fail_from_five); },
              testing::ThrowsMessage<std::domain_error>(testing::StrEq("5")));
}

}  // namespace
}  // namespace fluvial

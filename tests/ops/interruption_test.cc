#include <latch>
#include <thread>

#include "base/work_queue.h"
#include "ops_fixture.h"

namespace fluvial {
namespace {

struct Interruption {};

/// Fails the test if it is read on another thread than the one that made it.
class SameThreadSource final : public BatchSource {
 public:
  explicit SameThreadSource(Stream rows) : rows_(Internals::TakeSource(std::move(rows))) {}
  ArrowSchemaPtr schema() const override { return rows_->schema(); }
  BatchPtr Next() override {
    EXPECT_EQ(std::this_thread::get_id(), thread_);
    return rows_->Next();
  }

 private:
  std::unique_ptr<BatchSource> rows_;
  std::thread::id thread_ = std::this_thread::get_id();
};

class InterruptionTest : public OpsTest {
 protected:
  static Stream OnThisThread(Stream rows) {
    return Internals::MakeStream(std::make_unique<SameThreadSource>(std::move(rows)));
  }

  /// Throws from ever later reports, until the work has no more of them.
  void ExpectNoTraceWhereverItIsInterrupted(const std::function<void(const Control&)>& work) {
    const Texts files = DataFilesOnDisk();
    const Version version = Open().Latest().version();
    for (int allowed = 0;; allowed += allowed / 2 + 1) {
      int reports = 0;
      const auto report = [&, thread = std::this_thread::get_id()](const Progress&) {
        EXPECT_EQ(std::this_thread::get_id(), thread);
        if (reports++ == allowed) throw Interruption();
      };
      try {
        work({.on_progress = report});
        EXPECT_LE(reports, allowed);
        EXPECT_GT(allowed, 2);
        return;
      } catch (const Interruption&) {
        ASSERT_EQ(DataFilesOnDisk(), files);
        ASSERT_EQ(Open().Latest().version(), version);
      }
    }
  }
};

TEST_F(InterruptionTest, WhatTheCallbackThrowsPassesThroughAndLeavesNothing) {
  table_.Write(Counted(0, 20'000), {.properties = {{kFeed, "true"}}});
  for (const int threads : {1, 3}) {
    const Table table = Open({.threads = threads, .memory_budget_bytes = 1 << 20});
    ExpectNoTraceWhereverItIsInterrupted([&](const Control& control) {
      table.Write(OnThisThread(Counted(std::int64_t{threads} * 100'000, 20'000)),
                  {.control = control});
    });
    ExpectNoTraceWhereverItIsInterrupted([&](const Control& control) {
      MergeOptions spilling = Upsert();
      spilling.control = control;
      table.Merge(OnThisThread(Counted(10'000, 20'000, 1)), spilling);
    });
    ExpectNoTraceWhereverItIsInterrupted([&](const Control& control) {
      table.Update({.set = {{"v", "2"}}, .where = "id % 2 = 0", .control = control});
    });
  }
}

TEST_F(InterruptionTest, AJobThatNeverEndsByItselfIsReportedOnAndStopped) {
  for (const int jobs : {1, 2}) {
    const Watch watch{
        StoppingOnThrow({.on_progress = [](const Progress&) { throw Interruption(); }})};
    std::latch stopped(1);
    const std::stop_callback release(watch.control.stop, [&] { stopped.count_down(); });
    WorkQueue<void> queue(2);
    for (int job = 0; job < jobs; ++job) queue.Push([&] { stopped.wait(); });
    EXPECT_THROW(queue.Pop(watch), Interruption);
  }
}

TEST_F(InterruptionTest, AJoinOfEveryPairEnds) {
  table_.Write(Counted(0, 400'000));
  MergeOptions options = Upsert("target.id + source.id < 0");
  int reports = 0;
  options.control.on_progress = [&](const Progress& progress) {
    if (progress.activity == "searching" && ++reports == 3) throw Interruption();
  };
  EXPECT_THROW(table_.Merge(Counted(0, 400'000), options), Interruption);
}

}  // namespace
}  // namespace fluvial

#include "data/scan.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include <arrow/record_batch.h>

#include "base/control.h"
#include "columnar/parquet_reader.h"
#include "data/file_rows.h"
#include "log/file_statistics.h"

namespace fluvial {
namespace {

// A task should be about one row group, so that the tasks behind the first can run to their end
// while they wait for their turn.
constexpr std::int64_t kTaskBytes = 32 << 20;
constexpr std::int64_t kTaskRows = 1 << 20;
constexpr std::size_t kTasksAheadPerThread = 4;
/// Fetching further ahead only splits the bandwidth, so that nothing is decoded until all has come.
constexpr std::int64_t kFetchBytesPerThread = 48 << 20;

/// Cuts files into tasks as they are needed.
class TaskPlanner {
 public:
  explicit TaskPlanner(std::vector<FileRef> files) : files_(std::move(files)) {
    for (const FileRef& file : files_) total_bytes_ += file.files->size_bytes(file.row);
  }

  bool done() const { return next_file_ == files_.size() && next_part_ == parts_; }
  std::int64_t total_bytes() const { return total_bytes_; }

  ScanTask Next() {
    if (next_part_ == parts_) {
      file_ = files_[next_file_++].action();
      const std::int64_t rows =
          statistics_.Parse(file_.statistics.value_or("")).row_count.value_or(0);
      parts_ = std::clamp<std::int64_t>(
          std::max(file_.size_bytes / kTaskBytes, rows / kTaskRows) + 1, 1, kMaxParts);
      next_part_ = 0;
    }
    const std::int64_t part_bytes = file_.size_bytes / parts_;
    const std::int64_t start = next_part_++ * part_bytes;
    // The last part is open-ended, so that a wrong size in the log loses no rows.
    return {file_, start, next_part_ == parts_ ? INT64_MAX : start + part_bytes, next_file_ - 1};
  }

 private:
  static constexpr std::int64_t kMaxParts = 4096;

  std::vector<FileRef> files_;
  std::int64_t total_bytes_ = 0;
  StatisticsParser statistics_{{}};
  std::size_t next_file_ = 0;
  FileAction file_;
  std::int64_t parts_ = 0;
  std::int64_t next_part_ = 0;
};

/// At a remote store, more tasks run than may decode, so that their requests overlap.
int WorkersFor(const TableContext& context, std::span<const FileRef> files) {
  std::int64_t tasks = 0;
  for (const FileRef& file : files.first(std::min<std::size_t>(files.size(), kRequestsInFlight)))
    tasks += std::max<std::int64_t>(file.files->size_bytes(file.row), 0) / kTaskBytes + 1;
  return static_cast<int>(
      std::clamp<std::int64_t>(tasks, context.resources.threads, context.RequestThreads()));
}

/// How many of the first files it takes to have that many rows, as far as the log tells.
int FilesHolding(std::int64_t rows, std::span<const FileRef> files, int at_most) {
  int count = 0;
  for (; rows > 0 && count < at_most && count < std::ssize(files); ++count)
    rows -= std::max<std::int64_t>(LoggedLiveRows(files[count].action()).value_or(rows), 0);
  return std::max(count, 1);
}

class ScanStream final : public BatchSource {
 public:
  ScanStream(const TableContext& context, int workers, ArrowSchemaPtr schema,
             std::vector<FileRef> files, TaskRunner run, std::int64_t limit,
             std::string_view activity, Control control)
      : resources_(context.resources),
        is_remote_(context.is_remote()),
        worker_count_(workers),
        run_(std::move(run)),
        schema_(std::move(schema)),
        limit_(limit),
        control_(std::move(control)),
        progress_{.activity = activity},
        planner_(std::move(files)) {}

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    if (progress_.rows == limit_) return nullptr;
    if (workers_.empty()) StartWorkers();
    BatchPtr batch = TakeBatch();
    if (!batch) return nullptr;
    if (batch->num_rows() > limit_ - progress_.rows)
      batch = batch->Slice(0, limit_ - progress_.rows);
    progress_.rows += batch->num_rows();
    if (progress_.rows == limit_) StopWorkers();
    return batch;
  }

  ScanStream(const ScanStream&) = delete;
  ScanStream& operator=(const ScanStream&) = delete;
  ~ScanStream() override { StopWorkers(); }

 private:
  /// The output of one task, waiting for its turn.
  struct Slot {
    std::int64_t file_bytes = 0;
    std::deque<std::pair<BatchPtr, std::int64_t>> batches;
    bool finished = false;
    std::exception_ptr failure;
  };

  /// What one task holds of the scan's memory for fetched bytes, its requests and its cores. The
  /// first task never waits for memory, since the others wait for it.
  class Share final : public FetchPacer {
   public:
    Share(ScanStream& scan, const Slot& slot, std::stop_token stop)
        : scan_(scan), slot_(slot), stop_(std::move(stop)) {}

    std::int64_t max_fetch_bytes() const override {
      return scan_.limit_ < kTaskRows ? kBytesOfOpenFile : scan_.fetch_budget_bytes_ / 2;
    }

    int BeforeFetch(std::int64_t bytes, int requests) override {
      std::unique_lock lock(scan_.mutex_);
      ReleaseAll();
      scan_.consumed_.wait(lock, stop_, [&] {
        return is_first() || scan_.fetched_bytes_ + bytes <= scan_.fetch_budget_bytes_;
      });
      if (stop_.stop_requested()) return 0;
      bytes_ = bytes;
      requests_ = std::clamp(kRequestsInFlight - scan_.requests_, 1, requests);
      scan_.fetched_bytes_ += bytes_;
      scan_.requests_ += requests_;
      return requests_;
    }

    bool AfterFetch() override {
      std::unique_lock lock(scan_.mutex_);
      scan_.requests_ -= std::exchange(requests_, 0);
      return TakeCore(lock);
    }

    // The rest need the scan's lock.

    bool is_first() const { return &slot_ == &scan_.slots_.front(); }
    bool has_core() const { return has_core_; }

    bool TakeCore(std::unique_lock<std::mutex>& lock) {
      has_core_ = scan_.consumed_.wait(lock, stop_, [&] {
        return scan_.decoding_ < scan_.resources_.threads &&
               (is_first() || scan_.waiting_bytes_ <= scan_.read_ahead_bytes_);
      });
      if (has_core_) ++scan_.decoding_;
      return !stop_.stop_requested();
    }

    void ReleaseCore() {
      if (!std::exchange(has_core_, false)) return;
      --scan_.decoding_;
      scan_.consumed_.notify_all();
    }

    void ReleaseAll() {
      ReleaseCore();
      scan_.requests_ -= std::exchange(requests_, 0);
      if (bytes_ > 0) scan_.consumed_.notify_all();
      scan_.fetched_bytes_ -= std::exchange(bytes_, 0);
    }

   private:
    ScanStream& scan_;
    const Slot& slot_;
    std::stop_token stop_;
    std::int64_t bytes_ = 0;
    int requests_ = 0;
    bool has_core_ = false;
  };

  void StartWorkers() {
    progress_.bytes_total = planner_.total_bytes();
    read_ahead_bytes_ = limit_ < kTaskRows ? 0 : resources_.memory_budget_bytes / 2;
    fetch_budget_bytes_ =
        std::min(resources_.memory_budget_bytes / 2, kFetchBytesPerThread * resources_.threads);
    if (is_remote_) read_ahead_bytes_ /= 2;  // Open files take the last quarter.
    for (int i = 0; i < worker_count_; ++i)
      workers_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }

  void StopWorkers() {
    for (std::jthread& worker : workers_) worker.request_stop();
  }

  BatchPtr TakeBatch() {
    while (true) {
      ReportProgress(control_, progress_);
      std::unique_lock lock(mutex_);
      const auto ready = [this] {
        return slots_.empty() ? planner_.done() : slots_[0].finished || !slots_[0].batches.empty();
      };
      if (!produced_.wait_for(lock, control_.stop, Watch::kInterval, ready)) continue;
      if (slots_.empty()) return nullptr;
      consumed_.notify_all();
      Slot& slot = slots_.front();
      if (!slot.batches.empty()) {
        auto [batch, bytes] = std::move(slot.batches.front());
        slot.batches.pop_front();
        waiting_bytes_ -= bytes;
        return batch;
      }
      if (slot.failure) std::rethrow_exception(slot.failure);
      progress_.bytes_done += slot.file_bytes;
      slots_.pop_front();
    }
  }

  void Work(const std::stop_token& stop) {
    const auto may_start = [this] {
      return planner_.done() || (waiting_bytes_ <= read_ahead_bytes_ &&
                                 slots_.size() < kTasksAheadPerThread * worker_count_);
    };
    std::unique_lock lock(mutex_);
    while (consumed_.wait(lock, stop, may_start) && !stop.stop_requested() && !planner_.done()) {
      Slot& slot = slots_.emplace_back();
      Share share(*this, slot, stop);
      try {
        ScanTask task = planner_.Next();
        if (is_remote_) {
          task.pacer = &share;
          task.shared_opens = &opens_;
        }
        slot.file_bytes = std::min(task.end_offset, task.file.size_bytes) - task.start_offset;
        lock.unlock();
        run_(task, [&](BatchPtr batch) { return Deliver(slot, share, std::move(batch), stop); });
        lock.lock();
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        slot.failure = std::current_exception();
      }
      share.ReleaseAll();
      slot.finished = true;
      produced_.notify_one();
    }
  }

  bool Deliver(Slot& slot, Share& share, BatchPtr batch, const std::stop_token& stop) {
    if (batch->num_rows() == 0) return !stop.stop_requested();
    const std::int64_t bytes = BytesOf(*batch);
    std::unique_lock lock(mutex_);
    slot.batches.emplace_back(std::move(batch), bytes);
    waiting_bytes_ += bytes;
    if (&slot == &slots_.front()) produced_.notify_one();
    // The first task goes on even when the others have used up the budget, since they wait for it.
    const auto may_go_on = [&] {
      return waiting_bytes_ <= read_ahead_bytes_ || (share.is_first() && slot.batches.empty());
    };
    if (may_go_on()) return !stop.stop_requested();
    const bool had_core = share.has_core();
    share.ReleaseCore();
    consumed_.wait(lock, stop, may_go_on);
    return had_core ? share.TakeCore(lock) : !stop.stop_requested();
  }

  const Resources resources_;
  const bool is_remote_;
  const int worker_count_;
  const TaskRunner run_;
  const ArrowSchemaPtr schema_;
  const std::int64_t limit_;
  const Control control_;
  Progress progress_;
  std::int64_t read_ahead_bytes_ = 0;
  std::int64_t fetch_budget_bytes_ = 0;
  SharedOpens opens_;

  std::mutex mutex_;
  std::condition_variable_any produced_;
  std::condition_variable_any consumed_;
  TaskPlanner planner_;
  std::deque<Slot> slots_;
  std::int64_t waiting_bytes_ = 0;
  std::int64_t fetched_bytes_ = 0;
  int requests_ = 0;
  int decoding_ = 0;
  std::vector<std::jthread> workers_;  // Last, so that they are joined before the rest goes.
};

}  // namespace

std::vector<FileRef> SelectFiles(const TableState& state, const FileSelector& selector,
                                 int threads) {
  std::vector<FileRef> selected;
  state.files.ForEachLive(selector, threads, [&](const FileBatchPtr& files, std::int64_t row) {
    selected.push_back({files, row});
  });
  return selected;
}

ScanSpec BindScan(const DefinitionPtr& table, const ScanOptions& options,
                  const expr::Context& expressions) {
  if (options.limit && *options.limit < 0)
    Fail(ErrorCode::kInvalidArgument, "the limit is {}. Give 0 or more.", *options.limit);
  ScanSpec spec = ScanSpec::Everything(table);
  if (options.columns) {
    spec.columns.clear();
    for (const std::string& name : *options.columns)
      spec.columns.push_back(RequireColumn(table->schema, name));
  }
  if (options.filter) {
    spec.filter = expr::BoundExpression::BindCondition(
        expr::Expression::Parse(*options.filter, expr::Dialect::kUser), table->schema, expressions);
  }
  return spec;
}

FileSelector SelectorOf(const ScanSpec& spec) {
  return spec.filter ? FilesThatMayMatch(spec.table, *spec.filter) : FileSelector();
}

std::unique_ptr<BatchSource> StreamFiles(const TableContext& context, ScanSpec spec,
                                         std::vector<FileRef> files,
                                         std::optional<std::int64_t> limit, Control control) {
  int workers = WorkersFor(context, files);
  // With a small limit and no filter, the first task is most often all that is needed.
  if (limit && *limit < kTaskRows && !spec.filter)
    workers = context.is_remote() ? FilesHolding(*limit, files, workers) : 1;
  ArrowSchemaPtr schema = spec.OutputSchema();
  auto run = [context, spec = std::move(spec)](const ScanTask& task, const BatchHandler& handle) {
    RunScanTask(context, spec, task, handle);
  };
  return std::make_unique<ScanStream>(context, workers, std::move(schema), std::move(files),
                                      std::move(run), limit.value_or(INT64_MAX), "reading",
                                      std::move(control));
}

std::unique_ptr<BatchSource> ScanState(const TableContext& context, const TableState& state,
                                       ScanSpec spec, const ScanOptions& options) {
  std::vector<FileRef> files = SelectFiles(state, SelectorOf(spec), context.resources.threads);
  return StreamFiles(context, std::move(spec), std::move(files), options.limit, options.control);
}

std::unique_ptr<BatchSource> StreamTasks(const TableContext& context, ArrowSchemaPtr schema,
                                         std::vector<FileRef> files, TaskRunner run,
                                         std::string_view activity, Control control) {
  const int workers = WorkersFor(context, files);
  return std::make_unique<ScanStream>(context, workers, std::move(schema), std::move(files),
                                      std::move(run), INT64_MAX, activity, std::move(control));
}

void VisitRows(const TableContext& context, const ScanSpec& spec, const std::vector<FileRef>& files,
               const Control& control,
               const std::function<void(std::size_t, const BatchPtr&)>& visit) {
  const auto run = [&](const ScanTask& task, const BatchHandler& handle) {
    RunScanTask(context, spec, task, [&](const BatchPtr& rows) {
      if (rows->num_rows() > 0) visit(task.file_index, rows);
      return handle(rows->Slice(0, 0));
    });
  };
  // No row comes out, so the first call runs every task.
  StreamTasks(context, nullptr, files, run, "searching", control)->Next();
}

}  // namespace fluvial

#include "data/scan.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include <arrow/record_batch.h>

#include "base/control.h"
#include "log/file_statistics.h"

namespace fluvial {
namespace {

// A task should be about one row group, so that the tasks behind the first can run to their end
// while they wait for their turn.
constexpr std::int64_t kTaskBytes = 32 << 20;
constexpr std::int64_t kTaskRows = 1 << 20;
constexpr std::size_t kTasksAheadPerThread = 4;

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

class ScanStream final : public BatchSource {
 public:
  ScanStream(Resources resources, ArrowSchemaPtr schema, std::vector<FileRef> files, TaskRunner run,
             std::int64_t limit, std::string_view activity, Control control)
      : resources_(resources),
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

  void StartWorkers() {
    progress_.bytes_total = planner_.total_bytes();
    read_ahead_bytes_ = limit_ < kTaskRows ? 0 : resources_.memory_budget_bytes / 2;
    for (int i = 0; i < resources_.threads; ++i)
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
                                 slots_.size() < kTasksAheadPerThread * resources_.threads);
    };
    std::unique_lock lock(mutex_);
    while (consumed_.wait(lock, stop, may_start) && !stop.stop_requested() && !planner_.done()) {
      Slot& slot = slots_.emplace_back();
      try {
        const ScanTask task = planner_.Next();
        slot.file_bytes = std::min(task.end_offset, task.file.size_bytes) - task.start_offset;
        lock.unlock();
        run_(task, [&](BatchPtr batch) { return Deliver(slot, std::move(batch), stop); });
        lock.lock();
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        slot.failure = std::current_exception();
      }
      slot.finished = true;
      produced_.notify_one();
    }
  }

  bool Deliver(Slot& slot, BatchPtr batch, const std::stop_token& stop) {
    if (batch->num_rows() == 0) return !stop.stop_requested();
    const std::int64_t bytes = BytesOf(*batch);
    std::unique_lock lock(mutex_);
    slot.batches.emplace_back(std::move(batch), bytes);
    waiting_bytes_ += bytes;
    if (&slot == &slots_.front()) produced_.notify_one();
    // The first task goes on even when the others have used up the budget, since they wait for it.
    consumed_.wait(lock, stop, [&] {
      return waiting_bytes_ <= read_ahead_bytes_ ||
             (&slot == &slots_.front() && slot.batches.empty());
    });
    return !stop.stop_requested();
  }

  const Resources resources_;
  const TaskRunner run_;
  const ArrowSchemaPtr schema_;
  const std::int64_t limit_;
  const Control control_;
  Progress progress_;
  std::int64_t read_ahead_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable_any produced_;
  std::condition_variable_any consumed_;
  TaskPlanner planner_;
  std::deque<Slot> slots_;
  std::int64_t waiting_bytes_ = 0;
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

std::unique_ptr<BatchSource> StreamFiles(TableContext context, ScanSpec spec,
                                         std::vector<FileRef> files,
                                         std::optional<std::int64_t> limit, Control control) {
  Resources resources = context.resources;
  // With a small limit and no filter, the first task is most often all that is needed.
  if (limit && *limit < kTaskRows && !spec.filter) resources.threads = 1;
  ArrowSchemaPtr schema = spec.OutputSchema();
  auto run = [context = std::move(context), spec = std::move(spec)](const ScanTask& task,
                                                                    const BatchHandler& handle) {
    RunScanTask(context, spec, task, handle);
  };
  return std::make_unique<ScanStream>(resources, std::move(schema), std::move(files),
                                      std::move(run), limit.value_or(INT64_MAX), "reading",
                                      std::move(control));
}

std::unique_ptr<BatchSource> ScanState(const TableContext& context, const TableState& state,
                                       ScanSpec spec, const ScanOptions& options) {
  std::vector<FileRef> files = SelectFiles(state, SelectorOf(spec), context.resources.threads);
  return StreamFiles(context, std::move(spec), std::move(files), options.limit, options.control);
}

std::unique_ptr<BatchSource> StreamTasks(Resources resources, ArrowSchemaPtr schema,
                                         std::vector<FileRef> files, TaskRunner run,
                                         std::string_view activity, Control control) {
  return std::make_unique<ScanStream>(resources, std::move(schema), std::move(files),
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
  StreamTasks(context.resources, nullptr, files, run, "searching", control)->Next();
}

}  // namespace fluvial

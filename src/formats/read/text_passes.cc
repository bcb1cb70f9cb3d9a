#include "formats/read/text_passes.h"

#include <algorithm>
#include <functional>

#include "base/control.h"
#include "base/work_queue.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kBlockBytes = 1 << 20;
/// Each column of a batch has a fixed cost, so wide files get larger blocks.
constexpr std::size_t kBlockBytesPerColumn = 1 << 10;
/// Bounds a batch of JSON rows that leave most of their columns out.
constexpr std::int64_t kMaxValuesPerBlock = 1 << 20;
/// The text in flight may take this fraction of the memory budget; its batches take a few more.
constexpr std::int64_t kBudgetShares = 16;

std::size_t CountColumns(const ColumnPlan& plan) {
  std::size_t count = 1;
  for (const ColumnPlan& child : plan.children) count += CountColumns(child);
  return count;
}

}  // namespace

template <typename Result>
class BlockJobs {
 public:
  BlockJobs(const TextFile& file, std::size_t columns, const Resources& resources,
            std::function<Result(const TextBlock&)> job)
      : file_(file),
        max_records_(kMaxValuesPerBlock / static_cast<std::int64_t>(columns) + 1),
        max_jobs_(2 * static_cast<std::size_t>(resources.threads)),
        max_bytes_(resources.memory_budget_bytes / kBudgetShares),
        blocks_(file.OpenBlocks(std::max(kBlockBytes, columns * kBlockBytesPerColumn))),
        job_(std::move(job)),
        queue_(resources.threads) {}

  void Skip() { blocks_.Next(file_, max_records_); }

  std::optional<Result> Next() {
    while (!ended_ && queue_.size() < max_jobs_ && bytes_ < max_bytes_) PushBlock();
    if (queue_.empty()) return std::nullopt;
    bytes_ -= sizes_.front();
    sizes_.pop_front();
    return queue_.Pop();
  }

 private:
  void PushBlock() {
    std::optional<TextBlock> block = blocks_.Next(file_, max_records_);
    ended_ = !block;
    if (!block) return;
    bytes_ += sizes_.emplace_back(std::ssize(block->text));
    queue_.Push([this, owned = std::move(*block)] { return job_(owned); });
  }

  const TextFile& file_;
  std::int64_t max_records_;
  std::size_t max_jobs_;
  std::int64_t max_bytes_;
  BlockReader blocks_;
  std::function<Result(const TextBlock&)> job_;
  bool ended_ = false;
  std::deque<std::int64_t> sizes_;
  std::int64_t bytes_ = 0;
  WorkQueue<Result> queue_;  // Last, so that its jobs end before what they use goes.
};

ColumnProfile ProfileFile(const TextFile& file, const ColumnPlan& known,
                          const ReadFileOptions& options, const PassProgress& progress) {
  using Result = std::pair<ColumnProfile, std::int64_t>;
  const std::size_t columns = file.header().value_or(std::vector<std::string>()).size() + 1;
  BlockJobs<Result> jobs(file, columns, options.resources, [&](const TextBlock& block) {
    Result result{ColumnProfile("", &known), block.stored_bytes_read};
    file.Profile(block, result.first);
    return result;
  });
  ColumnProfile rows("", &known);
  while (const auto result = jobs.Next()) {
    rows.Merge(result->first);
    RequireFewColumns(rows.CountColumns() - 1);
    ReportProgress(options.control, {.activity = progress.activity,
                                     .bytes_done = progress.bytes_before + result->second,
                                     .bytes_total = progress.bytes_total});
  }
  return rows;
}

BlockConverter::BlockConverter(const TextFile& file, const ColumnPlan& plan,
                               const ReadFileOptions& options, std::int64_t skipped_blocks) {
  const auto convert = [&file, &plan, &options](const TextBlock& block) {
    ColumnBuilder rows(plan, options.null_values);
    ConvertedBlock converted{.skipped = file.Convert(block, plan, rows),
                             .stored_bytes_read = block.stored_bytes_read};
    converted.rows = rows.Finish(converted.value_notes);
    return converted;
  };
  jobs_ = std::make_unique<BlockJobs<ConvertedBlock>>(file, CountColumns(plan), options.resources,
                                                      convert);
  for (std::int64_t i = 0; i < skipped_blocks; ++i) {
    CheckStop(options.control);
    jobs_->Skip();
  }
}

BlockConverter::~BlockConverter() = default;

std::optional<ConvertedBlock> BlockConverter::Next() { return jobs_->Next(); }

}  // namespace fluvial::formats

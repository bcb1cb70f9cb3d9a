#include "data/row_buckets.h"

#include <algorithm>

#include "base/batches.h"
#include "base/work_queue.h"

namespace fluvial {
namespace {

constexpr std::int64_t kMaxWaitingBytes = 64 << 20;

}  // namespace

RowBuckets::RowBuckets(ArrowSchemaPtr schema, std::size_t count, Resources resources)
    : resources_(resources), file_(std::move(schema)), pieces_(count) {}

void RowBuckets::Add(const BatchPtr& rows, std::span<const std::uint16_t> buckets) {
  waiting_.push_back(rows);
  waiting_buckets_.append_range(buckets);
  waiting_bytes_ += BytesOf(*rows) + std::ssize(buckets) * std::int64_t{sizeof(std::int32_t)};
  if (waiting_bytes_ >= std::min(resources_.memory_budget_bytes / 16, kMaxWaitingBytes)) Finish();
}

void RowBuckets::Finish() {
  if (waiting_.empty()) return;
  const BatchPtr rows = Concatenated(std::exchange(waiting_, {}));
  std::vector<std::vector<std::int32_t>> members(pieces_.size());
  for (std::int32_t row = 0; const std::uint16_t bucket : waiting_buckets_)
    members[bucket].push_back(row++);
  ParallelFor(members.size(), resources_.threads, [&](std::size_t bucket) {
    if (members[bucket].empty()) return;
    const BatchPtr piece = TakeRows(rows, members[bucket]);
    pieces_[bucket].push_back({file_.Write(*piece), piece->num_rows(), BytesOf(*piece)});
  });
  waiting_buckets_.clear();
  waiting_bytes_ = 0;
}

}  // namespace fluvial

#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/batch_source.h"
#include "base/control.h"
#include "data/row_buckets.h"
#include "ops/merge/joined_rows.h"
#include "ops/merge/merge_plan.h"

namespace fluvial {

/// Source rows in memory, indexed by the hash of their keys. Threads may share it.
class SourceBlock {
 public:
  SourceBlock(const MergePlan& plan, BatchPtr rows);

  const arrow::RecordBatch& rows() const { return *rows_; }

  /// Passes the pairs that satisfy the merge's condition to `visit`, some at a time and in the
  /// order of the target's rows.
  void ForEachMatch(const BatchPtr& target, const Control& control,
                    const std::function<void(JoinedRows)>& visit) const;

 private:
  const MergePlan& plan_;
  BatchPtr rows_;
  KeyedRows keyed_;
  /// Chains of indices into `keyed_`, which end with -1.
  std::vector<std::int32_t> first_;
  std::vector<std::int32_t> next_;
};

/// A merge's source, read once. If it does not fit in memory it is dealt into buckets on the local
/// disk by its keys, and a bucket that is still too large is cut into several blocks.
class MergeSource {
 public:
  static constexpr std::size_t kBuckets = 128;

  MergeSource(const MergePlan& plan, BatchSource& rows, Resources resources,
              const Control& control);

  std::int64_t row_count() const { return row_count_; }
  expr::BoundExpression TargetCondition() const { return bounds_.TargetCondition(); }

  /// All the rows, or null if they were spilled.
  const SourceBlock* resident() const { return resident_ ? &*resident_ : nullptr; }

  // For a source that was spilled.

  /// The target rows that may have a match, with its bucket as a last column. On any thread.
  BatchPtr WithBuckets(const BatchPtr& target) const;
  static void DealTo(RowBuckets& buckets, const BatchPtr& with_buckets);

  struct Block {
    std::size_t bucket;
    std::span<const RowBuckets::Piece> pieces;
  };
  const std::vector<Block>& blocks() const { return blocks_; }
  /// Each thread may hold one at a time.
  BatchPtr Load(const Block& block) const;

 private:
  void Add(const BatchPtr& rows, const Watch& watch);
  void Spill(const BatchPtr& rows, const KeyedRows& keyed);
  void PlanBlocks();

  const MergePlan& plan_;
  const Resources resources_;
  const std::int64_t memory_bytes_;
  ArrowSchemaPtr schema_;
  KeyBounds bounds_;
  std::int64_t row_count_ = 0;
  std::vector<BatchPtr> held_;
  std::int64_t held_bytes_ = 0;
  std::optional<SourceBlock> resident_;
  std::unique_ptr<RowBuckets> spilled_;
  std::vector<std::uint64_t> bloom_filter_;
  std::vector<Block> blocks_;
};

}  // namespace fluvial

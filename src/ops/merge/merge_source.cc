#include "ops/merge/merge_source.h"

#include <bit>

#include "base/batches.h"
#include "base/control.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"

namespace fluvial {
namespace {

constexpr std::int64_t kSourceSliceRows = 64 << 10;
constexpr std::size_t kMaxCandidatePairs = 64 << 10;
constexpr std::int64_t kIndexBytesPerRow = 24;
/// A block is one batch, whose strings cannot exceed 2 GiB.
constexpr std::int64_t kMaxBlockBytes = 1 << 30;

// The index takes a hash's low bits, the buckets its top ones and the Bloom filter those between.

std::uint16_t BucketOfHash(std::uint64_t hash) {
  return hash >> (64 - std::countr_zero(MergeSource::kBuckets));
}

std::uint64_t BloomBits(std::uint64_t hash) {
  return (std::uint64_t{1} << (hash & 63)) | (std::uint64_t{1} << ((hash >> 6) & 63));
}

std::size_t BloomWord(std::uint64_t hash, std::size_t words) { return (hash >> 12) & (words - 1); }

}  // namespace

SourceBlock::SourceBlock(const MergePlan& plan, BatchPtr rows)
    : plan_(plan),
      rows_(std::move(rows)),
      keyed_(plan.join.source.Hash(rows_)),
      first_(std::bit_ceil(keyed_.rows.size() + 1), -1),
      next_(keyed_.rows.size()) {
  for (auto entry = static_cast<std::int32_t>(next_.size()); entry-- > 0;)
    next_[entry] = std::exchange(first_[keyed_.hashes[entry] & (first_.size() - 1)], entry);
}

void SourceBlock::ForEachMatch(const BatchPtr& target, const Control& control,
                               const std::function<void(JoinedRows)>& visit) const {
  JoinedRows candidates(plan_.scope, {target.get()}, {rows_.get()});
  const auto flush = [&] {
    CheckStop(control);
    JoinedRows matches = candidates.ExtractWhere(plan_.on);
    if (matches.size() > 0) visit(std::move(matches));
    candidates.target.rows.clear();
    candidates.source.rows.clear();
  };
  const KeyedRows probes = plan_.join.target.Hash(target);
  for (const auto [row, hash] : std::views::zip(probes.rows, probes.hashes)) {
    for (std::int32_t entry = first_[hash & (first_.size() - 1)]; entry >= 0;
         entry = next_[entry]) {
      if (keyed_.hashes[entry] != hash) continue;
      candidates.target.rows.push_back(row);
      candidates.source.rows.push_back(keyed_.rows[entry]);
      if (candidates.target.rows.size() == kMaxCandidatePairs) flush();
    }
  }
  flush();
}

MergeSource::MergeSource(const MergePlan& plan, BatchSource& rows, Resources resources,
                         const Control& control)
    : plan_(plan),
      resources_(resources),
      memory_bytes_(std::min(resources.memory_budget_bytes / 4, kMaxBlockBytes)),
      bounds_(plan.join) {
  std::vector<int> needed;
  Schema own = Type::Struct({});
  Schema renamed = own;
  arrow::FieldVector given;
  for (const int column : plan.SourceColumns()) {
    needed.push_back(column - plan.scope.target_columns());
    own.children.push_back(plan.scope.source().children[needed.back()]);
    renamed.children.push_back(plan.scope.schema().children[column]);
    given.push_back(rows.schema()->field(needed.back()));
  }
  const Conformer conformer(arrow::Schema(given), own);
  schema_ = ToArrowSchema(renamed);

  std::vector<BatchPtr> small;
  std::int64_t small_rows = 0;
  Watch watch{control, {.activity = "reading the source"}};
  while (const BatchPtr batch = rows.Next()) {
    if (batch->num_rows() == 0) watch.Report();
    for (std::int64_t first = 0; first < batch->num_rows(); first += kSourceSliceRows) {
      watch.progress.rows = row_count_;
      watch.Report();
      const BatchPtr plain =
          conformer.Convert(*Unwrap(batch->Slice(first, kSourceSliceRows)->SelectColumns(needed)));
      small.push_back(arrow::RecordBatch::Make(schema_, plain->num_rows(), plain->columns()));
      // Tiny batches are joined first: each has its price in every later step.
      small_rows += plain->num_rows();
      if (small_rows < kSourceSliceRows / 64) continue;
      Add(Concatenated(std::exchange(small, {})), watch);
      small_rows = 0;
    }
  }
  if (!small.empty()) Add(Concatenated(small), watch);

  if (spilled_) {
    PlanBlocks();
    return;
  }
  watch.Run([&] {
    BatchPtr all =
        held_.empty() ? Unwrap(arrow::RecordBatch::MakeEmpty(schema_)) : Concatenated(held_);
    held_.clear();
    resident_.emplace(plan, std::move(all));
  });
}

void MergeSource::Add(const BatchPtr& rows, const Watch& watch) {
  row_count_ += rows->num_rows();
  std::vector<ArrayPtr> keys;
  const KeyedRows keyed = plan_.join.source.Hash(rows, &keys);
  bounds_.Add(keys);
  if (spilled_) {
    Spill(rows, keyed);
    return;
  }
  held_.push_back(rows);
  held_bytes_ += BytesOf(*rows) + rows->num_rows() * kIndexBytesPerRow;
  if (held_bytes_ <= memory_bytes_) return;
  spilled_ = std::make_unique<RowBuckets>(schema_, kBuckets, resources_);
  bloom_filter_.resize(
      std::bit_floor(static_cast<std::size_t>(memory_bytes_) / 4 / sizeof(std::uint64_t) + 1));
  for (BatchPtr& batch : std::exchange(held_, {})) {
    Spill(batch, plan_.join.source.Hash(batch));
    batch = nullptr;
    watch.Report();
  }
}

void MergeSource::Spill(const BatchPtr& rows, const KeyedRows& keyed) {
  // A row that can match nothing may go anywhere.
  std::vector<std::uint16_t> buckets(rows->num_rows());
  for (std::size_t row = 0; row < buckets.size(); ++row) buckets[row] = row % kBuckets;
  for (const auto [row, hash] : std::views::zip(keyed.rows, keyed.hashes)) {
    buckets[row] = BucketOfHash(hash);
    bloom_filter_[BloomWord(hash, bloom_filter_.size())] |= BloomBits(hash);
  }
  spilled_->Add(rows, buckets);
}

void MergeSource::PlanBlocks() {
  spilled_->Finish();
  const std::int64_t block_bytes = memory_bytes_ / (2 * std::int64_t{resources_.threads + 1});
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    for (std::span pieces = spilled_->pieces(bucket); !pieces.empty();) {
      std::size_t count = 0;
      for (std::int64_t bytes = 0; count < pieces.size() && bytes <= block_bytes; ++count)
        bytes += pieces[count].bytes + pieces[count].rows * kIndexBytesPerRow;
      blocks_.push_back({bucket, pieces.first(count)});
      pieces = pieces.subspan(count);
    }
  }
}

BatchPtr MergeSource::Load(const Block& block) const {
  std::vector<BatchPtr> batches;
  for (const RowBuckets::Piece& piece : block.pieces) batches.push_back(spilled_->Read(piece));
  return Concatenated(batches);
}

BatchPtr MergeSource::WithBuckets(const BatchPtr& target) const {
  const KeyedRows keyed = plan_.join.target.Hash(target);
  std::vector<std::int32_t> rows;
  std::vector<std::uint16_t> buckets;
  for (const auto [row, hash] : std::views::zip(keyed.rows, keyed.hashes)) {
    if ((bloom_filter_[BloomWord(hash, bloom_filter_.size())] & BloomBits(hash)) != BloomBits(hash))
      continue;
    rows.push_back(row);
    buckets.push_back(BucketOfHash(hash));
  }
  return WithColumn(std::ssize(rows) == target->num_rows() ? target : TakeRows(target, rows),
                    "\xFF bucket", ArrayOfNumbers<arrow::UInt16Array>(std::move(buckets)));
}

void MergeSource::DealTo(RowBuckets& buckets, const BatchPtr& with_buckets) {
  const int last = with_buckets->num_columns() - 1;
  buckets.Add(Unwrap(with_buckets->RemoveColumn(last)),
              {with_buckets->column_data(last)->GetValues<std::uint16_t>(1),
               static_cast<std::size_t>(with_buckets->num_rows())});
}

}  // namespace fluvial

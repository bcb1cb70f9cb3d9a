#include "data/partition_buffers.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/batches.h"
#include "base/work_queue.h"

namespace fluvial {
namespace {

/// A row group of this size compresses and reads about as well as a full one.
constexpr std::int64_t kFairGroupRows = 32 << 10;
constexpr std::int64_t kFairGroupBytes = 4 << 20;

}  // namespace

void PartitionBuffers::Add(PreparedRows rows) {
  schema_ = rows.stored->schema();
  const std::int64_t total_rows = rows.stored->num_rows();
  const std::int64_t held = rows.bytes + std::ssize(rows.runs) * std::int64_t{sizeof(Piece)};
  const auto chunk = std::make_shared<Chunk>(std::move(rows.stored), held, rows.runs.size());
  held_bytes_ += held;
  for (PartitionRun& run : rows.runs) {
    const auto [partition, is_new] = buffers_.try_emplace(std::move(run.values));
    if (is_new) in_order_.push_back(&*partition);
    Buffer& buffer = partition->second;
    for (std::int64_t done = 0; done < run.row_count;) {
      const std::int64_t count =
          std::min(run.row_count - done, limits_.exact_rows.value_or(INT64_MAX) - buffer.rows);
      buffer.pieces.push_back({chunk, run.first_row + done, count});
      done += count;
      if (done < run.row_count) ++chunk->pieces_buffered;
      buffer.rows += count;
      buffer.bytes += rows.bytes * count / total_rows;
      if (IsFull(buffer)) Emit(*partition, false);
    }
  }
  if (held_bytes_ > limits_.memory_bytes) MakeRoom();
}

bool PartitionBuffers::IsFull(const Buffer& buffer) const {
  return buffer.bytes >= limits_.row_group_bytes ||
         buffer.rows >= limits_.exact_rows.value_or(kRowGroupRows);
}

/// Spilling costs more than encoding, so it is only for rows too few to be worth a row group.
void PartitionBuffers::MakeRoom() {
  if (!limits_.exact_rows && in_order_.size() <= limits_.open_files) {
    for (Partition* partition : in_order_) {
      if (partition->second.rows >= kFairGroupRows && partition->second.bytes >= kFairGroupBytes)
        Emit(*partition, false);
    }
  }
  if (held_bytes_ > limits_.memory_bytes / 2) watch_.Run([this] { SpillAll(); });
}

void PartitionBuffers::Flush() {
  for (Partition* partition : in_order_) {
    if (partition->second.rows > 0) Emit(*partition, true);
  }
}

void PartitionBuffers::Emit(Partition& partition, bool is_last) {
  std::vector<Piece> pieces = std::exchange(partition.second, {}).pieces;
  for (const Piece& piece : pieces) {
    if (piece.chunk && --piece.chunk->pieces_buffered == 0) held_bytes_ -= piece.chunk->bytes;
  }
  on_row_group_({&partition.first, is_last, [this, pieces = std::move(pieces)] {
                   std::vector<BatchPtr> batches;
                   batches.reserve(pieces.size());
                   for (const Piece& piece : pieces) {
                     batches.push_back(
                         piece.chunk ? piece.chunk->rows->Slice(piece.first_row, piece.row_count)
                                     : spill_.value().Read(piece.extent));
                   }
                   return batches;
                 }});
}

void PartitionBuffers::SpillAll() {
  SpillFile& spill = spill_ ? *spill_ : spill_.emplace(schema_);
  ParallelFor(in_order_.size(), limits_.threads, [&](std::size_t i) {
    std::vector<Piece>& pieces = in_order_[i]->second.pieces;
    const auto in_memory =
        std::ranges::find_if(pieces, [](const Piece& piece) { return piece.chunk != nullptr; });
    if (in_memory == pieces.end()) return;
    std::vector<BatchPtr> slices;
    for (const Piece& piece : std::span(in_memory, pieces.end())) {
      slices.push_back(piece.chunk->rows->Slice(piece.first_row, piece.row_count));
    }
    pieces.erase(in_memory, pieces.end());
    pieces.push_back({.extent = spill.Write(*Concatenated(slices))});
  });
  held_bytes_ = 0;
}

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/spill_file.h"
#include "fluvial/options.h"

namespace fluvial {

/// Deals rows that do not fit in memory into numbered buckets on the local disk, so that each
/// bucket can be worked on by itself. Within a bucket they keep their order.
class RowBuckets {
 public:
  struct Piece {
    SpillFile::Extent extent;
    std::int64_t rows;
    std::int64_t bytes;  ///< In memory.
  };

  /// While rows are added it takes a few times a sixteenth of the memory budget.
  RowBuckets(ArrowSchemaPtr schema, std::size_t count, Resources resources);

  /// `buckets` has a number for each row.
  void Add(const BatchPtr& rows, std::span<const std::uint16_t> buckets);

  /// After the last Add.
  void Finish();

  const std::vector<Piece>& pieces(std::size_t bucket) const { return pieces_[bucket]; }

  /// On any thread.
  BatchPtr Read(const Piece& piece) const { return file_.Read(piece.extent); }

 private:
  Resources resources_;
  SpillFile file_;
  std::vector<std::vector<Piece>> pieces_;
  std::vector<BatchPtr> waiting_;
  std::vector<std::uint16_t> waiting_buckets_;
  std::int64_t waiting_bytes_ = 0;
};

}  // namespace fluvial

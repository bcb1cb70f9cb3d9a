#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/control.h"
#include "data/partitioner.h"
#include "data/spill_file.h"

namespace fluvial {

/// Rows ready to be stored, with those of each partition adjacent.
struct PreparedRows {
  BatchPtr stored;
  std::int64_t bytes;
  std::vector<PartitionRun> runs;
};

/// Gathers each partition's rows into row groups. What does not fit in memory waits in a temporary
/// file, so that thousands of partitions still get one good file each instead of many crumbs.
class PartitionBuffers {
 public:
  static constexpr std::int64_t kRowGroupRows = 1 << 20;

  struct Limits {
    std::int64_t row_group_bytes;
    std::int64_t memory_bytes;
    int threads;
    /// With more partitions than this, an early row group would become a crumb of a file.
    std::size_t open_files;
    /// If set, a row group is handed over at exactly this many rows at the latest.
    std::optional<std::int64_t> exact_rows;
  };

  /// `load` may be called on any thread while these buffers exist.
  struct RowGroup {
    const NullableStringMap* partition;
    bool is_last;
    std::function<std::vector<BatchPtr>()> load;
  };

  PartitionBuffers(Limits limits, const Watch& watch, std::function<void(RowGroup)> on_row_group)
      : limits_(limits), watch_(watch), on_row_group_(std::move(on_row_group)) {}

  void Add(PreparedRows rows);

  /// Hands over all that is left, partition by partition in order of first appearance.
  void Flush();

 private:
  struct Chunk {
    BatchPtr rows;
    std::int64_t bytes;
    std::size_t pieces_buffered;
  };

  /// Rows of a chunk, or else of the spill file.
  struct Piece {
    std::shared_ptr<Chunk> chunk;
    std::int64_t first_row = 0;
    std::int64_t row_count = 0;
    SpillFile::Extent extent;
  };

  struct Buffer {
    std::vector<Piece> pieces;
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
  };

  using Partition = std::map<NullableStringMap, Buffer>::value_type;

  void Emit(Partition& partition, bool is_last);
  bool IsFull(const Buffer& buffer) const;
  void MakeRoom();
  void SpillAll();

  Limits limits_;
  const Watch& watch_;
  std::function<void(RowGroup)> on_row_group_;
  std::map<NullableStringMap, Buffer> buffers_;
  std::vector<Partition*> in_order_;
  /// A chunk stays in memory whole while any piece of it is buffered.
  std::int64_t held_bytes_ = 0;
  ArrowSchemaPtr schema_;
  std::optional<SpillFile> spill_;
};

}  // namespace fluvial

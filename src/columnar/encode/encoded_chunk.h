#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arrow.h"
#include "columnar/encode/footer_bounds.h"
#include "columnar/thrift.h"

namespace fluvial {

/// One leaf column of a row group, in memory. Its offsets count from its first page, so it can be
/// put anywhere in a file.
struct EncodedChunk {
  /// One after the other. A buffer may hold several pages.
  std::vector<BufferPtr> pages;
  /// A ColumnMetaData, with all statistics, whatever `bounds` say.
  ThriftValue metadata;
  ThriftValue offset_index;
  /// Serialised.
  std::optional<std::string> column_index;
  /// Null if there is none.
  BufferPtr bloom_filter;
  /// Parquet's bounds leave NaN out without saying so. Not counted in lists and maps.
  std::int64_t nan_count = 0;
  BoundsRule bounds;

  /// Adds `bytes` to the offsets of its pages.
  void Move(std::int64_t bytes);
};

/// Spark's vectorised reader can give wrong values when it skips into the middle of a page of
/// deltas. So of a row group's chunks, those whose pages start there lose their column index.
void DropIndexesThatSplitDeltas(std::span<EncodedChunk> chunks);

}  // namespace fluvial

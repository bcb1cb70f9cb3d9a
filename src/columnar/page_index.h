#pragma once

#include <cstdint>
#include <vector>

#include <parquet/type_fwd.h>

#include "protocol/statistics.h"

namespace fluvial {

class ArrowInput;
class Seal;

struct PageStatistics {
  /// In its row group.
  std::int64_t first_row;
  std::int64_t row_count;
  ColumnStatistics statistics;
};

/// What the page index says of one leaf column in one row group, as ChunkStatistics does of the
/// whole. Empty if there is none, or one that does not agree with the footer or the seal, which may
/// be null.
std::vector<PageStatistics> ReadPageIndex(ArrowInput& input, const parquet::FileMetaData& file,
                                          int row_group, int leaf, const Type& type,
                                          const Seal* seal);

/// Throws kCorruptData unless all page indexes are as they were sealed.
void RequireSealedIndexes(ArrowInput& input, const parquet::FileMetaData& file, const Seal& seal);

}  // namespace fluvial

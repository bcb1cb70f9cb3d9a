#pragma once

#include <cstdint>
#include <vector>

#include <parquet/type_fwd.h>

#include "protocol/statistics.h"

namespace fluvial {

class ArrowInput;

struct PageStatistics {
  /// In its row group.
  std::int64_t first_row;
  std::int64_t row_count;
  ColumnStatistics statistics;
};

/// What the page index says of one leaf column in one row group, as ChunkStatistics does of the
/// whole. Empty if there is none, or one that does not agree with the footer.
std::vector<PageStatistics> ReadPageIndex(ArrowInput& input, const parquet::FileMetaData& file,
                                          int row_group, int leaf, const Type& type);

}  // namespace fluvial

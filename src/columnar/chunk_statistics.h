#pragma once

#include <parquet/type_fwd.h>

#include "protocol/statistics.h"

namespace fluvial {

/// What a footer says of one leaf column in one row group, as values of `type`, which may be wider
/// than the file's. Whatever cannot be converted exactly is unknown, as is the number of NaNs.
ColumnStatistics ChunkStatistics(const parquet::FileMetaData& file, int row_group, int leaf,
                                 const Type& type);

}  // namespace fluvial

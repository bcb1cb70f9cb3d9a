#pragma once

#include <string_view>

#include <parquet/type_fwd.h>

#include "protocol/statistics.h"

namespace parquet {
class ColumnDescriptor;
}

namespace fluvial {

/// The bounds of a leaf column, from their bytes in a footer or a page index.
ColumnStatistics StatisticsOfBounds(std::string_view min, std::string_view max,
                                    const parquet::ColumnDescriptor& column, const Type& type);

/// What a footer says of one leaf column in one row group, as values of `type`, which may be wider
/// than the file's. Whatever cannot be converted exactly is unknown, as is the number of NaNs.
ColumnStatistics ChunkStatistics(const parquet::FileMetaData& file, int row_group, int leaf,
                                 const Type& type);

}  // namespace fluvial

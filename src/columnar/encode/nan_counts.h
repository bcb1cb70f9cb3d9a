#pragma once

#include <cstdint>
#include <vector>

#include <arrow/type_fwd.h>

namespace fluvial {

/// For each of the column's leaves in Parquet. Nobody skips by the elements of lists and maps, so
/// those count as 0.
std::vector<std::int64_t> NanCountsOfLeaves(const arrow::ChunkedArray& column);

}  // namespace fluvial

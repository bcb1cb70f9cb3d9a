#pragma once

#include <arrow/type_fwd.h>

namespace fluvial {

/// Whether a sample shows the column to have so many distinct values that Parquet's dictionary
/// would overflow or save nothing. Building one only to drop it costs a good part of a write.
bool IsTooVariedForDictionary(const arrow::ChunkedArray& column);

}  // namespace fluvial

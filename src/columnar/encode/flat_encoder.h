#pragma once

#include <stop_token>

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include "columnar/encode/encoded_chunk.h"
#include "columnar/encode/page_compressor.h"

// Encodes the usual columns that are not nested, several times faster than Arrow does, and chooses
// the encoding of each chunk by its values.

namespace fluvial {

bool SuitsFlatEncoder(const arrow::ChunkedArray& column, const parquet::ColumnDescriptor& stored);

/// Integers may become DELTA_BINARY_PACKED if `allows_deltas`. Throws kCancelled after a `stop`,
/// and kInvalidValue.
EncodedChunk EncodeFlatColumn(const arrow::ChunkedArray& column,
                              const parquet::ColumnDescriptor& stored, PageCompressor& compressor,
                              bool allows_deltas, const std::stop_token& stop);

}  // namespace fluvial

#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include <parquet/type_fwd.h>

#include "columnar/encode/encoded_chunk.h"

namespace fluvial {

/// The chunks of all leaves of the columns, in their order. Arrow's writer takes every type and
/// option. Throws kCancelled after a `stop`, and kInvalidValue.
std::vector<EncodedChunk> EncodeWithArrow(
    const arrow::Schema& schema, std::span<const std::shared_ptr<arrow::ChunkedArray>> columns,
    const std::shared_ptr<parquet::WriterProperties>& properties, const std::stop_token& stop);

/// The FileMetaData of a file without row groups.
ThriftValue EmptyFooter(const arrow::Schema& schema,
                        const std::shared_ptr<parquet::WriterProperties>& properties);

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/arrow.h"

// Rows that a host, such as the JVM, has laid out as Arrow's buffers in memory of its own.

namespace fluvial::cluster {

/// Of batches with these columns, given as the log writes a schema. All that can be is nullable.
ArrowSchemaPtr HostBatchSchema(std::string_view schema_json);

/// A copy, so that the host may use its buffers again at once. `layout` has the number of rows,
/// then for each array, parents first: its length, its count of nulls, and the address and bytes
/// of each of the buffers that Arrow gives its type. Without nulls there is no validity buffer.
BatchPtr CopyHostBatch(const ArrowSchemaPtr& schema, std::span<const std::int64_t> layout);

}  // namespace fluvial::cluster

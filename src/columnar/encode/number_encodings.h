#pragma once

#include <cstdint>
#include <span>

#include "columnar/page_bytes.h"

namespace fluvial {

/// Parquet's encoding of levels and dictionary indices, as NumberRuns reads it.
void AppendRuns(std::span<const std::uint32_t> numbers, unsigned width, PageBuffer& out);

/// One such run, of a number below 256 at a width of up to 8.
void AppendRepeated(std::uint8_t number, std::size_t count, PageBuffer& out);

/// DELTA_BINARY_PACKED, of int32_t or int64_t.
template <typename Integer>
void AppendDeltas(std::span<const Integer> values, PageBuffer& out);

}  // namespace fluvial

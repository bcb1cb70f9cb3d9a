#pragma once

#include <cstddef>

#include "columnar/page_bytes.h"

namespace fluvial {

/// Makes `plain` the values of a page in DELTA_BINARY_PACKED, of which there may be `max_count`.
/// They are `value_bytes` wide, 4 or 8. Returns what follows them, or throws as RequireOfChunk
/// does.
PageBytes DecodeDeltas(PageBytes page, std::size_t value_bytes, std::size_t max_count,
                       PageBuffer& plain);

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <span>

#include "base/arrow.h"

namespace fluvial {

/// The values at `rows`, as Arrow's Take gives them, in a fraction of its time for strings. A null
/// pointer unless they are numbers, or strings or binaries of up to 2 GiB in all.
ArrayPtr GatherFlat(const arrow::ArrayData& values, std::span<const std::int32_t> rows);

}  // namespace fluvial

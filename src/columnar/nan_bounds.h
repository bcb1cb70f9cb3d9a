#pragma once

#include <span>
#include <vector>

#include "base/arrow.h"
#include "columnar/footer_bounds.h"

namespace fluvial {

/// `rules`, one for each leaf, without statistics for the leaves that have a NaN in `batches`.
/// Arrow leaves NaN out of a maximum, and Spark would then skip the row group for `x > 5`, which
/// is true of NaN. Nobody skips by the elements of lists and maps, so those keep theirs.
std::vector<BoundsRule> WithoutBoundsOfNans(std::vector<BoundsRule> rules,
                                            std::span<const BatchPtr> batches);

}  // namespace fluvial

#pragma once

#include <span>
#include <vector>

#include "fluvial/options.h"
#include "log/table_state.h"

namespace fluvial {

/// All that the options give. Throws kInvalidArgument for a bad or repeated id.
std::vector<AppVersion> AppVersionsOf(const TransactionOptions& options);

/// Whether there are some, and `state` has them all. If it has only some, one that would move
/// backwards is kInvalidArgument.
bool HasAppVersions(const TableState& state, std::span<const AppVersion> apps);

}  // namespace fluvial

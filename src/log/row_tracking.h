#pragma once

#include <optional>
#include <vector>

#include "log/table_state.h"

namespace fluvial {

inline constexpr const char* kRowTrackingDomain = "delta.rowTracking";

/// Gives the added files that have none their first row id and their commit version, for a commit
/// that follows `previous`. Returns the new high-water mark, if it rises. The files' statistics
/// must have their row counts.
std::optional<DomainMetadata> AssignRowIds(std::vector<FileAction>& files,
                                           const TableState& previous);

}  // namespace fluvial

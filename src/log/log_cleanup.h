#pragma once

#include <cstdint>
#include <optional>

#include "log/table_log.h"

namespace fluvial {

/// Deletes the log files that no version within the retention needs, and returns their number.
/// `newest` gives the retention, unless one is passed.
std::int64_t CleanLog(const TableLog& log, const TableState& newest,
                      std::optional<std::int64_t> retention_millis = std::nullopt);

/// Whether the cleanup that follows a checkpoint should run, if the last chance came at version
/// `last`. A remote log takes many requests to list, and a catalog copies the checkpoint that is
/// kept, so those get one cleanup in each hour.
bool IsWorthCleaningAgain(const TableContext& context, Version last);

/// Whether a commit or a checkpoint has gone, as a cleanup takes them.
bool WasCleanedBetween(const LogListing& earlier, const LogListing& later);

/// A cleanup may delete the files of the versions before this one. `listing` is of the whole log.
Version OldestRetainedVersion(const TableContext& context, const LogListing& listing,
                              const TableDefinition& table);

}  // namespace fluvial

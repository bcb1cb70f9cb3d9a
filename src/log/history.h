#pragma once

#include <cstdint>
#include <optional>

#include "base/arrow.h"
#include "log/table_log.h"

// A commit's time is the one inside it where the table has in-commit timestamps. Otherwise it is
// its file's, raised where needed to a millisecond after that of the commit before.

namespace fluvial {

/// One row for each of the newest `limit` commits, newest first. It needs no snapshot, so it also
/// works on a table whose newest version cannot be read.
BatchPtr ReadHistory(const TableLog& log, std::optional<std::int64_t> limit);

/// The version that was newest at that time. Throws kVersionNotFound.
Version VersionAtTime(TableLog& log, std::int64_t millis);

/// The time of the commit that `state` ends with, if its file is still there.
std::optional<std::int64_t> CommitMillis(const TableContext& context, const TableState& state);

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <optional>

#include "log/transaction.h"

namespace fluvial {

/// A compaction that may run after every few appends. Files are joined only where that at least
/// doubles the rows of each, so a row is rewritten at most once for each doubling.
CommitResult JoinSmallFiles(LogTransaction transaction,
                            std::optional<std::int64_t> target_file_bytes, const Control& control);

}  // namespace fluvial

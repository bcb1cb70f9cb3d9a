#pragma once

#include <span>

#include "log/table_log.h"

namespace fluvial {

/// For a commit that brings back these removed files. Throws kConcurrentDeleteRead if a vacuum that
/// began by the version of `current`, and has not ended, may be deleting one. Later vacuums are
/// left to the conflict check: see Change::revives_files.
void RequireNoVacuumOf(std::span<const FileAction> files, const TableContext& context,
                       const TableState& current);

}  // namespace fluvial

#pragma once

#include "log/table_log.h"

namespace fluvial {

/// Lists each partition's live files in `_symlink_format_manifest`, and deletes the lists of
/// partitions that have none. Throws kUnsupportedFeature if readers of those would get wrong rows.
void WriteManifests(TableLog& log);

}  // namespace fluvial

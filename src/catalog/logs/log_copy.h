#pragma once

#include <vector>

#include "catalog/logs/catalog_log.h"
#include "fluvial/maintenance.h"

// The catalog's copy of a managed table's log, held against storage's. None of this does anything
// for an external table.

namespace fluvial::catalog {

std::vector<Problem> CompareLogs(CatalogLog& log, const Control& control);

/// Writes the files that storage lacks or has wrong, and returns their number.
std::int64_t RebuildStoredLog(CatalogLog& log, const Control& control);

/// Lets the catalog forget what comes before a checkpoint in storage, once that is seen to be
/// right.
void TrimHeldLog(CatalogLog& log, const LogListing::Checkpoint& checkpoint);

}  // namespace fluvial::catalog

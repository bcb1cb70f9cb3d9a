#pragma once

#include "server/access/rights.h"

namespace fluvial::server {

/// The rows of a report that the user may see.
std::vector<Json> VisibleRows(catalog::Registry& registry, Rights& rights, catalog::Report report,
                              std::optional<LakeVersion> at = std::nullopt);

}  // namespace fluvial::server

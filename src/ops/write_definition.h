#pragma once

#include "base/environment.h"
#include "fluvial/options.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// What the table must be to take rows of the `incoming` schema under these options: `current`
/// itself if nothing changes. `current` is null if there is no table.
DefinitionPtr DefinitionForWrite(const DefinitionPtr& current, const Schema& incoming,
                                 const WriteOptions& options, Environment& environment);

}  // namespace fluvial

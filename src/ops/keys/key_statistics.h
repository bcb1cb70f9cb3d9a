#pragma once

#include "log/table_context.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// Reads a file's keys, and throws kConstraintViolated if its statistics would have a key check
/// pass it over for one of them, or miscount its rows.
void RequireTrueKeyStatistics(const TableContext& context, const DefinitionPtr& table,
                              const FileAction& file);

}  // namespace fluvial

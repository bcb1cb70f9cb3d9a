#pragma once

#include <span>
#include <string>
#include <vector>

#include "bridge/log_access.h"
#include "log/table_context.h"
#include "protocol/table_definition.h"

// The checks on data files that Fluvial did not write.

namespace fluvial::bridge {

/// Throws kUnsupportedFeature for a table whose rules could not be kept without reading the rows.
void RequireTakesForeignFiles(const TableDefinition& table);

/// The actions that add these files, each with the statistics of its footer. It also reads the
/// columns whose NOT NULL or partition value a footer does not prove.
std::vector<FileAction> CheckedAdds(const TableContext& context, const TableDefinition& table,
                                    std::span<const FileChange> files, const Control& control);

}  // namespace fluvial::bridge

#pragma once

#include <cstdint>

#include "data/shared_opens.h"
#include "log/table_context.h"
#include "protocol/actions.h"
#include "protocol/row_set.h"

// Which rows a data file has.

namespace fluvial {

/// Deleted rows included. It reads the footer only if the statistics do not say.
std::int64_t RowCountOf(const TableContext& context, const FileAction& file);

/// Deleted rows left out. Absent if the statistics do not say.
std::optional<std::int64_t> LoggedLiveRows(const FileAction& file);

/// Puts RowCountOf into the file's statistics.
void EnsureRowCount(const TableContext& context, FileAction& file);

/// Those of its deletion vector, if it has one. Throws kCorruptData or kFileNotFound.
RowSet DeletedRowsOf(const TableContext& context, const FileAction& file,
                     std::int64_t row_count = INT64_MAX, SharedOpens* opens = nullptr);

}  // namespace fluvial

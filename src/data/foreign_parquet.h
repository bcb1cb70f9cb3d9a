#pragma once

#include <span>
#include <string>
#include <string_view>

#include "columnar/parquet_reader.h"
#include "protocol/table_definition.h"

// For Parquet files that join a table as another writer left them.

namespace fluvial {

/// The `stats` to log, which say only what the footer does.
std::string StatisticsOfFooter(const ParquetReader& reader, const TableDefinition& table,
                               std::span<const ColumnPath> paths);

/// Whether the file stores this partition column with a value other than `text`, which is empty for
/// null. Readers would never see it. The column is read if the footer does not settle it.
bool StoresOtherPartition(ParquetReader& reader, const Field& column, std::string_view text);

/// Throws kSchemaMismatch unless `stored`, a field of `file`, is spelled as `wanted` is. Some
/// engines would read it as nulls.
void RequireSameSpelling(const Field& wanted, const Field& stored, std::string_view file);

}  // namespace fluvial

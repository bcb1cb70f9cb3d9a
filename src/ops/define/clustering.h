#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "log/table_state.h"
#include "ops/define/column_names.h"

namespace fluvial {

inline constexpr const char* kClusteringDomain = "delta.clustering";

/// The user's names of the clustering columns. Absent if the table has never been clustered.
std::optional<std::vector<ColumnNames>> ClusteringOf(const TableState& state);

/// Throws kColumnNotFound or kInvalidSchema unless the table can be clustered by these.
DomainMetadata ClusteringDomain(const TableDefinition& table,
                                const std::vector<ColumnNames>& columns);

/// Throws kInvalidSchema unless ordering rows by these columns would let readers skip files.
/// `purpose` is "cluster" or "order".
std::vector<ColumnPath> RequireSkippable(const TableDefinition& table,
                                         const std::vector<ColumnNames>& columns,
                                         std::string_view purpose);

}  // namespace fluvial

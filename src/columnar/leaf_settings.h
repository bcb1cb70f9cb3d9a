#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fluvial/parquet.h"
#include "protocol/table_definition.h"

namespace fluvial {

enum class FileStatisticsLevel { kNone, kChunk, kPage };

/// How one leaf column of a Parquet file is written.
struct LeafSettings {
  std::optional<bool> dictionary;
  /// A parquet::Encoding.
  std::optional<int> encoding;
  FileStatisticsLevel statistics = FileStatisticsLevel::kPage;
  bool bloom_filter = false;
  std::optional<double> false_positives;
  std::optional<std::int64_t> distinct_values;

  bool operator==(const LeafSettings&) const = default;
};

/// For each leaf of the table's data files, in their order. Throws kInvalidArgument or
/// kUnsupportedFeature for what cannot be honoured.
std::vector<LeafSettings> SettingsOfLeaves(const TableDefinition& table,
                                           const ParquetOptions& options);

}  // namespace fluvial

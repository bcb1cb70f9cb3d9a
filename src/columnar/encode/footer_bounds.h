#pragma once

#include <cstdint>
#include <optional>

#include "columnar/leaf_settings.h"
#include "columnar/thrift.h"

// Row groups are always encoded with all statistics, from which those in the log come. These take
// out what the file itself is not to have.

namespace fluvial {

struct BoundsRule {
  FileStatisticsLevel level = FileStatisticsLevel::kPage;
  /// Only for strings and binaries.
  std::optional<std::int64_t> max_bytes;
  bool is_text = false;
};

/// For a ColumnMetaData.
void LimitChunkBounds(ThriftValue& metadata, const BoundsRule& rule);

/// From and to a serialised ColumnIndex. Absent if there is to be none.
std::optional<std::string> LimitedPageBounds(std::string_view index, const BoundsRule& rule);

}  // namespace fluvial

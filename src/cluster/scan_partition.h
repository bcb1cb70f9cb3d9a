#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/scan_plan.h"

// The working half of a distributed scan. It reads nothing of the log.

namespace fluvial::cluster {

/// What all partitions of one scan are asked for.
struct ScanRequest {
  DefinitionPtr table;
  bool is_feed = false;
  /// The parts of the schema to read, in the order of the result, with the types that the caller
  /// expects. A type is a primitive's name, or {"struct" | "array" | "map": {child's name: type}}.
  Json shape;
  /// On those columns. It rules out row groups, but no row of the others.
  std::optional<std::string> condition;
  /// The partition may end once it has given this many rows.
  std::int64_t enough_rows = INT64_MAX;
  bool with_row_ids = false;
  bool with_positions = false;
};

struct FileRange {
  ScanFile file;
  std::int64_t start = 0;
  std::int64_t end = INT64_MAX;
};

/// From ScanPlan::PartitionToWire.
std::vector<FileRange> PartitionFromWire(const Json& wire);

/// No batch is empty, and each is of one range. The columns are those of the shape; then a feed's
/// three, or what is asked for of the row's id and commit version, and its position; and last the
/// range's index, as an integer. Throws kSchemaChanged if the table does not have that shape.
std::unique_ptr<BatchSource> OpenPartition(const TableContext& context, const ScanRequest& request,
                                           std::vector<FileRange> ranges, Control control);

}  // namespace fluvial::cluster

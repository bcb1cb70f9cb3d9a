#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/changes/feed.h"
#include "protocol/json.h"

// The planning half of a distributed scan. It reads nothing but the log.

namespace fluvial::cluster {

struct ScanFile {
  /// Outside a change feed, only `source.changed.file` means anything.
  FeedFile source{};
  /// FileNumbers', for a file of a snapshot. Other files are counted from 0.
  std::int64_t number = 0;

  const FileRef& ref() const { return source.changed.file; }
  std::int64_t size_bytes() const;
};

/// What a scan reads.
struct ScanFiles {
  DefinitionPtr table;
  /// Whether the rows are those of a change feed.
  bool is_feed = false;
  std::vector<ScanFile> files;

  /// The live files that may have a row for which the condition is true.
  static ScanFiles OfSnapshot(const StatePtr& state, const std::optional<std::string>& condition,
                              int threads);
  static ScanFiles OfFeed(const FeedPlan& plan);

  /// Those that may have a row for which the condition is true. For a change feed it must read
  /// partition columns alone, since statistics do not cover the rows that were deleted.
  ScanFiles Where(std::string_view condition) const;

  /// Drops the last files, if the log says that the others have this many rows.
  void KeepEnoughFor(std::int64_t rows);

  std::int64_t TotalBytes() const;
  /// Absent if the log does not say.
  std::optional<std::int64_t> TotalRows() const;
};

expr::BoundExpression BindScanCondition(std::string_view condition, const Schema& schema);

/// How files are dealt into partitions. The rule is that of Spark's own file sources.
struct Packing {
  std::int64_t max_partition_bytes = 128 << 20;
  /// What each file counts for, besides its bytes.
  std::int64_t open_cost_bytes = 4 << 20;
  /// Both are aims, not bounds.
  std::int64_t min_partitions = 1;
  std::int64_t max_partitions = INT64_MAX;
};

/// Files cut into ranges, and those dealt into partitions. It shares the log's columns, and makes
/// a partition's text only when that is asked for, so it stays small. Threads may share it.
class ScanPlan {
 public:
  ScanPlan(ScanFiles files, const Packing& packing);

  const ScanFiles& files() const { return files_; }
  std::size_t partition_count() const { return starts_.size(); }

  /// For PartitionFromWire.
  Json PartitionToWire(std::size_t partition) const;

 private:
  struct Range {
    std::size_t file;
    std::int64_t start;
    std::int64_t bytes;
  };

  void Deal(std::int64_t partition_bytes, std::int64_t open_cost_bytes);

  ScanFiles files_;
  std::vector<Range> ranges_;
  /// Of each partition, among the ranges.
  std::vector<std::size_t> starts_;
};

}  // namespace fluvial::cluster

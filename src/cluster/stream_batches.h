#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cluster/scan_plan.h"
#include "ops/streams/planner.h"

namespace fluvial::cluster {

/// An offset from the checkpoint of a stream of this kind. One of Delta Spark's is taken over if it
/// lies between two commits: inside one, it counts other files. Throws kInvalidArgument or
/// kUnsupportedFeature.
StreamPosition CheckpointedOffset(std::string_view text, bool is_change_feed);

/// The driver's side of a stream's source, for a host that stores the offsets and asks for more
/// many times a second. Calls throw as StreamPlanner's do. One thread at a time.
class StreamBatches {
 public:
  /// `log` outlives it. The settings have `columns_of`. It reads nothing yet.
  StreamBatches(TableLog& log, StreamSettings settings);

  /// Absent if there is nothing new. No commit after `last` is taken.
  std::optional<StreamPosition> NextEnd(const StreamPosition& from, const BatchBounds& bounds,
                                        std::optional<Version> last, const Control& control);

  ScanFiles FilesBetween(const StreamPosition& from, const StreamPosition& to,
                         const Control& control);

 private:
  StreamPlanner& PlannerAt(const StreamPosition& position);
  bool IsStillIdle(const StreamPosition& position) const;

  TableLog& log_;
  const StreamSettings settings_;
  std::optional<StreamPlanner> planner_;
  /// Where a listing last showed nothing new, and when.
  std::optional<StreamPosition> idle_at_;
  std::int64_t listed_millis_ = 0;
};

}  // namespace fluvial::cluster

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "log/table_state.h"
#include "ops/streams/position.h"

// A sink's progress is in `txn` actions, which every engine keeps through checkpoints. They are
// stored for ever: docs/streams.md has their form.

namespace fluvial {

/// `delta.setTransactionRetentionDuration` drops actions by their time, and an application that
/// lost its position would start again and double every row.
inline constexpr Timestamp kNeverExpires = std::chrono::sys_days(std::chrono::year(9999) / 1 / 1);

/// Follows the application id in the further actions of an ingest.
inline constexpr std::string_view kIngestInfix = "#ingest.";

struct SinkProgress {
  std::optional<std::int64_t> batch;
  /// The source's, if the application stores it.
  std::optional<StreamPosition> offset;

  bool operator==(const SinkProgress&) const = default;
};

/// Throws kInvalidArgument.
void ValidateSinkId(const std::string& app_id);

/// Throws kInvalidArgument if the id is that of an ingest.
SinkProgress ProgressOfSink(const TableState& state, const std::string& app_id);

/// The actions that record it. It has a batch.
std::vector<AppVersion> AppVersionsOfSink(const std::string& app_id, const SinkProgress& progress);

// The progress once a batch is committed, or nothing if the table has that batch already. They
// throw if it cannot follow.

std::optional<SinkProgress> AfterNumberedBatch(const SinkProgress& progress, std::int64_t batch);
std::optional<SinkProgress> AfterSpan(const SinkProgress& progress, const StreamPosition& start,
                                      const StreamPosition& end);

}  // namespace fluvial

#pragma once

#include <optional>

#include "log/table_log.h"
#include "ops/streams/position.h"

namespace fluvial {

/// At most one of the first three. None means the rows of the newest snapshot, and then on.
struct StreamStart {
  /// The first commit. It may be the one that is to come next.
  std::optional<Version> version;
  /// The first commit at or after this time, which is not in the future.
  std::optional<Timestamp> timestamp;
  /// Only commits that are yet to come.
  bool latest = false;
  bool change_feed = false;
};

/// The first offset of a new stream. It depends on when it is asked for, so whoever replays batches
/// must store it. Throws kTableNotFound, kVersionNotFound or kChangesUnavailable.
StreamPosition StartOfStream(TableLog& log, const StreamStart& start);

}  // namespace fluvial

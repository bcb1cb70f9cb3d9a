#include "ops/streams/start.h"

#include "log/history.h"
#include "ops/changes/feed.h"
#include "ops/streams/rules.h"

namespace fluvial {
namespace {

Version FirstCommitOfStream(TableLog& log, const StreamStart& start, Version newest) {
  if (start.version) {
    if (*start.version >= 0 && *start.version <= newest + 1) return *start.version;
    Fail(ErrorCode::kVersionNotFound,
         "cannot follow {} from version {}: there is no such version. The newest is {}.",
         log.context().location, *start.version, newest);
  }
  if (!start.timestamp) return newest + 1;
  if (const auto first = FirstVersionOfChanges(
          log, {.from_timestamp = start.timestamp, .allow_out_of_range = true}))
    return *first;
  const std::int64_t millis = start.timestamp->time_since_epoch().count();
  if (millis <= log.context().environment->NowMillis()) return newest + 1;
  Fail(ErrorCode::kVersionNotFound,
       "cannot follow {} from {}: that is in the future. Choose an earlier time.",
       log.context().location, FormatMillis(millis));
}

}  // namespace

StreamPosition StartOfStream(TableLog& log, const StreamStart& start) {
  const int starts = (start.version ? 1 : 0) + (start.timestamp ? 1 : 0) + (start.latest ? 1 : 0);
  if (starts > 1)
    Fail(ErrorCode::kInvalidArgument,
         "give the stream only one start: a version, a time or the latest.");
  const StatePtr newest = log.Latest();
  const Version version =
      starts == 0 ? newest->version : FirstCommitOfStream(log, start, newest->version);
  const StatePtr first = version >= newest->version ? newest : log.At(version);
  if (start.change_feed) RequireFeedForStream(*first->definition, first->version);
  return {.table_id = first->definition->metadata.id,
          .is_change_feed = start.change_feed,
          .version = version,
          .is_in_snapshot = starts == 0};
}

}  // namespace fluvial

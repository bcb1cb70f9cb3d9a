#include "cluster/stream_batches.h"

#include "log/listing.h"

namespace fluvial::cluster {
namespace {

/// Only a listing shows that an idle table was deleted or replaced.
constexpr std::int64_t kIdleListingMillis = 1000;
constexpr int kDeltaIndexBeforeCommit = -1;

StreamPosition FromDeltaSparkOffset(const Json& offset, bool is_change_feed) {
  const auto member = [&](const char* name) { return offset.value(name, Json()); };
  const Json id = member("reservoirId");
  const Json version = member("reservoirVersion");
  if (member("sourceVersion") != 1 || member("index") != kDeltaIndexBeforeCommit ||
      member("isStartingVersion") != false || !id.is_string() || !version.is_number_unsigned()) {
    Fail(ErrorCode::kUnsupportedFeature,
         "the checkpoint is Delta Spark's, and its offset {} is not between two commits. Let the "
         "query catch up under Delta Spark, as with Trigger.AvailableNow, and then move it.",
         ToText(offset));
  }
  const StreamPosition position{id.get<std::string>(), is_change_feed, version.get<Version>()};
  return StreamPosition::Parse(position.ToText());  // For its bounds.
}

}  // namespace

StreamPosition CheckpointedOffset(std::string_view text, bool is_change_feed) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_object() && json.contains("reservoirId"))
    return FromDeltaSparkOffset(json, is_change_feed);
  StreamPosition position = StreamPosition::Parse(text);
  if (position.is_change_feed == is_change_feed) return position;
  Fail(ErrorCode::kInvalidArgument,
       "the checkpoint is of a stream {} readChangeFeed. Keep that option as it was, or give a new "
       "checkpointLocation.",
       position.is_change_feed ? "with" : "without");
}

StreamBatches::StreamBatches(TableLog& log, StreamSettings settings)
    : log_(log), settings_(std::move(settings)) {}

StreamPlanner& StreamBatches::PlannerAt(const StreamPosition& position) {
  return planner_ ? *planner_ : planner_.emplace(log_, position, settings_);
}

/// Asking for the one file costs the same however long the log is.
bool StreamBatches::IsStillIdle(const StreamPosition& position) const {
  const TableContext& context = log_.context();
  const std::int64_t age = context.environment->NowMillis() - listed_millis_;
  return idle_at_ == position && age >= 0 && age < kIdleListingMillis &&
         !context.store->Stat(context.LogFile(CommitName(position.version)));
}

std::optional<StreamPosition> StreamBatches::NextEnd(const StreamPosition& from,
                                                     const BatchBounds& bounds,
                                                     std::optional<Version> last,
                                                     const Control& control) {
  if (IsStillIdle(from)) return std::nullopt;
  // The host may have fixed its last version just before it chose the snapshot.
  if (last && from.is_in_snapshot) last = std::max(*last, from.version);
  const auto until = last.transform([&](Version version) { return from.AtCommit(version + 1); });
  StreamPosition end = PlannerAt(from).NextEnd(from, bounds, until, control);
  if (end != from) return end;
  idle_at_ = from;
  listed_millis_ = log_.context().environment->NowMillis();
  return std::nullopt;
}

ScanFiles StreamBatches::FilesBetween(const StreamPosition& from, const StreamPosition& to,
                                      const Control& control) {
  StreamPlanner& planner = PlannerAt(from);
  ScanFiles files = ScanFiles::OfFeed({planner.table(), planner.FilesBetween(from, to, control)});
  files.is_feed = from.is_change_feed;
  return files;
}

}  // namespace fluvial::cluster

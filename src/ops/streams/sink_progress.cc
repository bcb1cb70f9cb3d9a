#include "ops/streams/sink_progress.h"

#include "base/text.h"
#include "log/app_versions.h"

namespace fluvial {
namespace {

constexpr std::string_view kOffsetIdMark = "#offset:";
constexpr std::string_view kAppendsIdPart = "appends:";
constexpr std::string_view kChangesIdPart = "changes:";
static_assert(kAppendsIdPart.size() == kChangesIdPart.size());

// A position is one number, which rises as the stream goes on.
constexpr std::int64_t kNumbersPerVersion = 1'000'000'000;
constexpr std::int64_t kFirstSnapshotNumber = kNumbersPerVersion / 2;

std::int64_t NumberOfPosition(const StreamPosition& position) {
  if (position.index >= kFirstSnapshotNumber || position.version >= INT64_MAX / kNumbersPerVersion)
    Fail(ErrorCode::kLimitExceeded,
         "a sink cannot store the offset {}: its version or index is too large. Number the batches "
         "instead.",
         position.ToText());
  return position.version * kNumbersPerVersion +
         (position.is_in_snapshot ? kFirstSnapshotNumber : 0) + position.index;
}

[[noreturn]] void FailMixedBatchIds(std::string_view so_far) {
  Fail(ErrorCode::kInvalidArgument,
       "this application has committed {} so far, so the sink cannot tell whether it has this "
       "batch. Keep to that, or use another application id.",
       so_far);
}

}  // namespace

void ValidateSinkId(const std::string& app_id) {
  AppVersionsOf({.app_version = AppVersion{app_id}});
  if (app_id.contains(kOffsetIdMark))
    Fail(ErrorCode::kInvalidArgument, "a sink's application id cannot contain {}. Choose another.",
         Quoted(kOffsetIdMark));
}

SinkProgress ProgressOfSink(const TableState& state, const std::string& app_id) {
  const auto& stored = state.app_transactions;
  // Its count of bytes would pass for a batch number, and lower ones would not be written.
  if (stored.contains(std::format("{}{}check", app_id, kIngestInfix))) {
    Fail(ErrorCode::kInvalidArgument,
         "the table has the application id {} as the position of an ingest. Give the sink another.",
         Quoted(app_id));
  }
  SinkProgress progress;
  if (const auto batch = stored.find(app_id); batch != stored.end())
    progress.batch = batch->second.version;
  const std::string prefix = app_id + std::string(kOffsetIdMark);
  for (auto each = stored.lower_bound(prefix);
       each != stored.end() && each->first.starts_with(prefix); ++each) {
    const std::string_view stream = std::string_view(each->first).substr(prefix.size());
    const std::int64_t number = each->second.version;
    if (progress.offset || number < 0 ||
        !(stream.starts_with(kAppendsIdPart) || stream.starts_with(kChangesIdPart))) {
      Fail(ErrorCode::kUnsupportedFeature,
           "the table's transaction {} is no offset that this release of Fluvial stored. Upgrade "
           "Fluvial, or use another application id.",
           Quoted(each->first));
    }
    progress.offset = {.table_id = std::string(stream.substr(kAppendsIdPart.size())),
                       .is_change_feed = stream.starts_with(kChangesIdPart),
                       .version = number / kNumbersPerVersion,
                       .index = number % kFirstSnapshotNumber,
                       .is_in_snapshot = number % kNumbersPerVersion >= kFirstSnapshotNumber};
  }
  return progress;
}

std::vector<AppVersion> AppVersionsOfSink(const std::string& app_id, const SinkProgress& progress) {
  if (!progress.offset) return {{app_id, progress.batch.value()}};
  const StreamPosition& offset = *progress.offset;
  const std::string offset_id =
      std::format("{}{}{}{}", app_id, kOffsetIdMark,
                  offset.is_change_feed ? kChangesIdPart : kAppendsIdPart, offset.table_id);
  return {{app_id, progress.batch.value(), kNeverExpires},
          {offset_id, NumberOfPosition(offset), kNeverExpires}};
}

std::optional<SinkProgress> AfterNumberedBatch(const SinkProgress& progress, std::int64_t batch) {
  if (batch < 0)
    Fail(ErrorCode::kInvalidArgument, "the batch number is {}. Count from 0 up.", batch);
  if (progress.offset) FailMixedBatchIds("a source's batches with their offsets");
  if (progress.batch >= batch) return std::nullopt;
  return SinkProgress{batch};
}

std::optional<SinkProgress> AfterSpan(const SinkProgress& progress, const StreamPosition& start,
                                      const StreamPosition& end) {
  if (!start.IsOfSameStream(end) || !start.IsBefore(end))
    Fail(ErrorCode::kInvalidArgument,
         "the batch's end does not follow its start. Give the span that the source gave.");
  if (!progress.offset) {
    if (progress.batch) FailMixedBatchIds("numbered batches");
    return SinkProgress{0, end};
  }
  const StreamPosition& stored = *progress.offset;
  if (!stored.IsOfSameStream(start)) {
    Fail(ErrorCode::kInvalidArgument,
         "this application has committed batches of another table or kind of stream, up to {}. "
         "Give each stream an application id of its own.",
         stored.ToText());
  }
  if (stored == start) return SinkProgress{progress.batch.value_or(-1) + 1, end};
  if (!stored.IsBefore(end)) return std::nullopt;
  Fail(ErrorCode::kConcurrentTransaction,
       "the batch starts at {}, but this application stands at {}: {}. Nothing was written; open "
       "the source again at the sink's last offset.",
       start.ToText(), stored.ToText(),
       stored.IsBefore(start) ? "a batch was left out, if only one without rows"
                              : "another runner has written some of it");
}

}  // namespace fluvial

// The source of a streaming query, on the driver. Its batches are read as any scan.

#include "api/internals.h"
#include "cluster/stream_batches.h"
#include "cluster/wire.h"
#include "ops/streams/start.h"
#include "scan_calls.h"

namespace fluvial::jni {
namespace {

struct KeptSource {
  KeptSource(std::shared_ptr<Table> followed, StreamSettings settings)
      : table(std::move(followed)), batches(Internals::LogOf(*table), std::move(settings)) {}

  /// It owns the log.
  std::shared_ptr<Table> table;
  cluster::StreamBatches batches;
};

StreamPosition OffsetIn(const Json& request, const char* key) {
  return StreamPosition::Parse(request.at(key).get<std::string>());
}

Json OpenSource(const Json& request) {
  const StatePtr analysed = Internals::StateOf(*Kept<Snapshot>(request, "snapshot"));
  StreamSettings settings{.skip_change_commits = request.at("skipChangeCommits").get<bool>(),
                          .allow_schema_changes = request.at("allowSchemaChanges").get<bool>(),
                          .columns_of = analysed,
                          .skip_delete_commits = request.at("ignoreDeletes").get<bool>()};
  return {{"definition", ToText(cluster::DefinitionToWire(*analysed->definition))},
          {"handle", Keep<KeptSource>(Kept<Table>(request, "table"), std::move(settings))}};
}

Json StartOfSource(const Json& request) {
  const Json& given = request.at("start");
  StreamStart start{.version = OptionalMember<Version>(given, "version"),
                    .latest = given.at("latest").get<bool>(),
                    .change_feed = request.at("isFeed").get<bool>()};
  if (const auto millis = OptionalMember<std::int64_t>(given, "millis"))
    start.timestamp = Timestamp(std::chrono::milliseconds(*millis));
  return StartOfStream(Internals::LogOf(*Kept<Table>(request, "table")), start).ToText();
}

Json ParseSourceOffset(const Json& request) {
  return cluster::CheckpointedOffset(request.at("text").get<std::string>(),
                                     request.at("isFeed").get<bool>())
      .ToText();
}

Json NextEndOfSource(const Json& request) {
  const auto end = Kept<KeptSource>(request, "source")
                       ->batches.NextEnd(OffsetIn(request, "from"),
                                         {OptionalMember<std::int64_t>(request, "maxFiles"),
                                          OptionalMember<std::int64_t>(request, "maxBytes")},
                                         OptionalMember<Version>(request, "last"), JavaControl());
  return end ? Json(end->ToText()) : Json();
}

Json PlanSourceBatch(const Json& request) {
  const auto source = Kept<KeptSource>(request, "source");
  return KeepScanPlan(source->batches.FilesBetween(OffsetIn(request, "from"),
                                                   OffsetIn(request, "to"), JavaControl()),
                      request);
}

const Calls kSourceCalls{{"source.open", OpenSource},
                         {"source.start", StartOfSource},
                         {"source.offset", ParseSourceOffset},
                         {"source.nextEnd", NextEndOfSource},
                         {"source.plan", PlanSourceBatch}};

}  // namespace
}  // namespace fluvial::jni

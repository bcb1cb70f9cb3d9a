// Tables, snapshots and streams of rows.

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>

#include "api/internals.h"
#include "calls.h"
#include "ops/define/clustering.h"
#include "protocol/arrow_types.h"
#include "protocol/schema_json.h"

namespace fluvial::jni {
namespace {

Json OpenTable(const Json& request) {
  return Keep<Table>(TableAt(request.at("location"), ResourcesOf(request)));
}

Json TableExists(const Json& request) { return Kept<Table>(request, "table")->Exists(); }

Snapshot ChosenSnapshot(const Table& table, const Json& request) {
  if (const auto version = OptionalMember<Version>(request, "version"))
    return table.AtVersion(*version);
  if (const auto millis = OptionalMember<std::int64_t>(request, "millis"))
    return table.AtTimestamp(Timestamp(std::chrono::milliseconds(*millis)));
  return table.Latest();
}

/// Nothing if it is the very snapshot that the caller has as "known".
Json LoadSnapshot(const Json& request) {
  const Snapshot snapshot = ChosenSnapshot(*Kept<Table>(request, "table"), request);
  const StatePtr& state = Internals::StateOf(snapshot);
  if (request.contains("known") && Internals::StateOf(*Kept<Snapshot>(request, "known")) == state)
    return {};
  Json reply = {{"version", state->version},
                {"metadata", state->definition->metadata.ToJson()},
                {"protocol", state->definition->protocol.ToJson()},
                {"notices", state->notices}};
  SetIfPresent(reply, "clustering", ClusteringOf(*state));
  reply["handle"] = Keep<Snapshot>(snapshot);
  return reply;
}

Json AppVersionIn(const Json& request) {
  const auto version =
      Kept<Snapshot>(request, "snapshot")->app_version(request.at("appId").get<std::string>());
  return version ? Json(*version) : Json();
}

Json StreamSchema(const Json& request) {
  ArrowSchema exported;
  Kept<Stream>(request, "stream")->GetSchema(&exported);
  return SchemaToJson(FromArrowSchema(*Unwrap(arrow::ImportSchema(&exported))));
}

/// Owns a batch for as long as Java reads its buffers.
struct LentBatch {
  LentBatch() = default;
  LentBatch(const LentBatch&) = delete;
  LentBatch& operator=(const LentBatch&) = delete;
  ~LentBatch() {
    if (array.release != nullptr) array.release(&array);
  }

  ArrowArray array{};
};

/// Nothing at the end.
Json NextBatch(const Json& request) {
  const auto batch = std::make_shared<LentBatch>();
  if (!Kept<Stream>(request, "stream")->Next(&batch->array)) return {};
  return {{"address", reinterpret_cast<std::uintptr_t>(&batch->array)},
          {"handle", KeepObject(batch, typeid(LentBatch))}};
}

const Calls kTableCalls{{"table.open", OpenTable},        {"table.exists", TableExists},
                        {"table.snapshot", LoadSnapshot}, {"snapshot.appVersion", AppVersionIn},
                        {"stream.schema", StreamSchema},  {"stream.next", NextBatch}};

}  // namespace

Table TableAt(const Json& location, const Resources& resources) {
  return Table(location.at("uri").get<std::string>(),
               {resources, location.at("storageOptions").get<StorageOptions>()});
}

Resources ResourcesOf(const Json& request) {
  const Json& resources = request.at("resources");
  return {resources.at("threads").get<int>(), resources.at("memoryBytes").get<std::int64_t>()};
}

TransactionOptions TransactionOf(const Json& request) {
  const Json& given = request.at("transaction");
  TransactionOptions options{.user_metadata = OptionalMember<std::string>(given, "userMetadata"),
                             .user_name = OptionalMember<std::string>(given, "userName")};
  if (const auto app_id = OptionalMember<std::string>(given, "appId"))
    options.app_version = {*app_id, given.at("appVersion").get<std::int64_t>()};
  return options;
}

Json CommitJson(const CommitResult& result) {
  return {{"version", result.version},
          {"committed", result.committed},
          {"metrics", result.metrics},
          {"notices", result.notices}};
}

}  // namespace fluvial::jni

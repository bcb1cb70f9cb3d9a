// Planning scans on the driver, and reading their partitions on executors.

#include "scan_calls.h"

#include "api/internals.h"
#include "base/uri.h"
#include "cluster/scan_partition.h"
#include "cluster/wire.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"

namespace fluvial::jni {
namespace {

using cluster::ScanFiles;
using cluster::ScanPlan;

Json PlanSnapshotScan(const Json& request) {
  const auto snapshot = Kept<Snapshot>(request, "snapshot");
  const StatePtr& state = Internals::StateOf(*snapshot);
  ScanFiles files = ScanFiles::OfSnapshot(state, OptionalMember<std::string>(request, "condition"),
                                          Internals::ContextOf(*snapshot).resources.threads);
  if (const auto limit = OptionalMember<std::int64_t>(request, "limit"))
    files.KeepEnoughFor(*limit);
  const std::int64_t skipped = state->files.totals().files - std::ssize(files.files);
  Json reply = KeepScanPlan(std::move(files), request);
  reply["skipped"] = skipped;
  return reply;
}

Json PlanFeedScan(const Json& request) {
  const auto time = [&](const char* key) {
    return OptionalMember<std::int64_t>(request, key).transform([](std::int64_t millis) {
      return Timestamp(std::chrono::milliseconds(millis));
    });
  };
  const FeedPlan plan =
      PlanChangeFeed(Internals::LogOf(*Kept<Table>(request, "table")),
                     {OptionalMember<Version>(request, "fromVersion"),
                      OptionalMember<Version>(request, "toVersion"), time("fromMillis"),
                      time("toMillis"), JavaControl(), request.at("allowOutOfRange").get<bool>()});
  return KeepScanPlan(ScanFiles::OfFeed(plan), request);
}

Json NarrowScan(const Json& request) {
  return KeepScanPlan(
      Kept<ScanPlan>(request, "plan")->files().Where(request.at("condition").get<std::string>()),
      request);
}

Json RowsOfScan(const Json& request) {
  const auto rows = Kept<ScanPlan>(request, "plan")->files().TotalRows();
  return rows ? Json(*rows) : Json();
}

Json PartitionOfScan(const Json& request) {
  return ToText(
      Kept<ScanPlan>(request, "plan")->PartitionToWire(request.at("index").get<std::size_t>()));
}

Json DescribeFileRange(const cluster::FileRange& range) {
  const FileAction file = range.file.ref().action();
  Json facts = {{"path", DecodeLogPath(file.path)},
                {"number", range.file.number},
                {"size", file.size_bytes},
                {"millis", file.time_millis},
                {"start", range.start},
                {"length", std::min(range.end, range.file.size_bytes()) - range.start}};
  SetIfPresent(facts, "baseRowId", file.base_row_id);
  SetIfPresent(facts, "defaultRowCommitVersion", file.default_row_commit_version);
  return facts;
}

Json OpenScanPartition(const Json& request) {
  const auto parsed = [&](const char* key) {
    return Json::parse(request.at(key).get_ref<const std::string&>());
  };
  const cluster::ScanRequest scan{cluster::DefinitionFromWire(parsed("definition")),
                                  request.at("isFeed").get<bool>(),
                                  request.at("shape"),
                                  OptionalMember<std::string>(request, "condition"),
                                  request.value("limit", INT64_MAX),
                                  request.at("withRowIds").get<bool>(),
                                  request.at("withPositions").get<bool>()};
  std::vector<cluster::FileRange> ranges = cluster::PartitionFromWire(parsed("partition"));
  Json reply = {{"ranges", Json::array()}};
  for (const cluster::FileRange& range : ranges)
    reply["ranges"].push_back(DescribeFileRange(range));
  const Table table = TableAt(request.at("location"), ResourcesOf(request));
  reply["stream"] = Keep<Stream>(Internals::MakeStream(cluster::OpenPartition(
      Internals::LogOf(table).context(), scan, std::move(ranges), JavaControl())));
  return reply;
}

/// Java knows one layout for each Delta type, where Arrow has many.
class InDeltaLayout final : public BatchSource {
 public:
  explicit InDeltaLayout(std::unique_ptr<BatchSource> source)
      : source_(std::move(source)),
        conformer_(*source_->schema(), FromArrowSchema(*source_->schema())) {}

  ArrowSchemaPtr schema() const override { return conformer_.schema(); }

  BatchPtr Next() override {
    const BatchPtr batch = source_->Next();
    return batch ? conformer_.Convert(*batch) : nullptr;
  }

 private:
  std::unique_ptr<BatchSource> source_;
  Conformer conformer_;
};

Json ConformStream(const Json& request) {
  const auto stream = Kept<Stream>(request, "stream");
  *stream = Internals::MakeStream(
      std::make_unique<InDeltaLayout>(Internals::TakeSource(std::move(*stream))));
  return {};
}

const Calls kScanCalls{{"scan.ofSnapshot", PlanSnapshotScan},
                       {"scan.ofFeed", PlanFeedScan},
                       {"scan.where", NarrowScan},
                       {"scan.rows", RowsOfScan},
                       {"scan.partition", PartitionOfScan},
                       {"scan.open", OpenScanPartition},
                       {"stream.conform", ConformStream}};

}  // namespace

Json KeepScanPlan(ScanFiles files, const Json& request) {
  const Json& packing = request.at("packing");
  const auto number = [&](const char* key) { return packing.at(key).get<std::int64_t>(); };
  Json reply = {{"definition", ToText(cluster::DefinitionToWire(*files.table))},
                {"schema", files.table->metadata.schema_json},
                {"partitionColumns", files.table->metadata.partition_columns},
                {"files", files.files.size()},
                {"bytes", files.TotalBytes()}};
  const auto plan = std::make_shared<ScanPlan>(
      std::move(files), cluster::Packing{number("maxPartitionBytes"), number("openCostBytes"),
                                         number("minPartitions"), number("maxPartitions")});
  reply["partitions"] = plan->partition_count();
  reply["handle"] = KeepObject(plan, typeid(ScanPlan));
  return reply;
}

}  // namespace fluvial::jni

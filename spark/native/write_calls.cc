// Writes: the driver's job, and the executors' tasks.

#include "api/internals.h"
#include "calls.h"
#include "cluster/write_job.h"
#include "cluster/write_output.h"
#include "log/table_log.h"
#include "protocol/schema_json.h"

namespace fluvial::jni {
namespace {

using Texts = std::vector<std::string>;

CreateOptions CreationOf(const Json& table) {
  static const std::map<std::string, IfExists> kChoices = {
      {"CREATE", IfExists::kFail},
      {"CREATE_IF_NOT_EXISTS", IfExists::kIgnore},
      {"CREATE_OR_REPLACE", IfExists::kReplace},
      {"REPLACE", IfExists::kReplace}};
  return {.if_exists = kChoices.at(table.at("statement").get<std::string>()),
          .partition_by = table.at("partitionBy").get<Texts>(),
          .cluster_by = table.at("clusterBy").get<Texts>(),
          .properties = table.at("properties").get<Properties>(),
          .constraints = table.at("constraints").get<Properties>(),
          .comment = OptionalMember<std::string>(table, "comment"),
          .schema_json = table.at("schemaJson").get<std::string>()};
}

void TakeChange(const Json& change, cluster::WriteRequest& request) {
  static const std::map<std::string, WriteMode> kModes = {
      {"APPEND", WriteMode::kAppend},
      {"OVERWRITE", WriteMode::kOverwrite},
      {"OVERWRITE_PARTITIONS", WriteMode::kOverwritePartitions},
      {"ERROR_IF_EXISTS", WriteMode::kErrorIfExists},
      {"IGNORE", WriteMode::kIgnore}};
  static const std::map<std::string, SchemaMode> kSchemaModes = {
      {"ENFORCE", SchemaMode::kEnforce},
      {"MERGE", SchemaMode::kMerge},
      {"OVERWRITE", SchemaMode::kOverwrite}};
  request.write = {.mode = kModes.at(change.at("mode").get<std::string>()),
                   .schema_mode = kSchemaModes.at(change.at("schemaMode").get<std::string>())};
  if (const Json* where = FindMember(change, "replaceWhere")) {
    request.write.replace_where = where->at("condition").get<std::string>();
    request.given_predicate = where->at("given").get<std::string>();
  }
  const Json& shape = change.at("shape");
  if (Texts columns = shape.at("partitionBy").get<Texts>(); !columns.empty())
    request.write.partition_by = std::move(columns);
  request.cluster_by = shape.at("clusterBy").get<Texts>();
  request.new_table_properties = shape.at("properties").get<Properties>();
}

/// From Java's WriteRequest.
cluster::WriteRequest WriteRequestOf(const Json& given) {
  cluster::WriteRequest request;
  if (const Json* rows = FindMember(given, "rows")) {
    request.rows_schema_json = rows->at("schemaJson").get<std::string>();
    if (rows->at("aligned").get<bool>())
      request.computed_columns = ComputedColumns::kNullIfNotGiven;
    request.changes_data = rows->at("changesData").get<bool>();
    request.compression = OptionalMember<std::string>(*rows, "compression");
    request.default_compression = OptionalMember<std::string>(*rows, "defaultCompression");
    request.max_file_rows = OptionalMember<std::int64_t>(*rows, "maxFileRows");
  }
  if (const Json* table = FindMember(given, "creation")) {
    request.create = CreationOf(*table);
    request.must_exist = table->at("statement") == "REPLACE";
  } else {
    TakeChange(given.at("change"), request);
    request.epoch = OptionalMember<Properties>(given, "epoch");
  }
  return request;
}

/// Outputs pass through Java as texts.
std::vector<Json> OutputsOf(const Json& request) {
  std::vector<Json> outputs;
  for (const Json& text : request.at("outputs"))
    outputs.push_back(Json::parse(text.get_ref<const std::string&>()));
  return outputs;
}

Json BeginWrite(const Json& request) {
  TransactionOptions options = TransactionOf(request);
  if (request.contains("base")) options.base = Kept<Snapshot>(request, "base");
  const auto job =
      std::make_shared<cluster::WriteJob>(*Kept<Table>(request, "table"), options,
                                          WriteRequestOf(request.at("request")), JavaControl());
  Json reply = Json::object();
  if (job->table()) reply["metadata"] = job->table()->metadata.ToJson();
  if (job->tasks()) reply["tasks"] = ToText(job->tasks()->ToWire());
  reply["handle"] = KeepObject(job, typeid(cluster::WriteJob));
  return reply;
}

Json MergeWrittenSchema(const Json& request) {
  return SchemaToJson(cluster::MergedSchema(*Kept<Table>(request, "table"),
                                            {.base = Kept<Snapshot>(request, "base")},
                                            ParseSchema(request.at("rows").get<std::string>())));
}

Json CommitWrite(const Json& request) {
  return CommitJson(Kept<cluster::WriteJob>(request, "job")
                        ->Commit(OutputsOf(request), request.at("reads").get<Texts>()));
}

Json DeleteWritten(const Json& request) {
  cluster::DeleteOutputs(Internals::LogOf(*Kept<Table>(request, "table")).context(),
                         OutputsOf(request));
  return {};
}

Json OpenWriteTask(const Json& request) {
  const Table table = TableAt(request.at("location"), ResourcesOf(request));
  return Keep<cluster::WriteTask>(
      Internals::LogOf(table).context(),
      cluster::TaskPlan::FromWire(Json::parse(request.at("plan").get<std::string>())),
      request.at("index").get<int>(), request.at("count").get<int>(), JavaControl());
}

Json AddToWriteTask(const Json& request) {
  Kept<cluster::WriteTask>(request, "task")
      ->Add(request.at("batch").get<std::vector<std::int64_t>>());
  return {};
}

Json FinishWriteTask(const Json& request) {
  return ToText(Kept<cluster::WriteTask>(request, "task")->Finish());
}

Json HandOverWriteTask(const Json& request) {
  Kept<cluster::WriteTask>(request, "task")->HandOver();
  return {};
}

const Calls kWriteCalls{
    {"write.begin", BeginWrite},           {"write.mergedSchema", MergeWrittenSchema},
    {"write.commit", CommitWrite},         {"write.delete", DeleteWritten},
    {"writeTask.open", OpenWriteTask},     {"writeTask.add", AddToWriteTask},
    {"writeTask.finish", FinishWriteTask}, {"writeTask.handOver", HandOverWriteTask}};

}  // namespace
}  // namespace fluvial::jni

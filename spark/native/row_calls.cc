// DELETE, UPDATE and MERGE. Plans, work and outputs cross Java as text that it does not read.

#include "api/internals.h"
#include "calls.h"
#include "cluster/row_job.h"
#include "cluster/row_task.h"
#include "log/table_log.h"
#include "protocol/schema_json.h"

namespace fluvial::jni {
namespace {

using cluster::RowJob;
using cluster::RowTask;

TransactionOptions RowTransactionOf(const Json& request) {
  TransactionOptions options = TransactionOf(request);
  options.base = Kept<Snapshot>(request, "snapshot");
  return options;
}

Json ParsedRowText(const Json& text) { return Json::parse(text.get_ref<const std::string&>()); }

std::vector<Json> RowOutputsOf(const Json& request) {
  std::vector<Json> outputs;
  for (const Json& text : request.at("outputs")) outputs.push_back(ParsedRowText(text));
  return outputs;
}

TableContext RowTaskContextOf(const Json& request) {
  return Internals::LogOf(TableAt(request.at("location"), ResourcesOf(request))).context();
}

Json BeginRowJob(const Json& request) {
  const auto job =
      std::make_shared<RowJob>(*Kept<Table>(request, "table"), RowTransactionOf(request),
                               request.at("operation").get<std::string>());
  return {{"isRepeat", job->is_repeat()}, {"handle", KeepObject(job, typeid(RowJob))}};
}

Json EvolveForRowJob(const Json& request) {
  std::vector<Schema> incoming;
  for (const Json& schema : request.at("schemas"))
    incoming.push_back(ParseSchema(schema.get_ref<const std::string&>()));
  return Kept<RowJob>(request, "job")->Evolve(incoming);
}

Json PlanRowJob(const Json& request) {
  return ToText(Kept<RowJob>(request, "job")
                    ->Plan(request.at("clauses"), request.at("allowsSeveralMatches").get<bool>(),
                           request.at("compression").get<std::string>()));
}

Json TakeRowOutputs(const Json& request) {
  Kept<RowJob>(request, "job")->TakeRows(RowOutputsOf(request));
  return {};
}

Json PlanRowFileTasks(const Json& request) {
  Json tasks = Json::array();
  for (const Json& work : Kept<RowJob>(request, "job")->PlanFileTasks(request.at("cores")))
    tasks.push_back(ToText(work));
  return tasks;
}

Json TakeRowFileOutputs(const Json& request) {
  Kept<RowJob>(request, "job")->TakeFiles(RowOutputsOf(request));
  return {};
}

Json CommitRowJob(const Json& request) {
  return CommitJson(Kept<RowJob>(request, "job")
                        ->Commit(request.at("parameters").get<Properties>(),
                                 request.at("metrics").get<std::map<std::string, std::int64_t>>(),
                                 request.at("reads").get<std::vector<std::string>>(),
                                 JavaControl()));
}

Json DeleteRowsByFile(const Json& request) {
  return CommitJson(
      cluster::DeleteWholeFiles(*Kept<Table>(request, "table"), RowTransactionOf(request),
                                OptionalMember<std::string>(request, "condition"), JavaControl()));
}

Json BeginRowTask(const Json& request) {
  return Keep<RowTask>(
      RowTaskContextOf(request), cluster::RowPlan(ParsedRowText(request.at("plan"))),
      request.at("index").get<int>(), request.at("count").get<int>(), JavaControl());
}

Json AddToRowTask(const Json& request) {
  Kept<RowTask>(request, "task")
      ->Add(request.at("clause").get<std::size_t>(),
            request.at("layout").get<std::vector<std::int64_t>>());
  return {};
}

Json FinishRowTask(const Json& request) { return ToText(Kept<RowTask>(request, "task")->Finish()); }

Json HandOverRowTask(const Json& request) {
  Kept<RowTask>(request, "task")->HandOver();
  return {};
}

Json RunRowFileTask(const Json& request) {
  const TableContext context = RowTaskContextOf(request);
  NewFiles created(context.store);
  Json output =
      ToText(cluster::RemoveMetRows(context, cluster::RowPlan(ParsedRowText(request.at("plan"))),
                                    ParsedRowText(request.at("work")), JavaControl(), created));
  created.Release([](const std::string& /*location*/) { return true; });
  return output;
}

const Calls kRowCalls{{"rows.begin", BeginRowJob},
                      {"rows.evolve", EvolveForRowJob},
                      {"rows.plan", PlanRowJob},
                      {"rows.takeRows", TakeRowOutputs},
                      {"rows.planFileTasks", PlanRowFileTasks},
                      {"rows.takeFiles", TakeRowFileOutputs},
                      {"rows.commit", CommitRowJob},
                      {"rows.deleteFiles", DeleteRowsByFile},
                      {"rowTask.begin", BeginRowTask},
                      {"rowTask.add", AddToRowTask},
                      {"rowTask.finish", FinishRowTask},
                      {"rowTask.handOver", HandOverRowTask},
                      {"rowTask.changeFiles", RunRowFileTask}};

}  // namespace
}  // namespace fluvial::jni

// OPTIMIZE and REORG.

#include "api/internals.h"
#include "calls.h"
#include "cluster/optimize.h"
#include "cluster/write_output.h"
#include "sql/parse/parse.h"

namespace fluvial::jni {
namespace {

/// On the driver. It commits at most once.
struct RewriteJob {
  Transaction transaction;
  PlannedRewrite plan;
  std::size_t task_count = 0;
};

std::vector<Json> RewriteOutputsIn(const Json& request) {
  std::vector<Json> outputs;
  for (const Json& text : request.at("outputs"))
    outputs.push_back(Json::parse(text.get_ref<const std::string&>()));
  return outputs;
}

PlannedRewrite PlanOfStatement(const sql::Statement& statement, LogTransaction& transaction) {
  if (const auto* optimize = std::get_if<sql::Optimize>(&statement)) {
    OptimizeOptions options = optimize->options;
    options.control = JavaControl();
    return PlanOptimize(transaction, options);
  }
  return PlanPurge(transaction, {std::get<sql::Purge>(statement).options.where, JavaControl()});
}

Json PlanRewriteJob(const Json& request) {
  const sql::Statement statement = sql::ParseStatement({request.at("text").get<std::string>()});
  Transaction transaction = Kept<Table>(request, "table")->Begin(TransactionOf(request));
  PlannedRewrite plan = PlanOfStatement(statement, Internals::LogOf(transaction));
  const std::vector<std::string> tasks = cluster::RewriteTasks(plan);
  Json reply = {{"rewrite", ToText(cluster::RewriteToWire(plan.rewrite))}, {"tasks", tasks}};
  reply["handle"] = Keep<RewriteJob>(std::move(transaction), std::move(plan), tasks.size());
  return reply;
}

Json RewriteFiles(const Json& request) {
  const Table table = TableAt(request.at("location"), ResourcesOf(request));
  return ToText(cluster::RunRewriteTask(Internals::LogOf(table).context(),
                                        Json::parse(request.at("rewrite").get<std::string>()),
                                        request.at("files").get<std::string>(), JavaControl()));
}

/// Without "outputs", the driver does the rewriting too.
Json CommitRewriteJob(const Json& request) {
  const auto job = Kept<RewriteJob>(request, "job");
  LogTransaction& transaction = Internals::LogOf(job->transaction);
  if (!request.contains("outputs"))
    return CommitJson(RunRewrite(std::move(transaction), std::move(job->plan)));
  const std::vector<Json> outputs = RewriteOutputsIn(request);
  if (outputs.size() != job->task_count)
    Fail(ErrorCode::kBug, "{} of {} tasks have reported. Please report this.", outputs.size(),
         job->task_count);
  return CommitJson(
      cluster::CommitRewriteTasks(std::move(transaction), std::move(job->plan), outputs));
}

Json AbortRewriteJob(const Json& request) {
  cluster::DeleteOutputs(Internals::LogOf(*Kept<Table>(request, "table")).context(),
                         RewriteOutputsIn(request));
  return {};
}

const Calls kRewriteCalls{{"rewrite.plan", PlanRewriteJob},
                          {"rewrite.run", RewriteFiles},
                          {"rewrite.commit", CommitRewriteJob},
                          {"rewrite.abort", AbortRewriteJob}};

}  // namespace
}  // namespace fluvial::jni

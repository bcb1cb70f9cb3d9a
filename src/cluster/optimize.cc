#include "cluster/optimize.h"

#include "cluster/wire.h"
#include "cluster/write_output.h"

namespace fluvial::cluster {
namespace {

std::int64_t TargetBytesOf(const Rewrite& rewrite) {
  return WriteSpec{rewrite.to, rewrite.target_file_bytes}.TargetFileBytes();
}

}  // namespace

Json RewriteToWire(const Rewrite& rewrite) {
  // A task's small files overshoot the target, and the excess must not become a small file again.
  const std::int64_t target_bytes = TargetBytesOf(rewrite);
  const std::int64_t slack_bytes = std::min(target_bytes, INT64_MAX - target_bytes);
  return {{"table", DefinitionToWire(*rewrite.from)},
          {"orderBy", rewrite.zorder_by},
          {"fileBytes", target_bytes + (rewrite.zorder_by.empty() ? slack_bytes : 0)}};
}

std::vector<std::string> RewriteTasks(const PlannedRewrite& plan) {
  const std::int64_t task_bytes =
      plan.rewrite.zorder_by.empty() ? TargetBytesOf(plan.rewrite) : INT64_MAX;
  std::vector<std::string> tasks;
  for (const FileGroup& partition : plan.partitions) {
    std::vector<FileAction> files;
    std::int64_t bytes = 0;
    for (const FileRef& file : partition) {
      bytes += files.emplace_back(file.action()).size_bytes;
      if (bytes < task_bytes && &file != &partition.back()) continue;
      tasks.push_back(FilesToWire(std::exchange(files, {})));
      bytes = 0;
    }
  }
  return tasks;
}

Json RunRewriteTask(const TableContext& context, const Json& rewrite, std::string files,
                    const Control& control) {
  const Rewrite work{.from = DefinitionFromWire(rewrite.at("table")),
                     .target_file_bytes = rewrite.at("fileBytes").get<std::int64_t>(),
                     .control = control,
                     .zorder_by = rewrite.at("orderBy").get<std::vector<ColumnPath>>()};
  const FileGroup group = FilesFromWire(std::move(files));
  NewFiles created(context.store);
  Json output = OutputToWire({.files = work.Write(context, {&group, 1}, created)}, {});
  created.Release([](const std::string& /*location*/) { return true; });
  return output;
}

CommitResult CommitRewriteTasks(LogTransaction transaction, PlannedRewrite plan,
                                std::span<const Json> outputs) {
  TaskOutputs taken(transaction.context(), plan.rewrite.to->schema, outputs);
  return CommitRewrite(std::move(transaction), std::move(plan), std::move(taken.written.files),
                       std::move(taken.created));
}

}  // namespace fluvial::cluster

#include "cluster/write_output.h"

#include "base/uri.h"
#include "base/work_queue.h"
#include "cluster/wire.h"

namespace fluvial::cluster {
namespace {

std::vector<FileAction> FilesOfOutput(const Json& output) {
  std::vector<FileAction> files;
  for (const FileRef& file : FilesFromWire(output.at("files").get<std::string>()))
    files.push_back(file.action());
  return files;
}

void RequireTasksFilesThere(const TableContext& context, std::span<const std::string> locations) {
  ParallelFor(locations.size(), context.RequestThreads(), [&](std::size_t i) {
    if (context.store->Stat(locations[i])) return;
    Fail(ErrorCode::kTableReplaced,
         "cannot commit to {}: a task wrote {}, which is not there. Nothing was written. Either "
         "the folder was deleted meanwhile, or the executors do not share it with the driver.",
         context.location, locations[i]);
  });
}

}  // namespace

Json OutputToWire(const WrittenRows& written, const IdentityNumbers& numbers) {
  return {{"files", FilesToWire(written.files)},
          {"rows", written.row_count},
          {"identities", numbers.Marks()}};
}

TaskOutputs::TaskOutputs(const TableContext& context, const Schema& table,
                         std::span<const Json> outputs)
    : created(context.store) {
  std::vector<std::string> oldest_files;
  for (const Json& output : outputs) {
    for (bool is_first = true; FileAction& file : FilesOfOutput(output)) {
      std::string location = ResolveLogPath(context.location, file.path);
      if (std::exchange(is_first, false)) oldest_files.push_back(location);
      created.Add(std::move(location));
      written.files.push_back(std::move(file));
    }
    written.row_count += output.at("rows").get<std::int64_t>();
    for (const auto& [name, mark] : output.at("identities").items())
      numbers.MovePast(table.children[RequireColumn(table, name)], mark.get<std::int64_t>());
  }
  RequireTasksFilesThere(context, oldest_files);
}

void DeleteOutputs(const TableContext& context, std::span<const Json> outputs) {
  std::vector<std::string> paths;
  for (const Json& output : outputs) {
    for (const FileAction& file : FilesOfOutput(output)) paths.push_back(DecodeLogPath(file.path));
  }
  try {
    if (!paths.empty()) context.store->Delete(context.location, paths);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no reader sees what is left.
  }
}

}  // namespace fluvial::cluster

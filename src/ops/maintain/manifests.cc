#include "ops/maintain/manifests.h"

#include "base/error.h"
#include "base/uri.h"
#include "base/work_queue.h"
#include "data/scan.h"
#include "protocol/partition_values.h"

namespace fluvial {
namespace {

[[noreturn]] void FailLinkedManifests(const std::string& link) {
  Fail(ErrorCode::kUnsupportedFeature,
       "{} is a link, so writing manifests could replace or delete files outside the table. Remove "
       "the link.",
       link);
}

void WriteManifestsOf(const TableContext& context, const TableState& state) {
  const TableDefinition& table = *state.definition;
  if (table.mapping != ColumnMapping::kNone)
    Fail(ErrorCode::kUnsupportedFeature,
         "readers of manifests do not know column mapping, which this table has. Drop the feature "
         "columnMapping first.");
  if (state.files.totals().deletion_vectors > 0)
    Fail(ErrorCode::kUnsupportedFeature,
         "readers of manifests do not know deletion vectors, which this table has. Run REORG TABLE "
         "... APPLY (PURGE) first.");

  // An empty table still gets a list, so that its readers find no rows instead of an error.
  std::map<std::string, std::string> lists;
  if (table.partition_columns.empty()) lists["manifest"];
  for (const FileRef& file : SelectFiles(state, {}, context.resources.threads)) {
    const FileAction action = file.action();
    NullableStringMap partition;
    for (const std::string& name : table.metadata.partition_columns) {
      const auto value =
          std::ranges::find(action.partition_values, name, &NullableStringMap::value_type::first);
      partition.emplace_back(name,
                             value == action.partition_values.end() ? std::nullopt : value->second);
    }
    // Hadoop's paths, which these are, have a scheme and no escapes.
    const std::string location = ResolveLogPath(context.location, action.path);
    lists[PartitionFolder(partition) + "manifest"] +=
        (IsRemote(location) ? "" : "file:") + location + "\n";
  }

  const std::string folder = context.location + "/_symlink_format_manifest";
  if (context.IsLink(folder)) FailLinkedManifests(folder);
  std::vector<std::string> stale;
  for (FileInfo& file : context.store->ListTree(folder, [](std::string_view) { return false; })) {
    if (file.is_link) FailLinkedManifests(folder + "/" + file.name);
    if ((file.name == "manifest" || file.name.ends_with("/manifest")) && !lists.contains(file.name))
      stale.push_back(std::move(file.name));
  }
  const std::vector<std::pair<std::string, std::string>> work(lists.begin(), lists.end());
  ParallelFor(work.size(), context.RequestThreads(), [&](std::size_t i) {
    const std::string location = folder + "/" + work[i].first;
    if (ReadFileIfPresent(*context.store, location) == work[i].second) return;
    const auto out = context.store->Create(location, Publish::kAtomically);
    out->Append(work[i].second);
    out->Close();
  });
  context.store->Delete(folder, stale);
}

}  // namespace

void WriteManifests(TableLog& log) {
  if (const auto& keeper = log.context().keeper) {
    keeper->WriteManifests();
    return;
  }
  // The lists of a newer commit may have been written first, and so been replaced by ours.
  StatePtr state = log.Latest();
  for (Version written = kNoVersion; written != state->version; state = log.Latest()) {
    WriteManifestsOf(log.context(), *state);
    written = state->version;
  }
}

}  // namespace fluvial

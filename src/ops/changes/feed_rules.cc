#include "ops/changes/feed_rules.h"

#include "base/text.h"
#include "base/uri.h"
#include "log/json_log.h"
#include "protocol/schema_rules.h"

namespace fluvial {

bool ReadsAs(const Type& old, ColumnMapping old_mapping, const Type& type, ColumnMapping mapping) {
  if (!old.is_nested() || old.kind != type.kind)
    return old.kind == TypeKind::kVoid || old == type || IsWidening(old, type);
  bool shares_a_field = false;
  for (const Field& field : type.children) {
    for (const Field& old_field : old.children) {
      if (!EqualsIgnoringCase(PhysicalName(old_field, old_mapping), PhysicalName(field, mapping)))
        continue;
      if (!ReadsAs(old_field.type, old_mapping, field.type, mapping)) return false;
      shares_a_field = true;
    }
  }
  return shares_a_field;
}

std::set<std::string> PhysicalPartitions(const TableDefinition& table) {
  std::set<std::string> names;
  for (const int column : table.partition_columns)
    names.insert(FoldCase(PhysicalName(table.schema.children[column], table.mapping)));
  return names;
}

bool IsIdleMerge(const TableContext& context, const FileInfo& commit) {
  const Json info = ReadCommitInfo(*context.store, context.LogFile(commit.name), commit.size);
  const Json* operation = FindMember(info, "operation");
  const Json* metrics = FindMember(info, "operationMetrics");
  if (operation == nullptr || *operation != "MERGE" || metrics == nullptr) return false;
  return std::ranges::all_of(
      std::array{"numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted"},
      [&](const char* name) {
        const Json* count = FindMember(*metrics, name);
        return count != nullptr && *count == "0";
      });
}

void FindPartitionsOfRemoved(TableLog& log, std::vector<ChangedFile>& changed, Version version) {
  std::unordered_map<std::string, ChangedFile*> bare;
  for (ChangedFile& each : changed) {
    const FileAction action = each.file.action();
    if (action.kind == FileActionKind::kRemove && action.partition_values.empty())
      bare[DecodeLogPath(action.path)] = &each;
  }
  if (bare.empty()) return;
  std::string lines;
  std::vector<ChangedFile*> found;
  for (const FileRef& live : SelectFiles(*log.At(version - 1), {}, 1)) {
    const auto wanted = bare.extract(DecodeLogPath(live.files->path(live.row)));
    if (!wanted) continue;
    (lines += live.action().AsRemoval(0).ToJsonLine()) += '\n';
    found.push_back(wanted.mapped());
  }
  if (!bare.empty()) {
    FailDamagedLog(log.context().LogFile(CommitName(version)),
                   "it removes the unknown file " + Quoted(bare.begin()->first));
  }
  const auto completed =
      ChangedFilesOf(ParseJsonLog(std::move(lines), CommitName(version), 1).files);
  for (std::size_t i = 0; i < found.size(); ++i) *found[i] = completed[i];
}

}  // namespace fluvial

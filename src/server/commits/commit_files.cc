#include <algorithm>
#include <unordered_set>

#include "base/uri.h"
#include "base/work_queue.h"
#include "data/scan.h"
#include "ops/keys/key_statistics.h"
#include "protocol/deletion_vector.h"
#include "protocol/keys.h"
#include "server/access/table_paths.h"
#include "server/commits/commit_rules.h"

namespace fluvial::server {
namespace {

std::string VectorIdOf(const FileAction& file) {
  return file.deletion_vector ? file.deletion_vector->UniqueId() : "";
}

bool HasSamePartition(const FileAction& one, const FileAction& other) {
  return std::ranges::is_permutation(one.partition_values, other.partition_values);
}

void RequireOfFile(bool holds, const FileAction& file, std::string_view fault) {
  if (holds) return;
  Fail(ErrorCode::kInvalidArgument, "the commit's file {} {}. Correct it; nothing was written.",
       Quoted(file.path), fault);
}

/// The live files that have the path of one of the actions.
std::map<std::string, FileAction> LiveFilesNamed(const LogActions& actions,
                                                 const TableState& state) {
  std::unordered_set<std::uint64_t> hashes;
  for (const FileBatchPtr& files : actions.files) {
    for (std::int64_t row = 0; row < files->size(); ++row) hashes.insert(files->path_hash(row));
  }
  std::map<std::string, FileAction> live;
  state.files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    if (hashes.contains(files->path_hash(row)))
      live.emplace(DecodeLogPath(files->path(row)), files->Action(row));
  });
  return live;
}

/// So that what the actions say is what happens to the rows, by which the keys are checked.
void RequireConsistent(std::span<const FileAction> files,
                       const std::map<std::string, FileAction>& live) {
  std::set<std::string> removed;
  std::set<std::string> added;
  for (const FileAction& file : files) {
    const std::string path = DecodeLogPath(file.path);
    const auto old = live.find(path);
    const bool is_live = old != live.end();
    if (file.kind == FileActionKind::kChangeData) continue;
    RequireOfFile(!is_live || HasSamePartition(file, old->second), file, "changes its partition");
    const bool is_same = is_live && VectorIdOf(file) == VectorIdOf(old->second);
    if (file.kind == FileActionKind::kRemove) {
      RequireOfFile(is_same && removed.insert(path).second, file,
                    "is removed, and not in the table");
      RequireOfFile(!added.contains(path), file, "is removed after it is added");
    } else {
      RequireOfFile(added.insert(path).second && (!is_live || is_same || removed.contains(path)),
                    file, "would be in the table twice");
    }
  }
}

/// Returns the locations of the file and its deletion vector.
std::vector<std::string> RequireStored(const TableContext& context, const FileAction& file) {
  std::vector<std::string> locations = {LocationOfLoggedFile(context.location, file.path)};
  const auto stored = context.store->Stat(locations[0]);
  RequireOfFile(stored && stored->size == file.size_bytes, file,
                "has not been uploaded, or has another size");
  if (!file.deletion_vector) return locations;
  if (file.deletion_vector->storage_type == "p")
    Forbid("the deletion vector of {} has an absolute path. Upload it to the table.",
           Quoted(file.path));
  if (const auto extent = LocateVector(*file.deletion_vector, context.location)) {
    // Other readers take its folder for part of a URI.
    const std::string path = extent->location.substr(context.location.size() + 1);
    RequireOfFile(!path.contains('%'), file, "has a deletion vector in an escaped folder");
    locations.push_back(LocationOfLoggedFile(context.location, path));
    RequireOfFile(context.store->Stat(locations[1]).has_value(), file,
                  "has a deletion vector that has not been uploaded");
  }
  return locations;
}

void SyncFoldersOf(const TableContext& context,
                   std::span<const std::vector<std::string>> locations) {
  std::set<std::string_view> folders;
  for (const std::string& location : locations | std::views::join) {
    for (std::string_view folder = ParentOf(location); folder.size() >= context.location.size();
         folder = ParentOf(folder))
      folders.insert(folder);
  }
  for (const std::string_view folder : folders) context.store->SyncFolder(std::string(folder));
}

/// A file without its partition's values would fail every reader.
void RequirePartitionValues(const LogActions& actions, const TableDefinition& table) {
  for (const FileBatchPtr& files : actions.files) {
    FileMask added(files->size());
    for (std::int64_t row = 0; row < files->size(); ++row)
      added[row] = files->kind(row) == FileActionKind::kAdd ? 1 : 0;
    for (const int column : table.partition_columns) files->PartitionValues(table, column, added);
  }
}

}  // namespace

void RequireSoundFiles(const TableContext& context, const LogActions& actions,
                       const TableState& previous, const TableState& next) {
  std::vector<FileAction> files;
  for (const FileBatchPtr& batch : actions.files) {
    for (std::int64_t row = 0; row < batch->size(); ++row) files.push_back(batch->Action(row));
  }
  std::vector<std::vector<std::string>> locations(files.size());
  ParallelFor(files.size(), context.RequestThreads(), [&](std::size_t i) {
    if (files[i].kind != FileActionKind::kRemove) locations[i] = RequireStored(context, files[i]);
  });
  RequireConsistent(files, LiveFilesNamed(actions, previous));
  RequirePartitionValues(actions, *next.definition);
  SyncFoldersOf(context, locations);

  const std::vector<Key> keys = KeysOf(*next.definition);
  if (keys.empty()) return;
  if (previous.definition && KeysOf(*previous.definition) != keys) {
    files = SelectFiles(next, {}, 1) | std::views::transform(&FileRef::action) |
            std::ranges::to<std::vector>();
  }
  ParallelFor(files.size(), context.DecodingThreads(), [&](std::size_t i) {
    if (files[i].kind == FileActionKind::kAdd)
      RequireTrueKeyStatistics(context, next.definition, files[i]);
  });
}

}  // namespace fluvial::server

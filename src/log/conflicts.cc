#include "log/conflicts.h"

#include <algorithm>

#include "base/text.h"
#include "base/uri.h"

namespace fluvial {

void ConflictChecker::Check(const LogActions& winner, Version version) {
  if (winner.protocol)
    FailWith(ErrorCode::kProtocolChanged, version, "changed the table's protocol");
  if (winner.metadata)
    FailWith(ErrorCode::kMetadataChanged, version, "changed the table's schema or properties");
  if (winner.starts_vacuum && footprint_.revives_files)
    FailWith(ErrorCode::kConcurrentDeleteRead, version,
             "began a vacuum that may delete the files to be restored");
  for (const AppTransaction& transaction : winner.app_transactions) {
    if (!footprint_.app_ids.contains(transaction.app_id)) continue;
    FailWith(ErrorCode::kConcurrentTransaction, version,
             "has the same application id " + Quoted(transaction.app_id));
  }
  for (const DomainMetadata& domain : winner.domains) {
    if (!footprint_.domains.contains(domain.domain)) continue;
    FailWith(ErrorCode::kConcurrentTransaction, version,
             "changed the same metadata domain " + Quoted(domain.domain));
  }
  for (const FileBatchPtr& files : winner.files) CheckForeignFiles(*files, version);
  // An append that read nothing can be thought of as coming after us, unless its rows would then
  // have had to fit our new schema.
  const bool may_go_after_us = footprint_.isolation == Isolation::kWriteSerializable &&
                               winner.is_blind_append && !footprint_.changes_definition;
  if (!may_go_after_us) {
    for (const FileBatchPtr& files : winner.files) CheckAddedFiles(*files, version);
  }
  for (const FileBatchPtr& files : winner.files) CheckRemovedFiles(*files, version);
}

/// Adding such a file again would double its rows, or revive those that were deleted.
void ConflictChecker::CheckForeignFiles(const FileBatch& files, Version version) const {
  if (footprint_.foreign_locations.empty()) return;
  for (std::int64_t row = 0; row < files.size(); ++row) {
    if (!footprint_.foreign_locations.contains(ResolveLogPath(table_, files.path(row)))) continue;
    const bool is_removal = files.kind(row) == FileActionKind::kRemove;
    FailWith(is_removal ? ErrorCode::kConcurrentDeleteRead : ErrorCode::kConcurrentAppend, version,
             std::format("{} the file {}, which this transaction adds",
                         is_removal ? "removed" : "added", Quoted(DecodeLogPath(files.path(row)))));
  }
}

void ConflictChecker::CheckAddedFiles(const FileBatch& files, Version version) const {
  for (const FileSelector& read : footprint_.reads) {
    FileMask added(files.size());
    for (std::int64_t row = 0; row < files.size(); ++row) {
      added[row] = files.kind(row) == FileActionKind::kAdd && files.data_change(row) ? 1 : 0;
    }
    if (read) read(files, added);
    if (const auto found = std::ranges::find(added, 1); found != added.end()) {
      FailWith(ErrorCode::kConcurrentAppend, version,
               "added the file " + Quoted(files.path(found - added.begin())) +
                   " where this transaction read");
    }
  }
}

void ConflictChecker::CheckRemovedFiles(const FileBatch& files, Version version) {
  for (std::int64_t row = 0; row < files.size(); ++row) {
    if (files.kind(row) != FileActionKind::kRemove) continue;
    const std::string path = DecodeLogPath(files.path(row));
    if (ReadPaths().contains(path)) {
      FailWith(ErrorCode::kConcurrentDeleteRead, version,
               "removed the file " + Quoted(path) + ", which this transaction read");
    }
    if (footprint_.removed_paths.contains(path)) {
      FailWith(ErrorCode::kConcurrentDeleteDelete, version,
               "removed the file " + Quoted(path) + ", which this transaction also removes");
    }
  }
}

const std::unordered_set<std::string>& ConflictChecker::ReadPaths() {
  if (read_paths_) return *read_paths_;
  auto& paths = read_paths_.emplace();
  for (const FileSelector& read : footprint_.reads) {
    footprint_.read_state->files.ForEachLive(read, 1,
                                             [&](const FileBatchPtr& files, std::int64_t row) {
                                               paths.insert(DecodeLogPath(files->path(row)));
                                             });
  }
  return paths;
}

void ConflictChecker::FailWith(ErrorCode code, Version version,
                               std::string_view what_it_did) const {
  Fail(code,
       "cannot commit to {}: another writer committed version {} first, which {}. Nothing was "
       "written; try again.",
       table_, version, what_it_did);
}

}  // namespace fluvial

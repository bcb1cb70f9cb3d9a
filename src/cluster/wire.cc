#include "cluster/wire.h"

#include <algorithm>

#include "log/json_log.h"

namespace fluvial::cluster {

Json DefinitionToWire(const TableDefinition& table) {
  return {{"protocol", table.protocol.ToJson()}, {"metadata", table.metadata.ToJson()}};
}

DefinitionPtr DefinitionFromWire(const Json& wire) {
  return TableDefinition::Make(Protocol::FromJson(wire.at("protocol")),
                               Metadata::FromJson(wire.at("metadata")));
}

std::string FilesToWire(std::span<const FileAction> files) {
  std::string lines;
  for (const FileAction& file : files) (lines += file.ToJsonLine()) += '\n';
  return lines;
}

std::vector<FileRef> FilesFromWire(std::string lines) {
  std::vector<FileRef> files;
  if (lines.empty()) return files;
  for (const FileBatchPtr& batch : ParseJsonLog(std::move(lines), "(a task's files)", 1).files) {
    for (std::int64_t row = 0; row < batch->size(); ++row) files.push_back({batch, row});
  }
  return files;
}

FileNumbers::FileNumbers(StatePtr state) : state_(std::move(state)) {
  for (std::int64_t start = 0; const FileSet::Segment& segment : state_->files.segments()) {
    starts_.push_back(start);
    starts_by_batch_.emplace(segment.files.get(), start);
    start += segment.files->size();
  }
}

std::int64_t FileNumbers::NumberOf(const FileRef& file) const {
  return starts_by_batch_.at(file.files.get()) + file.row;
}

FileRef FileNumbers::FileOf(std::int64_t number) const {
  const auto index = std::ranges::upper_bound(starts_, number) - starts_.begin() - 1;
  if (index >= 0) {
    const FileSet::Segment& segment = state_->files.segments()[index];
    const std::int64_t row = number - starts_[index];
    if (row < segment.files->size() && (*segment.current)[row] != 0 &&
        segment.files->kind(row) == FileActionKind::kAdd)
      return {segment.files, row};
  }
  Fail(ErrorCode::kBug, "version {} has no file number {}. Please report this.", state_->version,
       number);
}

}  // namespace fluvial::cluster

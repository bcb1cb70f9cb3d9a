#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/scan.h"
#include "protocol/json.h"

// How the parts of a table travel between the processes of one job. Nothing stores these forms.

namespace fluvial::cluster {

/// Of a table itself, not of a view such as WithRowIds gives.
Json DefinitionToWire(const TableDefinition& table);
DefinitionPtr DefinitionFromWire(const Json& wire);

/// As lines of the log.
std::string FilesToWire(std::span<const FileAction> files);
std::vector<FileRef> FilesFromWire(std::string lines);

/// Numbers a snapshot's files, so that a row can name its file in a few bytes. The numbers have
/// gaps, and hold for this object's state alone.
class FileNumbers {
 public:
  explicit FileNumbers(StatePtr state);

  std::int64_t NumberOf(const FileRef& file) const;
  FileRef FileOf(std::int64_t number) const;

 private:
  StatePtr state_;
  /// Of each segment's first row.
  std::vector<std::int64_t> starts_;
  std::unordered_map<const FileBatch*, std::int64_t> starts_by_batch_;
};

}  // namespace fluvial::cluster

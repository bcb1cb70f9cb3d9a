#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "log/table_state.h"

namespace fluvial {

/// What a transaction depends on.
struct Footprint {
  /// The version that it read.
  StatePtr read_state;
  Isolation isolation = Isolation::kSerializable;
  /// Each selects the files that one read would have had to look at. An empty one selects all.
  std::vector<FileSelector> reads;
  /// As DecodeLogPath gives them.
  std::unordered_set<std::string> removed_paths;
  /// Of the files that it adds but did not write.
  std::unordered_set<std::string> foreign_locations;
  std::set<std::string> app_ids;
  std::set<std::string> domains;
  bool changes_definition = false;
  bool revives_files = false;
};

/// Judges the commits that won against a transaction by Delta's rules.
class ConflictChecker {
 public:
  explicit ConflictChecker(const Footprint& footprint, std::string_view table)
      : footprint_(footprint), table_(table) {}

  /// Throws an Error that is_conflict() unless the transaction can still follow `winner`.
  void Check(const LogActions& winner, Version version);

 private:
  void CheckForeignFiles(const FileBatch& files, Version version) const;
  void CheckAddedFiles(const FileBatch& files, Version version) const;
  void CheckRemovedFiles(const FileBatch& files, Version version);
  const std::unordered_set<std::string>& ReadPaths();
  [[noreturn]] void FailWith(ErrorCode code, Version version, std::string_view what_it_did) const;

  const Footprint& footprint_;
  std::string table_;
  std::optional<std::unordered_set<std::string>> read_paths_;
};

}  // namespace fluvial

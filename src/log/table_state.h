#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "log/file_set.h"
#include "log/listing.h"
#include "log/log_actions.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// A snapshot: the result of replaying the log up to one version. Shared as immutable.
struct TableState {
  Version version = kNoVersion;
  /// Null only before the first commit.
  DefinitionPtr definition;
  FileSet files;
  std::map<std::string, AppTransaction, std::less<>> app_transactions;
  std::map<std::string, DomainMetadata, std::less<>> domains;
  /// Absent if the version has none, or was read from a checkpoint alone.
  std::optional<std::int64_t> in_commit_timestamp;
  /// The version's commit as it was seen, by which a table that was made anew is told from this
  /// one.
  std::optional<FileInfo> commit_file;
  /// Damage that was met on the way to this version, and did not stop it being read.
  std::vector<std::string> notices;

  bool is_managed() const { return definition && definition->IsManaged(); }

  /// The state after the actions that lead to `next_version`. Throws kCorruptLog, naming `table`,
  /// if that leaves it without protocol or metadata, and kUnsupportedFeature if it cannot be read.
  TableState After(const LogActions& actions, Version next_version, std::string_view table) const;
};

using StatePtr = std::shared_ptr<const TableState>;

}  // namespace fluvial

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "log/file_batch.h"
#include "protocol/actions.h"

namespace fluvial {

inline constexpr const char* kVacuumStart = "VACUUM START";
inline constexpr const char* kVacuumEnd = "VACUUM END";

/// What some part of the log says, oldest first.
struct LogActions {
  std::optional<Protocol> protocol;
  std::optional<Metadata> metadata;
  std::vector<AppTransaction> app_transactions;
  std::vector<DomainMetadata> domains;
  std::vector<FileBatchPtr> files;

  // From the last commitInfo.
  std::optional<std::int64_t> in_commit_timestamp;
  bool is_blind_append = false;
  bool starts_vacuum = false;

  // Only in a v2 checkpoint.
  std::optional<std::int64_t> checkpoint_version;
  std::vector<std::string> sidecar_paths;

  /// Takes in the actions of one line, as in {"protocol": ...}, other than those about files.
  void Add(const Json& line);

  void Append(LogActions later);

  static LogActions Joined(std::vector<LogActions> parts);
};

}  // namespace fluvial

#pragma once

#include <map>
#include <optional>
#include <string>

#include "arguments.h"

namespace fluvial::cli {

/// The flags of every command that commits.
class CommitArguments {
 public:
  void AddTo(Command& command);

  /// Throws UsageError.
  TransactionOptions options() const;

 private:
  TransactionOptions options_;
  std::optional<std::string> app_id_;
  std::optional<std::int64_t> app_version_;
};

Argument PropertyArgument(std::map<std::string, std::string>& properties);
Argument TargetFileSize(std::optional<std::int64_t>& bytes);

/// Prints the notices, and "{done} as version N of TABLE." or "{idle}: TABLE stays at version N."
void PrintCommit(const CommitResult& result, const std::string& done, const std::string& idle,
                 const std::string& table, Session& session);

}  // namespace fluvial::cli

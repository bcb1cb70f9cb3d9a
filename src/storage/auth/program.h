#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/settings.h"

namespace fluvial {

/// Splits at spaces, with a shell's quotes and backslashes but none of its expansions. Absent if a
/// quote is left open.
std::optional<std::vector<std::string>> SplitCommand(std::string_view command);

/// A program that prints credentials. It gets the variables as they were when this was made.
class CredentialProgram {
 public:
  CredentialProgram(std::vector<std::string> arguments, const StorageSettings& settings);

  struct Outcome {
    std::string output;
    std::string failure;  ///< Empty, or such as "exited with status 1". It quotes no output.
  };

  /// With no shell and no input, and its error output is dropped: that may hold secrets too.
  Outcome Run() const;

  /// Its arguments, variables and working folder.
  std::vector<std::string> Determinants() const;

 private:
  std::vector<std::string> arguments_;
  std::vector<std::string> variables_;
  std::chrono::milliseconds timeout_;
};

}  // namespace fluvial

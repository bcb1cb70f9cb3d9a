#pragma once

#include <memory>
#include <optional>
#include <string>

namespace fluvial::cli {

/// Lines from the terminal, with editing and a history that is kept in ~/.fluvial_history. It loads
/// libedit when it is made, so that other commands need not. Only one may exist.
class LineEditor {
 public:
  /// Throws std::runtime_error if libedit cannot be loaded.
  LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  /// With its line end. Absent at the end of the input, or if a signal came.
  std::optional<std::string> ReadLine(const std::string& prompt);

  void Remember(const std::string& entry);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fluvial::cli

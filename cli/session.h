#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "fluvial/options.h"

namespace fluvial::cli {

inline constexpr int kInterruptedStatus = 130;

/// The process's link to its user: Ctrl-C, the progress line, results and messages. Only one may
/// exist, since it handles the signals.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Stops the work on a signal, and shows its progress if standard error is a terminal.
  Control control();

  /// For commands whose rows go to the terminal, where a progress line would mix with them.
  void HideProgress() { shows_progress_ = false; }

  /// For a command that goes on committing after a signal, so that being ended at once by a second
  /// one does not pass for having committed nothing.
  static void ExpectCommits();

  /// A line on standard output.
  void PrintResult(std::string_view line);

  /// A line on standard error.
  void PrintMessage(std::string_view label, std::string_view text);

  static bool interrupted();

  /// What the user is told after Ctrl-C.
  const std::string& interruption_note() const { return interruption_note_; }
  void SetInterruptionNote(std::string note) { interruption_note_ = std::move(note); }

 private:
  using Clock = std::chrono::steady_clock;

  void WatchSignals(const std::stop_token& finished);
  void ShowProgress(const Progress& progress);
  void EraseProgress();

  std::string interruption_note_ = "nothing was changed.";
  std::stop_source stop_;
  bool shows_progress_;
  std::mutex mutex_;
  bool progress_is_on_screen_ = false;
  Clock::time_point next_progress_;
  Clock::time_point last_measured_progress_;
  std::jthread signal_watcher_;
};

bool OutputIsTerminal();

/// With escapes for what a terminal would obey, but for the `allowed` characters, and for bytes
/// that are not UTF-8.
std::string Harmless(std::string_view text, std::string_view allowed = "\t\n");

/// "1 row", "12,000 rows".
std::string Counted(std::int64_t count, std::string_view noun);

}  // namespace fluvial::cli

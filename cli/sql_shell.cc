#include "sql_shell.h"

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cctype>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

#include "sql_line_editor.h"

namespace fluvial::cli {
namespace {

constexpr const char* kShellHelp =
    R"(End each statement with a semicolon. `fluvial sql --help` lists the statements.
Ctrl-C stops a statement or drops what was typed; Ctrl-R searches the history; Ctrl-D or exit leaves.
)";

std::atomic<bool> was_interrupted = false;
std::atomic<bool> must_leave = false;
sem_t shell_signals;

void OnShellSignal(int number) {
  (number == SIGINT ? was_interrupted : must_leave) = true;
  sem_post(&shell_signals);
}

struct sigaction HandleSignal(int number, void (*handler)(int), int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  struct sigaction previous{};
  sigaction(number, &action, &previous);
  return previous;
}

/// Turns each signal into a stop of the work at hand, where the session's stop would be for good.
class Interrupts {
 public:
  Interrupts() {
    sem_init(&shell_signals, 0, 0);
    HandleSignal(kWakeSignal, [](int) {}, 0);
    HandleSignal(SIGINT, OnShellSignal, SA_RESTART);
    HandleSignal(SIGHUP, OnShellSignal, SA_RESTART);
    sessions_action_ = HandleSignal(SIGTERM, OnShellSignal, SA_RESTART);
    watcher_ = std::jthread([this](const std::stop_token& finished) { Watch(finished); });
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts() {
    watcher_.request_stop();
    sem_post(&shell_signals);
  }

  /// Forgets any earlier Ctrl-C. Absent at the end of the input, or after a signal.
  std::optional<std::string> ReadLine(LineEditor& editor, const std::string& prompt) {
    Start();
    const auto line = must_leave ? std::nullopt : editor.ReadLine(prompt);
    const std::scoped_lock lock(mutex_);
    is_reading_ = false;
    return was_interrupted || must_leave ? std::nullopt : line;
  }

  /// For the statements of the line that was read last.
  std::stop_token stop() const { return stop_.get_token(); }

  /// Lets the session hear of a signal.
  void HandBack() const {
    sigaction(SIGTERM, &sessions_action_, nullptr);
    std::raise(SIGTERM);
  }

 private:
  static constexpr int kWakeSignal = SIGURG;
  static constexpr std::chrono::milliseconds kWakeInterval{10};

  void Start() {
    const std::scoped_lock lock(mutex_);
    was_interrupted = false;
    stop_ = std::stop_source();
    is_reading_ = true;
  }

  /// Returns whether the reader has yet to notice.
  bool PassOn() {
    const std::scoped_lock lock(mutex_);
    if (!was_interrupted && !must_leave) return false;
    stop_.request_stop();
    // The signal may have come to another thread, or between two reads.
    if (is_reading_) pthread_kill(reader_, kWakeSignal);
    return is_reading_;
  }

  void Watch(const std::stop_token& finished) {
    while (!finished.stop_requested()) {
      if (sem_wait(&shell_signals) != 0) continue;
      while (!finished.stop_requested() && PassOn()) std::this_thread::sleep_for(kWakeInterval);
    }
  }

  pthread_t reader_ = pthread_self();
  struct sigaction sessions_action_{};
  std::mutex mutex_;
  std::stop_source stop_;
  bool is_reading_ = false;
  std::jthread watcher_;
};

/// A line of one word, in lower case and without its punctuation.
std::string ShellWord(const std::string& line) {
  const std::size_t first = line.find_first_not_of(" \t.\\");
  const std::size_t last = line.find_last_not_of(" \t\r\n;");
  std::string word =
      first <= last && last != std::string::npos ? line.substr(first, last + 1 - first) : "";
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

/// Stops at the first that fails.
void RunTyped(const SqlScript& script, const std::stop_token& stop, SqlRunner& runner,
              Session& session) {
  try {
    for (const SqlStatement& statement : script.statements) runner.Run(statement, stop);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) {
      session.PrintMessage("interrupted", "the statement was stopped.");
    } else {
      session.PrintMessage("error", error.what());
    }
  }
}

}  // namespace

void RunShell(SqlRunner& runner, Session& session) {
  LineEditor editor;
  Interrupts interrupts;
  std::fputs(kShellHelp, stderr);
  std::string typed;
  while (!must_leave) {
    const char* prompt = runner.in_transaction() ? "fluvial*> " : "fluvial> ";
    const auto line = interrupts.ReadLine(editor, typed.empty() ? prompt : "    ...> ");
    if (!line) {
      std::fputs("\n", stderr);
      if (!was_interrupted) break;
      typed.clear();
      continue;
    }
    const std::string word = typed.empty() ? ShellWord(*line) : "";
    if (word == "exit" || word == "quit" || word == "q") break;
    if (word == "help" || word == "?") {
      std::fputs(kShellHelp, stderr);
      continue;
    }
    typed += *line;
    const SqlScript script = SplitSql(typed);
    if (!script.is_complete) continue;
    if (!script.statements.empty())
      editor.Remember(typed.substr(0, typed.find_last_not_of("\r\n") + 1));
    typed.clear();
    RunTyped(script, interrupts.stop(), runner, session);
  }
  if (!typed.empty())
    session.PrintMessage("note", "the last statement had no semicolon, and was not run.");
  if (!must_leave) {
    runner.RequireAllCommitted();
    return;
  }
  session.SetInterruptionNote("the shell was told to end.");
  interrupts.HandBack();
  throw Error(ErrorCode::kCancelled, "interrupted.");
}

}  // namespace fluvial::cli

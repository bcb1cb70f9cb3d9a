#include "session.h"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <format>

#include "fluvial/error.h"

namespace fluvial::cli {
namespace {

using std::chrono_literals::operator""ms;

constexpr auto kProgressDelay = 500ms;
constexpr auto kProgressInterval = 100ms;
/// A later signal than this ends the process at once. Tools such as timeout(1) send two together.
constexpr auto kPatience = 1000ms;
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::atomic<bool> signalled = false;
std::atomic<bool> has_tried_commit = false;
sem_t signals_to_handle;

void OnSignal(int /*number*/) {
  signalled = true;
  sem_post(&signals_to_handle);
}

void WriteToStandardError(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

[[noreturn]] void EndAtOnce() {
  if (!has_tried_commit) std::_Exit(kInterruptedStatus);
  // That status would say that nothing was committed.
  WriteToStandardError(
      "error: ended during a commit, which may or may not have been made. Look at the table's "
      "history before running this again.\n");
  std::_Exit(EXIT_FAILURE);
}

/// Empty if the text starts with none.
std::string_view FirstUtf8Character(std::string_view text) {
  const auto is_continuation = [](char byte) { return (byte & 0xC0) == 0x80; };
  const std::size_t length = std::countl_one(static_cast<unsigned char>(text[0]));
  if (length == 0) return text.substr(0, 1);
  const bool is_whole = length >= 2 && length <= 4 && length <= text.size() &&
                        std::ranges::all_of(text.substr(1, length - 1), is_continuation);
  return is_whole ? text.substr(0, length) : "";
}

}  // namespace

Session::Session()
    : shows_progress_(isatty(STDERR_FILENO) == 1), next_progress_(Clock::now() + kProgressDelay) {
  sem_init(&signals_to_handle, 0, 0);
  // These would end the process where a failed write gives an error and cleans up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGINT, OnSignal);
  std::signal(SIGTERM, OnSignal);
  const bool under_nohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (!under_nohup) std::signal(SIGHUP, OnSignal);
  signal_watcher_ = std::jthread([this](const std::stop_token& done) { WatchSignals(done); });
}

Session::~Session() {
  EraseProgress();
  signal_watcher_.request_stop();
  sem_post(&signals_to_handle);
}

bool Session::interrupted() { return signalled; }

void Session::ExpectCommits() { has_tried_commit = true; }

// Requesting a stop runs callbacks, which a signal handler must not do.
void Session::WatchSignals(const std::stop_token& finished) {
  Clock::time_point first_signal;
  while (true) {
    if (sem_wait(&signals_to_handle) != 0) continue;
    if (finished.stop_requested()) return;
    if (first_signal == Clock::time_point()) first_signal = Clock::now();
    if (Clock::now() - first_signal > kPatience) EndAtOnce();
    stop_.request_stop();
  }
}

Control Session::control() {
  const auto on_progress = [this](const Progress& progress) {
    // Ctrl-C also ends the program that feeds our pipe. Its end must not pass for the end of the
    // input merely because the watcher has yet to wake.
    if (signalled) throw Error(ErrorCode::kCancelled, "interrupted.");
    if (progress.activity == "committing") has_tried_commit = true;
    if (shows_progress_) ShowProgress(progress);
  };
  return {.stop = stop_.get_token(), .on_progress = on_progress};
}

void Session::ShowProgress(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  // Reading and writing overlap, and both report. The one that knows its total says more.
  if (progress.bytes_total > 0) {
    last_measured_progress_ = now;
  } else if (now - last_measured_progress_ < kProgressDelay) {
    return;
  }
  if (now < next_progress_) return;
  next_progress_ = now + kProgressInterval;

  std::string line = std::string(kEraseLine).append(progress.activity);
  if (progress.bytes_total > 0) {
    line += "  " + std::to_string(progress.bytes_done * 100 / progress.bytes_total) + "%";
  } else if (progress.bytes_done > 0) {
    line += "  " + std::to_string(progress.bytes_done >> 20) + " MiB";
  }
  if (progress.rows > 0) line += "  " + Counted(progress.rows, "row");
  WriteToStandardError(line);
  progress_is_on_screen_ = true;
}

void Session::EraseProgress() {
  const std::scoped_lock lock(mutex_);
  if (progress_is_on_screen_) WriteToStandardError(kEraseLine);
  progress_is_on_screen_ = false;
}

void Session::PrintResult(std::string_view line) {
  EraseProgress();
  const std::string text = Harmless(line) + '\n';
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  // The work is done, so a failure here must not make a script do it again.
  if (!written && errno != EPIPE) PrintMessage("note", line);
}

void Session::PrintMessage(std::string_view label, std::string_view text) {
  EraseProgress();
  WriteToStandardError(std::string(label).append(": ").append(Harmless(text)) + '\n');
}

bool OutputIsTerminal() { return isatty(STDOUT_FILENO) == 1; }

std::string Harmless(std::string_view text, std::string_view allowed) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view character = FirstUtf8Character(text);
    // UTF-8 sorts as its characters do.
    const auto is_among = [&](std::string_view first, std::string_view last) {
      return character >= first && character <= last;
    };
    const bool is_control = character < " " || is_among("\x7F", "\xC2\x9F");
    // NOLINTBEGIN(misc-misleading-bidirectional)
    const bool reorders_line =
        is_among("\xE2\x80\xA8", "\xE2\x80\xAE") || is_among("\xE2\x81\xA6", "\xE2\x81\xA9");
    // NOLINTEND(misc-misleading-bidirectional)
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(character.size(), 1));
    if ((is_control || reorders_line) && !allowed.contains(text[0])) {
      for (const char byte : bytes)
        shown += std::format("\\x{:02x}", static_cast<unsigned char>(byte));
    } else {
      shown += bytes;
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

std::string Counted(std::int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto position = std::ssize(digits) - 3; position > 0; position -= 3) {
    digits.insert(position, 1, ',');
  }
  return digits.append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace fluvial::cli

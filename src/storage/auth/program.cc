#include "storage/auth/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <format>
#include <system_error>

#include "base/file_descriptor.h"

namespace fluvial {
namespace {

/// Long enough for a person to sign in through a browser that the program opens.
constexpr std::chrono::minutes kDefaultProgramTimeout{2};
constexpr std::size_t kMaxProgramOutputBytes = 1 << 20;
constexpr int kProgramPollMillis = 10;

std::vector<char*> NullTerminatedList(const std::vector<std::string>& texts) {
  std::vector<char*> list;
  for (const std::string& text : texts) list.push_back(const_cast<char*>(text.c_str()));
  list.push_back(nullptr);
  return list;
}

/// Returns an errno value. Unlike fork, posix_spawn runs none of the host's code in the child.
int SpawnInto(int output, char* const* arguments, char* const* variables, pid_t& child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  for (const int ignored_by_hosts : {SIGPIPE, SIGXFSZ, SIGCHLD})
    sigaddset(&signals, ignored_by_hosts);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments, variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

void DrainPipe(int pipe, std::string& output) {
  std::array<char, 4096> buffer{};
  pollfd ready{.fd = pipe, .events = POLLIN};
  while (output.size() <= kMaxProgramOutputBytes && TEMP_FAILURE_RETRY(poll(&ready, 1, 0)) > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe, buffer.data(), buffer.size()));
    if (count <= 0) return;
    output.append(buffer.data(), count);
  }
}

std::string FailureOfStatus(int status) {
  if (WIFSIGNALED(status)) return std::format("was ended by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : std::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

std::optional<std::vector<std::string>> SplitCommand(std::string_view command) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (quote == 0 && std::string_view(" \t\r\n").contains(c)) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (c == '\\' && quote != '\'') {
      if (++i == command.size()) return std::nullopt;
      if (quote != 0 && command[i] != '"' && command[i] != '\\') words.back() += c;
      words.back() += command[i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return std::nullopt;
  return words;
}

CredentialProgram::CredentialProgram(std::vector<std::string> arguments,
                                     const StorageSettings& settings)
    : arguments_(std::move(arguments)),
      timeout_(settings.Duration(Setting::kTimeout).value_or(std::chrono::milliseconds(0))) {
  if (timeout_.count() == 0) timeout_ = kDefaultProgramTimeout;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable)
    variables_.emplace_back(*variable);
}

CredentialProgram::Outcome CredentialProgram::Run() const {
  const auto not_started = [](int error) {
    return Outcome{
        .failure = std::format("cannot be started ({})", std::generic_category().message(error))};
  };
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return not_started(errno);
  const FileDescriptor reading(ends[0], "a pipe");
  // The child's exit ends the wait, not the end of its output: a daemon that it starts, or a fork
  // of this process, may hold the pipe open.
  const FileDescriptor writing(ends[1], "a pipe");
  pid_t child = 0;
  if (const int error = SpawnInto(writing.get(), NullTerminatedList(arguments_).data(),
                                  NullTerminatedList(variables_).data(), child))
    return not_started(error);

  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  Outcome outcome;
  while (outcome.failure.empty()) {
    pollfd ready{.fd = reading.get(), .events = POLLIN};
    poll(&ready, 1, kProgramPollMillis);
    // If the host reaps all children itself, the status is lost and the output must speak.
    int status = 0;
    const bool has_ended = waitpid(child, &status, WNOHANG) != 0;
    DrainPipe(reading.get(), outcome.output);
    if (has_ended) return {std::move(outcome.output), FailureOfStatus(status)};
    if (outcome.output.size() > kMaxProgramOutputBytes) {
      outcome.failure = std::format("printed over {} MiB", kMaxProgramOutputBytes >> 20);
    } else if (std::chrono::steady_clock::now() > deadline) {
      outcome.failure = std::format("did not end within {}", timeout_);
    }
  }
  kill(child, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return outcome;
}

std::vector<std::string> CredentialProgram::Determinants() const {
  std::vector<std::string> all = arguments_;
  std::error_code ignored;
  all.push_back(std::filesystem::current_path(ignored));
  all.append_range(variables_);
  return all;
}

}  // namespace fluvial

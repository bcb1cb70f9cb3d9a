#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "log/log_actions.h"
#include "storage/store.h"

// Commits, log compactions and JSON checkpoints: one action a line.

namespace fluvial {

/// Throws kCorruptLog, naming the file and the line, or kChecksumMismatch.
LogActions ReadJsonLog(Store& store, const std::string& location, std::optional<std::int64_t> size,
                       int threads);

/// The same for text in memory, which messages call `name`.
LogActions ParseJsonLog(std::string text, std::string_view name, int threads);

/// What messages call a commit that is not yet in the log.
inline constexpr std::string_view kOwnCommit = "(the commit being written)";

/// With their line ends.
std::string ActionLine(const char* name, const Json& action);
std::string ActionLines(std::span<const FileAction> files);

/// Only a commit's commitInfo: an empty object if it has none.
Json ReadCommitInfo(Store& store, const std::string& location, std::optional<std::int64_t> size);
Json ParseCommitInfo(std::string_view text, std::string_view location);

/// Throws kCorruptLog for a log file, with the remedy.
[[noreturn]] void FailDamagedLog(std::string_view location, std::string_view cause);

}  // namespace fluvial

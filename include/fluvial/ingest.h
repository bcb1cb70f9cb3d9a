#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fluvial/error.h"
#include "fluvial/files.h"
#include "fluvial/options.h"
#include "fluvial/table.h"

// Later releases add fields to these structs, at the end and with defaults. Fill them by name.

namespace fluvial {

/// docs/ingest.md has the rules.
struct IngestOptions {
  /// The name under which the table keeps the position. Each file needs its own.
  std::string app_id{};
  /// Its `table`, `control` and `refuse_new_columns` are not used. Its `on_notice` hears of all.
  ReadFileOptions read{};

  /// Waits at a file's end for more, until a stop.
  bool follow = false;
  /// The input will not grow, so its last line is whole even without a line end.
  bool finished = false;
  /// The pipe gives the same bytes from the start each time, so it is resumed as a file is.
  bool replay = false;
  /// Lines to leave out, counted from 1. Each must be where a record starts.
  std::set<std::int64_t> skip_lines{};

  // A commit is made as soon as one of these is reached.
  std::int64_t batch_rows = 1'000'000;
  std::int64_t batch_bytes = std::int64_t{64} << 20;
  std::chrono::milliseconds batch_time{5000};

  /// Joins the table's small files after this many commits. 0 means never.
  std::int64_t compact_every = 0;

  // As in WriteOptions and TransactionOptions.
  bool merge_schema = false;
  std::optional<std::vector<std::string>> partition_by{};
  std::map<std::string, std::string> properties{};
  std::optional<std::int64_t> target_file_bytes{};
  std::optional<std::string> user_metadata{};

  /// A stop commits the whole records that have been read, and then Ingest returns.
  Control control{};
  /// Hears of each commit of rows, on the thread that called Ingest.
  std::function<void(std::int64_t rows, Version version)> on_commit{};
};

/// What one call did.
struct IngestResult {
  std::int64_t rows = 0;
  std::int64_t commits = 0;
  /// Whether a stop ended it, and not the input.
  bool stopped = false;
};

/// Appends the JSON Lines, CSV or TSV of a growing file or a pipe, in batches, and creates the
/// table if need be. "-" is standard input. Each commit also records how far the input has been
/// read, so a file is resumed there, however an earlier call ended.
///
/// If it throws, the batches before stay, and the message says where they end. Throws Error with:
///  - kInvalidInput: the file is not the one that `app_id` has been reading.
///  - kConcurrentTransaction: another call is reading a file under the same `app_id`.
///  - what ReadFiles and Table::Write throw. The records before a bad one are committed.
FLUVIAL_API IngestResult Ingest(const Table& table, const std::string& path,
                                const IngestOptions& options);

}  // namespace fluvial

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "arguments.h"
#include "commit_arguments.h"
#include "fluvial/ingest.h"
#include "read_arguments.h"
#include "session.h"

namespace fluvial::cli {
namespace {

constexpr std::int64_t kUsualCommitsPerCompaction = 10;
constexpr double kMaxBatchSeconds = 1e9;

constexpr const char* kIngestFooter =
    R"(Reads JSON Lines, CSV and TSV. Each commit records how far the input has been read, so the same
command resumes a file exactly there, even after a crash. A pipe cannot be read again: all that it
brings is new, unless --replay is given. Ctrl-C commits the whole rows that have been read.

Examples:
  fluvial ingest events events.jsonl --app-id events-1 --follow --compact
  fluvial ingest sales sales.csv --app-id till-7 --date-order dmy --type 'price=decimal(9,2)'
  sensor-reader | fluvial ingest readings --app-id sensor --batch-seconds 1
  zcat old.jsonl.gz | fluvial ingest events --app-id old --replay)";

std::chrono::milliseconds ParseBatchSeconds(const std::string& text) {
  double seconds = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, seconds, std::chars_format::fixed);
  if (error != std::errc() || stop != end || !(seconds >= 0 && seconds <= kMaxBatchSeconds))
    throw UsageError("'" + text + "' is not a number of seconds. Write one such as 5 or 0.5.");
  return std::chrono::milliseconds(std::llround(seconds * 1000));
}

std::int64_t ParseCountFromOne(const std::string& text) {
  if (const std::int64_t count = text.starts_with('-') ? 0 : ParseCount(text)) return count;
  throw UsageError("'" + text + "' is not a whole number from 1 up.");
}

class IngestRows {
 public:
  void AddTo(Command& command) {
    table_.AddTo(command);
    Argument file = Text("FILE", "", "The file, or - for standard input (the default)", path_);
    file.is_optional = true;
    const std::vector<Argument> arguments = {
        file,
        Text("--app-id", "ID", "The name under which the table keeps the position (required)",
             options_.app_id),
        Switch("--follow", "Wait at the file's end for more", options_.follow),
        Switch("--finished", "The input will not grow: take a last line that has no line end",
               options_.finished),
        Switch("--replay", "The pipe starts over each time: skip what the table has of it",
               options_.replay),
        {"--batch-rows", "N", "Commit after this many rows (default: 1000000)",
         [this](const std::string& text) { options_.batch_rows = ParseCountFromOne(text); }},
        {"--batch-seconds", "SECONDS", "Commit once a row has waited this long (default: 5)",
         [this](const std::string& text) { options_.batch_time = ParseBatchSeconds(text); }},
        {"--batch-size", "SIZE", "Commit after this much text (default: 64MB)",
         [this](const std::string& text) { options_.batch_bytes = ParseBytes(text); }},
        Switch("--compact", "Join small files after every 10 commits", compacts_),
        {"--compact-every", "N", "Join small files after every N commits",
         [this](const std::string& text) { options_.compact_every = ParseCountFromOne(text); }},
        {"--skip-line", "N", "Leave out this line of the input",
         [this](const std::string& text) { options_.skip_lines.insert(ParseCountFromOne(text)); },
         true},
        {"--partition-by", "A,B", "Partition a new table by these columns",
         [this](const std::string& text) { options_.partition_by = ParseNames(text); }},
        Switch("--merge-schema", "Add the columns that the table lacks", options_.merge_schema),
        PropertyArgument(options_.properties),
        TargetFileSize(options_.target_file_bytes),
        Text("--user-metadata", "TEXT", "A remark for the history", options_.user_metadata),
    };
    command.arguments.append_range(arguments);
    table_.AddResourcesTo(command);
    AddReadArguments(command, options_.read);
    std::ranges::find(command.arguments, "--format", &Argument::name)->value_name = "csv|tsv|json";
    std::ranges::find(command.arguments, "--skip-footer", &Argument::name)->help =
        "Only 0, since any row may be the last so far";
  }

  void Run(Session& session) {
    SettleOptions();
    const Table table = table_.OpenTarget(table_.location());
    options_.read.resources = table_.resources();
    options_.read.on_notice = [&](std::string_view text) { session.PrintMessage("note", text); };
    options_.control = session.control();
    options_.on_commit = [&](std::int64_t rows, Version version) {
      PrintCommit({.version = version, .committed = true}, "Wrote " + Counted(rows, "row"), "",
                  table_.location(), session);
    };
    Session::ExpectCommits();
    const IngestResult result = Ingest(table, path_, options_);
    if (result.stopped) {
      session.SetInterruptionNote("committed " + Counted(result.rows, "row") + ".");
      throw Error(ErrorCode::kCancelled, "interrupted.");
    }
    if (result.commits == 0) session.PrintResult("Wrote nothing: there are no new rows.");
  }

 private:
  void SettleOptions() {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(table_.location(), ignored)) {
      throw UsageError(
          table_.location() +
          " is a file, not a table. Name the table's folder first: fluvial ingest TABLE FILE");
    }
    if (options_.app_id.empty())
      throw UsageError("give --app-id, a name under which the table keeps the input's position.");
    if (options_.follow && options_.finished)
      throw UsageError("give --follow or --finished, not both.");
    if (compacts_ && options_.compact_every == 0)
      options_.compact_every = kUsualCommitsPerCompaction;
  }

  TableArguments table_;
  std::string path_ = "-";
  IngestOptions options_;
  bool compacts_ = false;
};

}  // namespace

Command IngestCommand() {
  return CommandOf<IngestRows>("ingest", "Commit the rows of a pipe or a growing file as they come",
                               kIngestFooter);
}

}  // namespace fluvial::cli

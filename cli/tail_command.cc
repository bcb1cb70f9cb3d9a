#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <span>
#include <system_error>

#include <arrow/c/abi.h>

#include "arguments.h"
#include "fluvial/streaming.h"
#include "offset_file.h"
#include "session.h"

namespace fluvial::cli {
namespace {

constexpr int kLongestPipeCheckMillis = 50;

struct stat StatusOfOutput() {
  struct stat status{};
  fstat(STDOUT_FILENO, &status);
  return status;
}

/// Waits that long for the reader of standard output to close it.
bool HasReaderLeft(int millis) {
  pollfd output{.fd = STDOUT_FILENO};
  return poll(&output, 1, millis) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

[[noreturn]] void EndWithReader() {
  throw Error(ErrorCode::kCancelled, "the reader of standard output has closed it.");
}

/// Returns once what was printed is on disk, or has been taken out of the pipe.
void AwaitDelivery(const Control& control) {
  const mode_t mode = StatusOfOutput().st_mode;
  if (S_ISREG(mode) && fsync(STDOUT_FILENO) != 0 && errno != EINVAL) {
    throw Error(ErrorCode::kStorageFailure,
                "cannot sync standard output: " + std::generic_category().message(errno) +
                    ". The offset has not moved; check the disk, and run this again.");
  }
  const auto has_unread_bytes = [] {
    int bytes = 0;
    return ioctl(STDOUT_FILENO, FIONREAD, &bytes) == 0 && bytes > 0;
  };
  for (int millis = 1; S_ISFIFO(mode) && has_unread_bytes();
       millis = std::min(2 * millis, kLongestPipeCheckMillis)) {
    if (HasReaderLeft(millis) && has_unread_bytes()) EndWithReader();
    control.on_progress({.activity = "writing"});
  }
}

/// Of CSV, or of --inert-formulas.
bool IsQuote(char c) { return c == '"' || c == '\''; }

/// Without the quotes that some names get.
std::string BareHeader(const StreamSource& source, char delimiter) {
  ArrowSchema schema{};
  source.GetSchema(&schema);
  const std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> owner(&schema, schema.release);
  std::string header;
  for (const ArrowSchema* column : std::span(schema.children, schema.n_children))
    (header += column->name) += delimiter;
  header.back() = '\n';
  std::erase_if(header, IsQuote);
  return header;
}

/// Throws if more rows would be misread after those that standard output, a file, has already.
void RequireOutputGoesOn(std::string_view bare_header) {
  std::ifstream file("/proc/self/fd/1", std::ios::binary);
  if (!file) return;  // We may only write to it.
  std::string start;
  for (char c = 0; start.size() < bare_header.size() && file.get(c);) {
    if (!IsQuote(c)) start += c;
  }
  file.clear();
  if (file.seekg(-1, std::ios::end).get() != '\n') {
    throw Error(ErrorCode::kInvalidInput,
                "the output file ends in the middle of a line, as after a run that was killed. "
                "Remove that last row, and run this again: it will be printed whole.");
  }
  if (start == bare_header) return;
  throw Error(ErrorCode::kInvalidInput,
              "the output file does not start with the header that the rows have now, " +
                  std::string(bare_header.substr(0, bare_header.size() - 1)) +
                  ". Append to a new file, or give --no-header to append them all the same.");
}

/// The engine's remedies, as this command's flags.
std::string FlagsFor(ErrorCode code) {
  if (code == ErrorCode::kRowsChanged) return " See --skip-change-commits and --change-feed.";
  return code == ErrorCode::kSchemaChanged ? " See --offset-file and --allow-schema-changes." : "";
}

struct Tail {
  TableArguments table;
  SourceOptions options;
  bool follows = false;
  std::optional<std::string> offset_path;
  FileFormat format = FileFormat::kTable;
  bool prints_header = true;
  bool inert_formulas = false;

  void AddTo(Command& command) {
    table.AddTo(command);
    const std::vector<Argument> arguments = {
        Switch("--follow", "Wait for new commits, until interrupted", follows),
        Text("--offset-file", "FILE", "Resume where this file says, and keep it up to date",
             offset_path),
        Count("--from-version", "Start with this version's commit", options.from_version),
        Time("--from-timestamp", "Start with the first commit at or after this time",
             options.from_timestamp),
        Switch("--from-latest", "Start with the next commit", options.from_latest),
        Switch("--change-feed", "Print inserts, updates and deletes", options.change_feed),
        Switch("--skip-change-commits", "Pass over whole commits that delete or update rows",
               options.skip_change_commits),
        Switch("--allow-schema-changes", "Pass columns that were dropped, renamed or replaced",
               options.allow_schema_changes),
        Count("--max-files", "Files in a batch (default: 1000)", options.max_files),
        {"--max-bytes", "SIZE", "Bytes of files in a batch",
         [this](const std::string& text) { options.max_bytes = ParseBytes(text); }},
        {"--poll-millis", "N", "How often --follow looks at the log (default: 500)",
         [this](const std::string& text) {
           options.poll_interval = std::chrono::milliseconds(ParseCount(text));
         }},
        PrintFormat(format),
        InertFormulas(inert_formulas),
        Switch("--no-header", "Leave out the header of CSV and TSV", prints_header, false),
    };
    command.arguments.append_range(arguments);
    table.AddResourcesTo(command);
  }

  void Validate() const {
    const int starts = (options.from_version ? 1 : 0) + (options.from_timestamp ? 1 : 0) +
                       (options.from_latest ? 1 : 0);
    if (starts > 1)
      throw UsageError("give only one of --from-version, --from-timestamp and --from-latest.");
    if (options.change_feed && options.skip_change_commits)
      throw UsageError("give --change-feed or --skip-change-commits, not both.");
    RequireCsvIfInert(inert_formulas, format);
    if (options.max_files == 0 || options.poll_interval.count() == 0)
      throw UsageError("--max-files and --poll-millis must be 1 or more.");
  }

  /// Before the first rows of a run that resumes.
  void JoinEarlierOutput(const StreamSource& source) {
    const struct stat output = StatusOfOutput();
    if (!S_ISREG(output.st_mode) || output.st_size == 0) return;
    const bool has_header = std::exchange(prints_header, false) &&
                            (format == FileFormat::kCsv || format == FileFormat::kTsv);
    RequireOutputGoesOn(has_header ? BareHeader(source, format == FileFormat::kTsv ? '\t' : ',')
                                   : "");
  }

  void Print(const std::optional<OffsetFile>& offset_file) {
    StreamSource source(table.Open(), options);
    // The start depends on the moment, so it has to outlast a run that prints nothing.
    if (offset_file) offset_file->Replace(source.offset());
    const NextOptions next = follows ? NextOptions{.wait = std::chrono::milliseconds::max()}
                                     : NextOptions{.until = source.LatestOffset()};
    bool is_resuming = options.offset.has_value();
    while (std::optional<SourceBatch> batch = source.Next(next)) {
      if (batch->span.files > 0) {
        if (std::exchange(is_resuming, false)) JoinEarlierOutput(source);
        WriteFile(std::move(batch->rows), "-",
                  {.format = format,
                   .resources = table.resources(),
                   .control = options.control,
                   .header = std::exchange(prints_header, false),
                   .inert_formulas = inert_formulas});
      }
      if (!offset_file) continue;
      AwaitDelivery(options.control);
      offset_file->Replace(batch->span.end_offset);
    }
  }

  void Run(Session& session) {
    Validate();
    if (follows || OutputIsTerminal()) session.HideProgress();
    options.control = session.control();
    options.control.on_progress = [report = options.control.on_progress](const Progress& progress) {
      report(progress);
      if (progress.activity == "waiting" && HasReaderLeft(0)) EndWithReader();
    };
    std::optional<OffsetFile> offset_file;
    if (offset_path) {
      options.offset = offset_file.emplace(*offset_path).Read();
      session.SetInterruptionNote(*offset_path + " says where to go on.");
    }
    try {
      Print(offset_file);
    } catch (const Error& error) {
      throw Error(error.code(), error.what() + FlagsFor(error.code()));
    }
  }
};

}  // namespace

Command TailCommand() {
  return CommandOf<Tail>(
      "tail", "Print a table's rows, and then those that are appended",
      R"(Without a --from flag it starts with the rows that the table has now. An offset file that exists
takes the place of those flags. It moves after each batch has been delivered, so a run that is
killed loses no row, and the next run repeats at most one batch.

Examples:
  fluvial tail events --follow --from-latest
  fluvial tail events --offset-file events.offset --format csv >> events.csv
  fluvial tail people --change-feed --from-version 3 --format json)");
}

}  // namespace fluvial::cli

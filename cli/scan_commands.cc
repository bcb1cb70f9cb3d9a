#include <cctype>
#include <filesystem>
#include <memory>
#include <set>

#include "arguments.h"
#include "session.h"

namespace fluvial::cli {
namespace {

constexpr std::int64_t kRowsOnTerminal = 100;

std::vector<std::string> ParseColumns(const std::string& text) {
  if (text.empty()) throw UsageError("name at least one column.");
  std::vector<std::string> names = ParseNames(text);
  std::set<std::string> seen;
  for (const std::string& name : names) {
    std::string folded = name;
    for (char& c : folded) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (!seen.insert(folded).second)
      throw UsageError("'" + name + "' is named twice. Name it once.");
  }
  return names;
}

void PrepareOutput(const std::string& path, std::optional<FileFormat> format, Session& session) {
  if (path != "-" || !OutputIsTerminal()) return;
  if (format == FileFormat::kParquet || format == FileFormat::kArrow)
    throw UsageError("this format is not text. Name a file, or redirect the output.");
  session.HideProgress();
}

/// Which rows of which table.
struct ScanArguments {
  TableArguments table;
  ScanOptions options;
  bool inert_formulas = false;

  void AddTo(Command& command) {
    table.AddTo(command);
    table.AddTimeTravelTo(command);
    command.arguments.push_back(
        {"--columns", "A,B", "Only these columns, in this order",
         [this](const std::string& text) { options.columns = ParseColumns(text); }});
    command.arguments.push_back(
        Text("--where", "CONDITION", "Only rows for which this SQL is true", options.filter));
    command.arguments.push_back(Count("--limit", "At most this many rows", options.limit));
    command.arguments.push_back(InertFormulas(inert_formulas));
    table.AddResourcesTo(command);
  }

  std::int64_t WriteTo(const std::string& path, std::optional<FileFormat> format,
                       Session& session) {
    PrepareOutput(path, format, session);
    options.control = session.control();
    return WriteFile(table.OpenSnapshot(session).Scan(options), path,
                     {.format = format,
                      .resources = table.resources(),
                      .control = options.control,
                      .inert_formulas = inert_formulas});
  }
};

struct Show {
  ScanArguments scan;
  FileFormat format = FileFormat::kTable;
  bool all = false;

  void Run(Session& session) {
    const bool for_people = format == FileFormat::kTable || format == FileFormat::kVertical;
    const bool shortened = for_people && !all && !scan.options.limit && OutputIsTerminal();
    if (shortened) scan.options.limit = kRowsOnTerminal;
    if (scan.WriteTo("-", format, session) == kRowsOnTerminal && shortened) {
      session.PrintMessage("note", "stopped after " + Counted(kRowsOnTerminal, "row") +
                                       ". Use --all or --limit N to see any others.");
    }
  }
};

/// Standard output, by any of its names, holds the rows and nothing else.
void ReportRowsWritten(std::int64_t rows, const std::string& path, Session& session) {
  std::error_code ignored;
  if (path != "-" && std::filesystem::is_regular_file(path, ignored) &&
      !std::filesystem::equivalent(path, "/dev/stdout", ignored)) {
    session.PrintResult("Wrote " + Counted(rows, "row") + " to " + path + ".");
  }
}

struct Changes {
  TableArguments table;
  ChangesOptions options;
  std::optional<std::string> path;
  std::optional<FileFormat> format;
  bool inert_formulas = false;

  void AddTo(Command& command) {
    table.AddTo(command);
    Choices<FileFormat> formats = FileFormats();
    formats.emplace_back("table", FileFormat::kTable);
    const std::vector<Argument> arguments = {
        Count("--from-version", "The first version whose changes are wanted", options.from_version),
        Count("--to-version", "The last one (default: the newest)", options.to_version),
        Time("--from-timestamp", "Start with the first version at or after this time",
             options.from_timestamp),
        Time("--to-timestamp", "End with the last version at or before this time",
             options.to_timestamp),
        Text("--output", "OUT", "Write to this file, of the type of its extension", path),
        Choice("--format", "How to print or write: json is one object a line", formats, format),
        InertFormulas(inert_formulas),
    };
    command.arguments.append_range(arguments);
    table.AddResourcesTo(command);
  }

  void Run(Session& session) {
    if (options.from_version.has_value() == options.from_timestamp.has_value())
      throw UsageError("give either --from-version or --from-timestamp.");
    if (options.to_version && options.to_timestamp)
      throw UsageError("give --to-version or --to-timestamp, not both.");
    if (!path && !format) format = FileFormat::kTable;
    const std::string out = path.value_or("-");
    PrepareOutput(out, format, session);
    options.control = session.control();
    ReportRowsWritten(WriteFile(table.Open().Changes(options), out,
                                {.format = format,
                                 .resources = table.resources(),
                                 .control = options.control,
                                 .inert_formulas = inert_formulas}),
                      out, session);
  }
};

struct Export {
  ScanArguments scan;
  std::string path;
  std::optional<FileFormat> format;

  void Run(Session& session) {
    ReportRowsWritten(scan.WriteTo(path, format, session), path, session);
  }
};

}  // namespace

Command ShowCommand() {
  const auto show = std::make_shared<Show>();
  Command command{"show", "Print a table's rows", R"(Examples:
  fluvial show sales
  fluvial show sales --columns region,amount --where "amount > 100 AND region = 'north'"
  fluvial show sales --version 0 --format json
  fluvial show sales --timestamp "2025-03-01 12:00:00+02:00" --limit 10)"};
  show->scan.AddTo(command);
  command.arguments.push_back(PrintFormat(show->format));
  command.arguments.push_back(
      Switch("--all", "Every row, even on a terminal, where the default is 100", show->all));
  command.run = [show](Session& session) { show->Run(session); };
  return command;
}

Command ChangesCommand() {
  return CommandOf<Changes>(
      "changes", "Print the rows that versions inserted, updated and deleted",
      R"(The table needs the property delta.enableChangeDataFeed=true in all those versions.

Examples:
  fluvial changes sales --from-version 3
  fluvial changes sales --from-timestamp 2025-03-01 --to-version 9 --output changes.parquet)");
}

Command ExportCommand() {
  const auto state = std::make_shared<Export>();
  Command command{
      "export", "Write a table's rows to a file",
      R"(The extension gives the type: .csv, .tsv, .json (one array), .jsonl, .parquet or .arrow,
then .gz or .zst to compress. A file of that name is replaced once the new one is complete.

Examples:
  fluvial export sales sales.parquet
  fluvial export sales north.csv.gz --where "region = 'north'" --version 3
  fluvial export sales - --format json | jq .amount)"};
  state->scan.AddTo(command);
  command.arguments.push_back(Text("OUT", "", "The file, or - for standard output", state->path));
  Choices<FileFormat> formats = FileFormats();
  formats.emplace_back("table", FileFormat::kTable);
  command.arguments.push_back(Choice("--format",
                                     "The type, whatever the extension; json is one object a line",
                                     formats, state->format));
  command.run = [state](Session& session) { state->Run(session); };
  return command;
}

}  // namespace fluvial::cli

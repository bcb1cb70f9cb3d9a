#include <memory>

#include "arguments.h"
#include "session.h"

namespace fluvial::cli {
namespace {

/// A command that prints rows about a table.
struct Report {
  TableArguments table;
  WriteFileOptions output;
  FileFormat format = FileFormat::kTable;

  void AddTo(Command& command) {
    table.AddTo(command);
    command.arguments.push_back(PrintFormat(format));
  }

  void Print(Stream rows, Session& session) {
    session.HideProgress();
    output.format = format;
    output.control = session.control();
    WriteFile(std::move(rows), "-", output);
  }
};

}  // namespace

Command HistoryCommand() {
  const auto report = std::make_shared<Report>();
  const auto options = std::make_shared<HistoryOptions>();
  Command command{"history", "List a table's versions, newest first", R"(Examples:
  fluvial history sales
  fluvial history sales --limit 1 --format json)"};
  report->AddTo(command);
  report->output.detail_columns = {"operationParameters", "operationMetrics", "userMetadata",
                                   "engineInfo"};
  command.arguments.push_back(Count("--limit", "Only the newest N versions", options->limit));
  command.run = [report, options](Session& session) {
    report->Print(report->table.Open().History(*options), session);
  };
  return command;
}

Command DescribeCommand() {
  const auto report = std::make_shared<Report>();
  Command command{"describe", "Print a table's columns, size, properties and protocol",
                  R"(Examples:
  fluvial describe sales
  fluvial describe sales --version 0 --format json)"};
  report->AddTo(command);
  report->table.AddTimeTravelTo(command);
  command.run = [report](Session& session) {
    // Its one row is far too wide for a line.
    if (report->format == FileFormat::kTable) report->format = FileFormat::kVertical;
    report->Print(report->table.OpenSnapshot(session).Describe(), session);
  };
  return command;
}

Command FilesCommand() {
  const auto report = std::make_shared<Report>();
  Command command{"files", "List a table's data files with their statistics", R"(Examples:
  fluvial files sales
  fluvial files sales --version 2 --format csv)"};
  report->AddTo(command);
  report->table.AddTimeTravelTo(command);
  report->output.detail_columns = {"modification_time", "partition", "min", "max", "null_count"};
  command.run = [report](Session& session) {
    report->Print(report->table.OpenSnapshot(session).Files(), session);
  };
  return command;
}

Command CheckpointCommand() {
  const auto table = std::make_shared<TableArguments>();
  Command command{
      "checkpoint", "Write a checkpoint, so that the table opens faster",
      R"(Writes make one every 10 versions, or as the property delta.checkpointInterval says.

Examples:
  fluvial checkpoint sales)"};
  table->AddTo(command);
  table->AddResourcesTo(command);
  command.run = [table](Session& session) {
    const Version version = table->Open().Checkpoint();
    session.PrintResult("Wrote a checkpoint of version " + std::to_string(version) + ".");
  };
  return command;
}

}  // namespace fluvial::cli

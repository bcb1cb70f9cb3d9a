#include <charconv>
#include <cmath>

#include "arguments.h"
#include "command.h"
#include "commit_arguments.h"
#include "session.h"

namespace fluvial::cli {
namespace {

struct Optimize {
  TableArguments table;
  CommitArguments commit;
  OptimizeOptions options;
  bool purge = false;

  void AddTo(Command& command) {
    table.AddTo(command);
    const auto take_columns = [this](const std::string& text) {
      options.zorder_by = ParseNames(text);
    };
    const std::vector<Argument> arguments = {
        Text("--where", "CONDITION", "Only the partitions for which this SQL is true",
             options.where),
        {"--zorder-by", "A,B", "Bring rows together that are near in all these columns",
         take_columns},
        Switch("--full", "Rewrite a clustered table's clustered files too", options.full),
        Switch("--purge", "Rewrite just the files that hold deleted rows or dropped columns",
               purge),
        TargetFileSize(options.target_file_bytes),
    };
    command.arguments.append_range(arguments);
    commit.AddTo(command);
    table.AddResourcesTo(command);
  }

  void Run(Session& session) {
    if (purge && (options.full || options.target_file_bytes || !options.zorder_by.empty()))
      throw UsageError("--purge does not go with --zorder-by, --full or --target-file-size.");
    options.control = session.control();
    CommitResult result =
        purge ? table.Open().Purge({options.where, options.control}, commit.options())
              : table.Open().Optimize(options, commit.options());
    PrintCommit(result,
                "Rewrote " + Counted(result.metrics["numRemovedFiles"], "file") + " into " +
                    Counted(result.metrics["numAddedFiles"], "file"),
                "Found nothing to rewrite", table.location(), session);
  }
};

std::chrono::milliseconds ParseHours(const std::string& text) {
  constexpr double kMaxHours = 1e9;
  double hours = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, hours).ptr != end || !(hours >= 0 && hours <= kMaxHours))
    throw UsageError("'" + text + "' is not a number of hours from 0 up.");
  return std::chrono::milliseconds(std::llround(hours * 3'600'000));
}

struct Vacuum {
  TableArguments table;
  VacuumOptions options;

  void AddTo(Command& command) {
    table.AddTo(command);
    const std::vector<Argument> arguments = {
        Switch("--execute", "Delete the files. Without this they are only listed", options.dry_run,
               false),
        {"--retain-hours", "N",
         "Keep what versions this recent need (default: the table's, or 168)",
         [this](const std::string& text) { options.retention = ParseHours(text); }},
        Switch("--force", "Allow a retention below the table's", options.force),
    };
    command.arguments.append_range(arguments);
  }

  void Run(Session& session) {
    options.control = session.control();
    if (!options.dry_run) session.SetInterruptionNote("some of the unneeded files may be deleted.");
    const VacuumResult result = table.Open().Vacuum(options);
    for (const std::string& notice : result.notices) session.PrintMessage("note", notice);
    const std::string amount =
        Counted(std::ssize(result.files), "file") + " (" + Counted(result.bytes, "byte") + ")";
    if (!options.dry_run) {
      session.PrintResult("Deleted " + amount + " from " + table.location() + ".");
      return;
    }
    for (const std::string& file : result.files) session.PrintResult(Harmless(file, ""));
    session.PrintMessage("dry run", result.files.empty()
                                        ? "there is nothing to delete."
                                        : "--execute would delete " + amount + ".");
  }
};

struct Restore {
  TableArguments table;
  CommitArguments commit;
  RestoreOptions options;

  void AddTo(Command& command) {
    table.AddTo(command);
    command.arguments.push_back(Count("--version", "The version to go back to", options.version));
    command.arguments.push_back(
        Time("--timestamp", "Go back to the version that was newest then", options.timestamp));
    commit.AddTo(command);
  }

  void Run(Session& session) {
    if (options.version.has_value() == options.timestamp.has_value())
      throw UsageError("give either --version or --timestamp.");
    options.control = session.control();
    const std::string which = options.version ? "version " + std::to_string(*options.version)
                                              : "the version of that time";
    PrintCommit(table.Open().Restore(options, commit.options()), "Restored " + which,
                "Restored nothing", table.location(), session);
  }
};

struct Convert {
  TableArguments table;
  CommitArguments commit;
  ConvertOptions options;

  void AddTo(Command& command) {
    table.AddFolderTo(command);
    const auto take_column = [this](const std::string& text) {
      auto [name, type] = ParseAssignment(text, text.rfind('='));
      if (!options.partition_by) options.partition_by.emplace();
      options.partition_by->push_back({std::move(name), std::move(type)});
    };
    command.arguments.push_back({"--partition", "COLUMN=TYPE",
                                 "Each level of folders, in order (default: worked out)",
                                 take_column, true});
    command.arguments.push_back(Switch("--no-statistics",
                                       "Do not copy the files' bounds into the log",
                                       options.collect_statistics, false));
    command.arguments.push_back(PropertyArgument(options.properties));
    commit.AddTo(command);
    table.AddResourcesTo(command);
  }

  void Run(Session& session) {
    options.control = session.control();
    CommitResult result = table.Open().Convert(options, commit.options());
    PrintCommit(result, "Took in " + Counted(result.metrics["numConvertedFiles"], "file"),
                "Converted nothing", table.location(), session);
  }
};

struct Clone {
  TableArguments source;
  std::string target;
  CommitArguments commit;
  CloneOptions options;
  bool replace = false;

  void AddTo(Command& command) {
    source.AddTo(command);
    command.arguments.push_back(Text("CLONE", "", "The new table, given as TABLE is", target));
    source.AddTimeTravelTo(command);
    command.arguments.push_back(
        Switch("--replace", "Replace the table that is there, in a new version", replace));
    command.arguments.push_back(PropertyArgument(options.properties));
    commit.AddTo(command);
  }

  void Run(Session& session) {
    options.control = session.control();
    if (replace) options.if_exists = IfExists::kReplace;
    const Snapshot snapshot = source.OpenSnapshot(session);
    PrintCommit(source.OpenTarget(target).CloneFrom(snapshot, options, commit.options()),
                "Cloned version " + std::to_string(snapshot.version()) + " of " + source.location(),
                "Cloned nothing", target, session);
  }
};

struct Verify {
  TableArguments table;
  VerifyOptions options;

  void AddTo(Command& command) {
    table.AddTo(command);
    command.arguments.push_back(Switch("--quick", "Look for the data files without reading them",
                                       options.read_data, false));
    table.AddResourcesTo(command);
  }

  void Run(Session& session) {
    options.control = session.control();
    const VerifyResult result = table.Open().Verify(options);
    for (const Problem& problem : result.problems)
      session.PrintResult(problem.location + ": " + problem.message);
    const std::string checked = Counted(result.commits, "commit") + ", " +
                                Counted(result.checkpoints, "checkpoint") + " and " +
                                Counted(result.data_files, "data file");
    if (!result.problems.empty())
      throw Error(result.problems[0].code, table.location() + " is damaged: " +
                                               Counted(std::ssize(result.problems), "problem") +
                                               " in " + checked + ".");
    session.PrintResult(table.location() + " is sound: checked " + checked + ".");
  }
};

}  // namespace

Command OptimizeCommand() {
  return CommandOf<Optimize>(
      "optimize", "Join small files, or order rows so that filters skip more",
      R"(No row changes, and appends may go on meanwhile. The old files stay until a vacuum.

Examples:
  fluvial optimize sales
  fluvial optimize sales --where "day >= '2025-03-01'" --zorder-by shop,item
  fluvial optimize people --purge)");
}

Command VacuumCommand() {
  return CommandOf<Vacuum>("vacuum", "List or delete the files that recent versions do not need",
                           R"(Versions older than the retention can no longer be read afterwards.

Examples:
  fluvial vacuum sales
  fluvial vacuum sales --execute
  fluvial vacuum people --retain-hours 0 --force --execute)");
}

Command RestoreCommand() {
  return CommandOf<Restore>("restore", "Make a new version that is like an old one", R"(Examples:
  fluvial restore sales --version 3
  fluvial restore sales --timestamp "2025-03-01 12:00:00")");
}

Command ConvertCommand() {
  return CommandOf<Convert>("convert", "Make a table of a folder of Parquet files, in place",
                            R"(Folders named COLUMN=VALUE become partitions. No data is copied.

Examples:
  fluvial convert events
  fluvial convert events --partition year=int --partition country=string)");
}

Command CloneCommand() {
  return CommandOf<Clone>(
      "clone", "Make a table that shares another's data files",
      R"(Changes to either table leave the other alone, but a vacuum of TABLE can delete files that
the clone needs.

Examples:
  fluvial clone sales sales_test
  fluvial clone sales sales_march --version 12)");
}

Command VerifyCommand() {
  return CommandOf<Verify>("verify", "Check a table's log and files, and name any damage",
                           R"(Exit status 1 means that something is missing or damaged.

Examples:
  fluvial verify sales
  fluvial verify sales --quick)");
}

}  // namespace fluvial::cli

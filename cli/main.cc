#include <exception>
#include <iostream>
#include <vector>

#include "command.h"
#include "fluvial/error.h"
#include "session.h"

namespace fluvial::cli {
namespace {

constexpr int kFailedStatus = 1;
constexpr int kUsageStatus = 2;

std::string HelpCommand(std::span<const Command> commands, int argc, char** argv) {
  for (const Command& command : commands) {
    if (argc > 1 && command.name == argv[1]) return "fluvial " + command.name + " --help";
  }
  return "fluvial --help";
}

int Run(int argc, char** argv) {
  const std::vector<Command> commands = {
      ImportCommand(),   IngestCommand(),     ShowCommand(),          ExportCommand(),
      HistoryCommand(),  DescribeCommand(),   FilesCommand(),         CheckpointCommand(),
      DeleteCommand(),   UpdateCommand(),     MergeCommand(),         ChangesCommand(),
      TailCommand(),     OptimizeCommand(),   VacuumCommand(),        RestoreCommand(),
      ConvertCommand(),  CloneCommand(),      VerifyCommand(),        SqlCommand(),
      RegisterCommand(), RebuildLogCommand(), BackupCatalogCommand(), RestoreCatalogCommand(),
      ServeCommand(),
  };
  Session session;
  try {
    if (const Command* command = ParseCommandLine(commands, argc, argv)) command->run(session);
    return 0;
  } catch (const UsageError& error) {
    session.PrintMessage("error", error.what());
    std::cerr << "See `" << HelpCommand(commands, argc, argv) << "`.\n";
    return kUsageStatus;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) {
      session.PrintMessage("error", error.what());
      return kFailedStatus;
    }
    // Without a signal it was the reader of our output that had enough, as `head` does.
    if (!Session::interrupted()) return 0;
    session.PrintMessage("interrupted", session.interruption_note());
    return kInterruptedStatus;
  }
}

}  // namespace
}  // namespace fluvial::cli

int main(int argc, char** argv) {
  try {
    return fluvial::cli::Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << fluvial::cli::Harmless(error.what()) << '\n';
    return fluvial::cli::kFailedStatus;
  }
}

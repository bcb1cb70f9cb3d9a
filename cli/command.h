#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

// Commands describe themselves with these plain structs, so that only parser.cc compiles CLI11.

namespace fluvial::cli {

class Session;

/// A command line that makes no sense, whatever the table and files hold. Exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Argument {
  /// "--flag", or without dashes a required positional argument.
  std::string name;
  /// What the value is called in the help. Empty for a positional argument or a plain switch.
  std::string value_name;
  std::string help;
  /// Gets each value given; for a switch, an empty one. Throws UsageError.
  std::function<void(const std::string&)> take;
  bool repeats = false;
  /// The heading that it is listed under, if not the usual one.
  std::string group{};
  /// Whether one flag that repeats may also be followed by several values.
  bool takes_several = false;
  /// For a last positional argument that may be left out.
  bool is_optional = false;
};

struct Command {
  std::string name;
  std::string summary;
  /// The end of the help: remarks, then examples.
  std::string footer;
  std::vector<Argument> arguments;
  std::function<void(Session&)> run;
};

/// A command whose arguments go to a `State`, which has AddTo(Command&) and Run(Session&).
template <typename State>
Command CommandOf(std::string name, std::string summary, std::string footer) {
  const auto state = std::make_shared<State>();
  Command command{std::move(name), std::move(summary), std::move(footer)};
  state->AddTo(command);
  command.run = [state](Session& session) { state->Run(session); };
  return command;
}

/// Feeds the command line to the arguments of the command that it names, and returns that command.
/// Returns null after printing the help or the version. Throws UsageError.
const Command* ParseCommandLine(std::span<const Command> commands, int argc, char** argv);

Command ImportCommand();
Command IngestCommand();
Command ShowCommand();
Command ExportCommand();
Command HistoryCommand();
Command DescribeCommand();
Command FilesCommand();
Command CheckpointCommand();
Command DeleteCommand();
Command UpdateCommand();
Command MergeCommand();
Command ChangesCommand();
Command TailCommand();
Command OptimizeCommand();
Command VacuumCommand();
Command RestoreCommand();
Command ConvertCommand();
Command CloneCommand();
Command VerifyCommand();
Command SqlCommand();
Command RegisterCommand();
Command RebuildLogCommand();
Command BackupCatalogCommand();
Command RestoreCatalogCommand();
Command ServeCommand();

}  // namespace fluvial::cli

#include "commit_arguments.h"

#include "session.h"

namespace fluvial::cli {

void CommitArguments::AddTo(Command& command) {
  const std::vector<Argument> arguments = {
      Text("--user-metadata", "TEXT", "A remark for the history", options_.user_metadata),
      Text("--app-id", "ID", "With --app-version: makes repeating this command harmless", app_id_),
      Count("--app-version", "Write nothing if --app-id has reached this number", app_version_),
      Choice<Isolation>("--isolation", "Which concurrent commits conflict (default: serializable)",
                        {{"serializable", Isolation::kSerializable},
                         {"write-serializable", Isolation::kWriteSerializable}},
                        options_.isolation),
  };
  command.arguments.append_range(arguments);
}

TransactionOptions CommitArguments::options() const {
  if (app_id_.has_value() != app_version_.has_value())
    throw UsageError("give --app-id and --app-version together.");
  TransactionOptions options = options_;
  if (app_id_ && app_version_) options.app_version = AppVersion{*app_id_, *app_version_};
  return options;
}

Argument PropertyArgument(std::map<std::string, std::string>& properties) {
  const auto take = [&properties](const std::string& text) {
    auto [key, value] = ParseAssignment(text, text.find('='));
    properties[key] = std::move(value);
  };
  return {"--property", "KEY=VALUE", "Set a table property", take, true};
}

Argument TargetFileSize(std::optional<std::int64_t>& bytes) {
  return {"--target-file-size", "SIZE", "The size of data files (default: 128MB)",
          [&bytes](const std::string& text) { bytes = ParseBytes(text); }};
}

void PrintCommit(const CommitResult& result, const std::string& done, const std::string& idle,
                 const std::string& table, Session& session) {
  for (const std::string& notice : result.notices) session.PrintMessage("note", notice);
  const std::string version = "version " + std::to_string(result.version);
  session.PrintResult(result.committed ? done + " as " + version + " of " + table + "."
                                       : idle + ": " + table + " stays at " + version + ".");
}

}  // namespace fluvial::cli

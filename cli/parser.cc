#include <algorithm>
#include <iostream>

#include <CLI/CLI.hpp>

#include "command.h"
#include "fluvial/table.h"

namespace fluvial::cli {
namespace {

/// After a misspelt --storage-option, a value is a secret.
std::string WithoutAssignedValues(std::string text) {
  for (auto at = text.find('='); at != std::string::npos; at = text.find('=', at + 1))
    text.replace(at + 1, text.find(' ', at) - at - 1, "...");
  return text;
}

constexpr const char* kFooter = R"(Examples:
  fluvial import sales sales.csv        create the table in the folder sales, or append to it
  fluvial show sales --where "qty > 1"  print some of its rows
  fluvial history sales                 list its versions
  fluvial export sales old.parquet --version 0

`fluvial COMMAND --help` has each command's options and examples.
Exit status: 0 done, 1 failed, 2 bad usage, 130 interrupted.)";

void AddArgument(const Argument& argument, CLI::App& app) {
  const bool is_positional = !argument.name.starts_with('-');
  const auto take = [&argument](const std::string& value) {
    try {
      argument.take(value);
    } catch (const UsageError& error) {
      throw CLI::ValidationError(argument.name, error.what());
    }
  };
  CLI::Option* option = nullptr;
  if (!is_positional && argument.value_name.empty()) {
    option = app.add_flag_callback(argument.name, [take] { take(""); }, argument.help);
    option->disable_flag_override();
  } else {
    const auto take_all = [take](const CLI::results_t& values) {
      std::ranges::for_each(values, take);
      return true;
    };
    option = app.add_option(argument.name, CLI::callback_t(take_all), argument.help);
    option->required(is_positional && !argument.is_optional)->type_name(argument.value_name);
    if (argument.repeats) {
      option->take_all();
      if (is_positional || argument.takes_several) option->expected(1, -1)->allow_extra_args();
    }
  }
  if (!argument.group.empty()) option->group(argument.group);
}

void RefuseUnknownCommand(std::span<const Command> commands, const std::string& word) {
  if (word.starts_with('-') || std::ranges::contains(commands, word, &Command::name)) return;
  std::string names;
  for (const Command& command : commands) names += (names.empty() ? "" : ", ") + command.name;
  throw UsageError("there is no command '" + word + "'. Choose from: " + names + ".");
}

}  // namespace

const Command* ParseCommandLine(std::span<const Command> commands, int argc, char** argv) {
  CLI::App app("Fluvial keeps Delta Lake tables: Parquet files with transactions and history.",
               "fluvial");
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(32);
  app.get_formatter()->right_column_width(66);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", "fluvial " + std::string(LibraryVersion()));
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
    subcommand.footer(command.footer)->group("COMMANDS");
    for (const Argument& argument : command.arguments) AddArgument(argument, subcommand);
  }
  app.footer(kFooter);

  if (argc > 1) RefuseUnknownCommand(commands, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ExtrasError& error) {
    throw UsageError(WithoutAssignedValues(error.what()));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return &command;
  }
  std::cerr << app.help() << '\n';
  throw UsageError("name a command.");
}

}  // namespace fluvial::cli

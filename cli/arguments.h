#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "command.h"
#include "fluvial/catalog.h"
#include "fluvial/files.h"

// Arguments that several commands have, and parsers of values, which throw UsageError.

namespace fluvial::cli {

/// A whole number from 0 up.
std::int64_t ParseCount(const std::string& text);

/// Such as "1048576", "64MB" or "1GiB". The units are powers of 1024.
std::int64_t ParseBytes(const std::string& text);

/// Splits "a,b". A name that holds a comma goes in backticks.
std::vector<std::string> ParseNames(const std::string& text);

/// Splits "KEY=VALUE" at `equals`, the position of one of its equals signs.
std::pair<std::string, std::string> ParseAssignment(const std::string& text, std::size_t equals);

template <typename Value>
using Choices = std::vector<std::pair<std::string, Value>>;

/// A flag whose value is one of a few words.
template <typename Value, typename Target>
Argument Choice(std::string name, std::string help, const Choices<Value>& choices, Target& target) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  const auto take = [choices, words, &target](const std::string& text) {
    for (const auto& [word, value] : choices) {
      if (word == text) {
        target = value;
        return;
      }
    }
    throw UsageError("'" + text + "' is not one of " + words + ".");
  };
  return {std::move(name), words, std::move(help), take};
}

/// A flag or positional argument whose text is kept as it is.
template <typename Target>
Argument Text(std::string name, std::string value_name, std::string help, Target& target) {
  return {std::move(name), std::move(value_name), std::move(help),
          [&target](const std::string& text) { target = text; }};
}

Argument Count(std::string name, std::string help, std::optional<std::int64_t>& target);

Argument Time(std::string name, std::string help, std::optional<Timestamp>& target);

/// A flag without a value, which sets `target` to `value`.
Argument Switch(std::string name, std::string help, bool& target, bool value = true);

/// --format, of a command that prints rows.
Argument PrintFormat(FileFormat& target);
Argument InertFormulas(bool& target);
/// For a command that does something before it prints.
void RequireCsvIfInert(bool inert_formulas, FileFormat format);

/// The names of the file types, for --format.
Choices<FileFormat> FileFormats();

/// TABLE, and how it is opened.
class TableArguments {
 public:
  /// Adds TABLE, --catalog and --storage-option, so call it before adding other positional
  /// arguments.
  void AddTo(Command& command);
  /// As that, for a TABLE that can only be a path.
  void AddFolderTo(Command& command);
  /// Adds --catalog and --storage-option alone.
  void AddCatalogTo(Command& command);
  /// Adds --version and --timestamp.
  void AddTimeTravelTo(Command& command);
  /// Adds --threads and --memory-budget.
  void AddResourcesTo(Command& command);

  /// As it was typed: a path, or a name.
  const std::string& location() const { return location_; }
  const TableOptions& options() const { return options_; }
  const Resources& resources() const { return options_.resources; }

  /// Throws UsageError if none is given.
  const std::string& RequireCatalogUri() const;
  /// Absent if none is given.
  std::optional<Catalog> OpenCatalog() const;
  /// Throws UsageError instead. Unless it `may_be_new`, a mistyped path makes no file.
  Catalog RequireCatalog(bool may_be_new) const;

  Table Open() const;
  /// One that may not exist yet.
  Table OpenTarget(const std::string& table) const;
  /// Warns of any damage that the log has.
  Snapshot OpenSnapshot(Session& session) const;

 private:
  void AddStorageOptionsTo(Command& command);
  Table Open(const std::string& table, bool may_be_new) const;

  std::string location_;
  /// Empty for none.
  std::string catalog_uri_;
  TableOptions options_;
  std::optional<Version> version_;
  std::optional<Timestamp> timestamp_;
};

}  // namespace fluvial::cli

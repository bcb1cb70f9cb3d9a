#include "arguments.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "session.h"

namespace fluvial::cli {

std::int64_t ParseCount(const std::string& text) {
  std::int64_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || stop != end || count < 0) {
    throw UsageError("'" + text + "' is not a whole number from 0 up.");
  }
  return count;
}

std::int64_t ParseBytes(const std::string& text) {
  double count = 0;
  const char* end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, count, std::chars_format::fixed).ptr, end);
  std::erase(unit, ' ');
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool is_unit = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
    if (is_unit && count >= 1 && count < 0x1p62) return static_cast<std::int64_t>(count);
    count *= 1024;
  }
  throw UsageError("'" + text + "' is not a size. Write one such as 64MB or 2GB.");
}

std::vector<std::string> ParseNames(const std::string& text) {
  std::vector<std::string> names(text.empty() ? 0 : 1);
  bool in_backticks = false;
  std::size_t kept_length = 0;  // Without the spaces that end the name, unless they are quoted.
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string& name = names.back();
    if (text[i] == ',' && !in_backticks) {
      name.resize(std::exchange(kept_length, 0));
      names.emplace_back();
    } else if (text[i] == '`' && !(in_backticks && text[i + 1] == '`')) {
      in_backticks = !in_backticks;
    } else if (in_backticks || text[i] != ' ') {
      if (text[i] == '`') ++i;
      kept_length = (name += text[i]).size();
    } else if (!name.empty()) {
      name += ' ';
    }
  }
  if (!names.empty()) names.back().resize(kept_length);
  if (in_backticks || std::ranges::contains(names, "")) {
    throw UsageError("'" + text + "' is not a list of names. Write one such as a,b or a,`b,c`.");
  }
  return names;
}

std::pair<std::string, std::string> ParseAssignment(const std::string& text, std::size_t equals) {
  if (equals == 0 || equals == std::string::npos) {
    throw UsageError("'" + text + "' does not have the form NAME=VALUE.");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Argument Count(std::string name, std::string help, std::optional<std::int64_t>& target) {
  return {std::move(name), "N", std::move(help),
          [&target](const std::string& text) { target = ParseCount(text); }};
}

Argument Time(std::string name, std::string help, std::optional<Timestamp>& target) {
  const auto take = [&target](const std::string& text) {
    try {
      target = ParseTimestamp(text);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  };
  return {std::move(name), "TIME", std::move(help), take};
}

Argument Switch(std::string name, std::string help, bool& target, bool value) {
  return {std::move(name), "", std::move(help),
          [&target, value](const std::string&) { target = value; }};
}

Argument InertFormulas(bool& target) {
  return Switch("--inert-formulas",
                "In CSV and TSV, put ' before text that a spreadsheet would run", target);
}

void RequireCsvIfInert(bool inert_formulas, FileFormat format) {
  if (inert_formulas && format != FileFormat::kCsv && format != FileFormat::kTsv)
    throw UsageError("--inert-formulas is only for CSV and TSV. Add --format csv.");
}

Argument PrintFormat(FileFormat& target) {
  return Choice<FileFormat>("--format", "How to print: json is one object a line",
                            {{"table", FileFormat::kTable},
                             {"vertical", FileFormat::kVertical},
                             {"csv", FileFormat::kCsv},
                             {"tsv", FileFormat::kTsv},
                             {"json", FileFormat::kJsonLines},
                             {"jsonl", FileFormat::kJsonLines}},
                            target);
}

Choices<FileFormat> FileFormats() {
  return {{"csv", FileFormat::kCsv},         {"tsv", FileFormat::kTsv},
          {"json", FileFormat::kJsonLines},  {"jsonl", FileFormat::kJsonLines},
          {"parquet", FileFormat::kParquet}, {"arrow", FileFormat::kArrow}};
}

void TableArguments::AddTo(Command& command) {
  command.arguments.push_back(
      Text("TABLE", "", "The table's folder or URI, or its name in the catalog", location_));
  AddCatalogTo(command);
}

void TableArguments::AddCatalogTo(Command& command) {
  if (const char* uri = std::getenv("FLUVIAL_CATALOG")) catalog_uri_ = uri;
  command.arguments.push_back(
      Text("--catalog", "URI",
           "lake.db, postgresql://... or https://... (default: $FLUVIAL_CATALOG)", catalog_uri_));
  AddStorageOptionsTo(command);
}

void TableArguments::AddFolderTo(Command& command) {
  command.arguments.push_back(
      Text("TABLE", "", "The table's folder, or a URI such as s3://bucket/table", location_));
  AddStorageOptionsTo(command);
}

void TableArguments::AddStorageOptionsTo(Command& command) {
  const auto take = [this](const std::string& text) {
    const std::size_t equals = text.find('=');
    // The text may be a secret.
    if (equals == 0 || equals == std::string::npos) throw UsageError("write it as KEY=VALUE.");
    options_.storage_options[text.substr(0, equals)] = text.substr(equals + 1);
  };
  command.arguments.push_back({"--storage-option", "KEY=VALUE",
                               "How to reach S3, Azure or HDFS, such as aws_region=eu-west-1", take,
                               true});
}

void TableArguments::AddTimeTravelTo(Command& command) {
  command.arguments.push_back(Count("--version", "Read this version, not the newest", version_));
  command.arguments.push_back(
      Time("--timestamp", "Read the version that was newest then; UTC unless a zone is given",
           timestamp_));
}

void TableArguments::AddResourcesTo(Command& command) {
  const auto take_threads = [this](const std::string& text) {
    options_.resources.threads =
        static_cast<int>(std::min<std::int64_t>(ParseCount(text), std::numeric_limits<int>::max()));
  };
  const auto take_budget = [this](const std::string& text) {
    options_.resources.memory_budget_bytes = ParseBytes(text);
  };
  command.arguments.push_back(
      {"--threads", "N", "Threads to use (default: one for each core)", take_threads});
  command.arguments.push_back(
      {"--memory-budget", "SIZE", "Memory for rows in flight (default: 512MB)", take_budget});
}

std::optional<Catalog> TableArguments::OpenCatalog() const {
  return catalog_uri_.empty() ? std::nullopt : std::optional(Catalog(catalog_uri_, options_));
}

Catalog TableArguments::RequireCatalog(bool may_be_new) const {
  std::error_code error;
  if (!may_be_new && !catalog_uri_.empty() &&
      catalog_uri_.find_first_of(":=") == std::string::npos &&
      !std::filesystem::exists(catalog_uri_, error) && !error)
    throw Error(ErrorCode::kFileNotFound,
                "there is no catalog " + catalog_uri_ + ". Check its path.");
  return Catalog(RequireCatalogUri(), options_);
}

const std::string& TableArguments::RequireCatalogUri() const {
  if (!catalog_uri_.empty()) return catalog_uri_;
  throw UsageError("name a catalog, with --catalog or FLUVIAL_CATALOG.");
}

Table TableArguments::Open() const { return Open(location_, /*may_be_new=*/false); }

Table TableArguments::OpenTarget(const std::string& table) const {
  return Open(table, /*may_be_new=*/true);
}

Table TableArguments::Open(const std::string& table, bool may_be_new) const {
  if (catalog_uri_.empty() || table.starts_with('.') ||
      table.find_first_of("/:") != std::string::npos)
    return Table(table, options_);
  const Catalog catalog = RequireCatalog(may_be_new);
  try {
    return catalog.Open(table);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTableNotFound) throw;
    // Rows that were meant for that table must not start another.
    if (std::error_code ignored; std::filesystem::is_directory(table + "/_delta_log", ignored)) {
      throw Error(error.code(),
                  error.what() + (" For the table in the folder of that name, write ./" + table));
    }
    if (!may_be_new) throw;
  }
  return catalog.Target(table);
}

Snapshot TableArguments::OpenSnapshot(Session& session) const {
  if (version_ && timestamp_) throw UsageError("give --version or --timestamp, not both.");
  const Snapshot snapshot = version_     ? Open().AtVersion(*version_)
                            : timestamp_ ? Open().AtTimestamp(*timestamp_)
                                         : Open().Latest();
  for (const std::string& notice : snapshot.notices()) session.PrintMessage("warning", notice);
  return snapshot;
}

}  // namespace fluvial::cli

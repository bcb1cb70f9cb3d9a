#include <filesystem>
#include <memory>

#include "arguments.h"
#include "commit_arguments.h"
#include "read_arguments.h"
#include "session.h"

namespace fluvial::cli {
namespace {

constexpr const char* kImportFooter =
    R"(Reads CSV, TSV, JSON, JSON Lines, Parquet and Arrow, also as .gz or .zst. All the files go in
as one new version, or none does. Where a file can be read in two ways, the message names the
flag that settles it.

Examples:
  fluvial import sales january.csv february.csv --partition-by region
  fluvial import sales all.parquet --mode overwrite
  fluvial import sales north.jsonl --replace-where "region = 'north'"
  fluvial import sales wider.csv --merge-schema
  fluvial import orders export.csv --encoding GBK --date-order dmy --type zip=string
  zcat events.jsonl.gz | fluvial import events -)";

class Import {
 public:
  void AddTo(Command& command) {
    table_.AddTo(command);
    const std::vector<Argument> arguments = {
        {"FILE", "", "The files, or - for standard input",
         [this](const std::string& path) { paths_.push_back(path); }, true},
        Choice<WriteMode>("--mode", "What to do if the table exists (default: append)",
                          {{"append", WriteMode::kAppend},
                           {"overwrite", WriteMode::kOverwrite},
                           {"error", WriteMode::kErrorIfExists},
                           {"ignore", WriteMode::kIgnore}},
                          mode_),
        {"--partition-by", "A,B", "Partition a new table by these columns",
         [this](const std::string& text) { write_.partition_by = ParseNames(text); }},
        Text("--replace-where", "CONDITION", "Overwrite only the rows for which this SQL is true",
             write_.replace_where),
        Switch("--dynamic-partitions", "Overwrite only the partitions that the new rows fall in",
               dynamic_partitions_),
        Switch("--merge-schema", "Add the columns that the table lacks", merge_schema_),
        Switch("--overwrite-schema", "Overwrite the columns and partitioning too",
               overwrite_schema_),
        PropertyArgument(write_.properties),
        TargetFileSize(write_.target_file_bytes),
    };
    command.arguments.append_range(arguments);
    commit_.AddTo(command);
    table_.AddResourcesTo(command);
    AddReadArguments(command, read_);
  }

  void Run(Session& session) {
    SettleOptions();
    const TransactionOptions transaction = commit_.options();
    const Table table = table_.OpenTarget(table_.location());
    if (table.Exists()) {
      // Said before the files are read, which can take long.
      if (write_.mode == WriteMode::kErrorIfExists) {
        throw Error(
            ErrorCode::kTableExists,
            "the table " + table.location() + " already exists. Use --mode append or overwrite.");
      }
      if (write_.mode == WriteMode::kIgnore) {
        session.PrintResult("Wrote nothing: " + table_.location() + " already exists.");
        return;
      }
      if (!overwrite_schema_) read_.table = table.Latest();
    }
    read_.resources = table_.resources();
    read_.control = write_.control = session.control();
    read_.on_notice = [&session](std::string_view text) { session.PrintMessage("note", text); };

    CommitResult result = table.Write(ReadFiles(paths_, read_), write_, transaction);
    PrintCommit(result,
                "Wrote " + Counted(result.metrics["numOutputRows"], "row") + " in " +
                    Counted(result.metrics["numFiles"], "file"),
                "Wrote nothing", table_.location(), session);
  }

 private:
  void SettleOptions() {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(table_.location(), ignored)) {
      throw UsageError(
          table_.location() +
          " is a file, not a table. Name the table's folder first: fluvial import TABLE FILE...");
    }
    const int overwrites =
        int{write_.replace_where.has_value()} + int{dynamic_partitions_} + int{overwrite_schema_};
    write_.mode = mode_.value_or(overwrites > 0 ? WriteMode::kOverwrite : WriteMode::kAppend);
    if (overwrites > 1) {
      throw UsageError(
          "give only one of --replace-where, --dynamic-partitions and --overwrite-schema.");
    }
    if (overwrites > 0 && write_.mode != WriteMode::kOverwrite) {
      throw UsageError(
          "--replace-where, --dynamic-partitions and --overwrite-schema need --mode overwrite.");
    }
    if (merge_schema_ && overwrite_schema_) {
      throw UsageError("give --merge-schema or --overwrite-schema, not both.");
    }
    if (dynamic_partitions_) write_.mode = WriteMode::kOverwritePartitions;
    read_.refuse_new_columns = !merge_schema_;
    if (merge_schema_) write_.schema_mode = SchemaMode::kMerge;
    if (overwrite_schema_) write_.schema_mode = SchemaMode::kOverwrite;
  }

  TableArguments table_;
  std::vector<std::string> paths_;
  ReadFileOptions read_;
  WriteOptions write_;
  CommitArguments commit_;
  std::optional<WriteMode> mode_;
  bool dynamic_partitions_ = false;
  bool merge_schema_ = false;
  bool overwrite_schema_ = false;
};

}  // namespace

Command ImportCommand() {
  return CommandOf<Import>("import", "Write files into a table, creating it if need be",
                           kImportFooter);
}

}  // namespace fluvial::cli

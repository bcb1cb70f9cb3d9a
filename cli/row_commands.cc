#include <algorithm>

#include "arguments.h"
#include "command.h"
#include "commit_arguments.h"
#include "read_arguments.h"
#include "session.h"

namespace fluvial::cli {
namespace {

struct Delete {
  TableArguments table;
  CommitArguments commit;
  DeleteOptions options;
  bool all = false;

  void AddTo(Command& command) {
    table.AddTo(command);
    command.arguments.push_back(
        Text("--where", "CONDITION", "Delete the rows for which this SQL is true", options.where));
    command.arguments.push_back(Switch("--all", "Delete every row", all));
    commit.AddTo(command);
    table.AddResourcesTo(command);
  }

  void Run(Session& session) {
    if (all == options.where.has_value()) throw UsageError("give either --where or --all.");
    options.control = session.control();
    CommitResult result = table.Open().Delete(options, commit.options());
    const auto rows = result.metrics.find("numDeletedRows");
    const std::string what =
        rows != result.metrics.end()
            ? Counted(rows->second, "row")
            : "the rows of " + Counted(result.metrics["numRemovedFiles"], "file");
    PrintCommit(result, "Deleted " + what, "Deleted nothing", table.location(), session);
  }
};

/// At the first equals sign that is not inside a quoted name.
Assignment ParseSet(const std::string& text) {
  std::size_t equals = 0;
  for (char quote = 0; equals < text.size() && (quote != 0 || text[equals] != '='); ++equals) {
    if (text[equals] == quote) {
      quote = 0;
    } else if (quote == 0 && (text[equals] == '`' || text[equals] == '"')) {
      quote = text[equals];
    }
  }
  auto [column, value] = ParseAssignment(text, equals < text.size() ? equals : std::string::npos);
  column.erase(column.find_last_not_of(' ') + 1);
  return {std::move(column), std::move(value)};
}

struct Update {
  TableArguments table;
  CommitArguments commit;
  UpdateOptions options;

  void AddTo(Command& command) {
    table.AddTo(command);
    command.arguments.push_back(
        {"--set", "COLUMN=SQL", "A column or field, and its new value",
         [this](const std::string& text) { options.set.push_back(ParseSet(text)); }, true, "",
         /*takes_several=*/true});
    command.arguments.push_back(
        Text("--where", "CONDITION", "Only the rows for which this SQL is true", options.where));
    commit.AddTo(command);
    table.AddResourcesTo(command);
  }

  void Run(Session& session) {
    if (options.set.empty()) throw UsageError("give at least one --set COLUMN=SQL.");
    options.control = session.control();
    CommitResult result = table.Open().Update(options, commit.options());
    PrintCommit(result, "Updated " + Counted(result.metrics["numUpdatedRows"], "row"),
                "Updated nothing", table.location(), session);
  }
};

std::string QuotedName(const std::string& name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

struct Merge {
  TableArguments table;
  CommitArguments commit;
  std::vector<std::string> paths;
  ReadFileOptions read;
  std::vector<std::string> keys;
  std::optional<MergeAction> when_matched = MergeAction::kUpdate;
  bool inserts = true;
  bool deletes_missing = false;
  bool merges_schema = false;

  void AddTo(Command& command) {
    table.AddTo(command);
    const std::vector<Argument> arguments = {
        {"FILE", "", "The files, or - for standard input",
         [this](const std::string& path) { paths.push_back(path); }, true},
        {"--on", "A,B", "The columns in which matching rows are equal",
         [this](const std::string& text) { keys = ParseNames(text); }},
        Choice<std::optional<MergeAction>>(
            "--when-matched", "What becomes of a row that the files have too (default: update)",
            {{"update", MergeAction::kUpdate},
             {"delete", MergeAction::kDelete},
             {"ignore", std::nullopt}},
            when_matched),
        Switch("--no-insert", "Leave out the rows that only the files have", inserts, false),
        Switch("--delete-missing", "Delete the rows that only the table has", deletes_missing),
        Switch("--merge-schema", "Add the columns that the table lacks", merges_schema),
    };
    command.arguments.append_range(arguments);
    commit.AddTo(command);
    table.AddResourcesTo(command);
    AddReadArguments(command, read);
  }

  MergeOptions Options() const {
    if (keys.empty()) throw UsageError("name the key columns with --on.");
    MergeOptions options{.evolve_schema = merges_schema, .allow_missing_columns = true};
    for (const std::string& key : keys)
      options.on += (options.on.empty() ? "target." : " AND target.") + QuotedName(key) +
                    " = source." + QuotedName(key);
    const bool updates = when_matched == MergeAction::kUpdate;
    if (when_matched)
      options.clauses.push_back(
          {.action = *when_matched, .except = updates ? keys : std::vector<std::string>()});
    // Rows that name what to delete are not rows to add.
    if (inserts && when_matched != MergeAction::kDelete)
      options.clauses.push_back({MergeWhen::kNotMatched, MergeAction::kInsert});
    if (deletes_missing)
      options.clauses.push_back({MergeWhen::kNotMatchedBySource, MergeAction::kDelete});
    if (options.clauses.empty()) throw UsageError("these flags leave nothing to do.");
    return options;
  }

  void Run(Session& session) {
    MergeOptions options = Options();
    const TransactionOptions transaction = commit.options();
    const Table target = table.Open();
    read.table = target.Latest();
    const auto sets_columns = [](const MergeClause& clause) {
      return clause.action != MergeAction::kDelete;
    };
    read.refuse_new_columns = !merges_schema && std::ranges::any_of(options.clauses, sets_columns);
    read.partial_rows = true;
    read.resources = table.resources();
    read.control = options.control = session.control();
    read.on_notice = [&session](std::string_view text) { session.PrintMessage("note", text); };
    CommitResult result = target.Merge(ReadFiles(paths, read), options, transaction);
    const std::string done = "Inserted " + Counted(result.metrics["numTargetRowsInserted"], "row") +
                             ", updated " + Counted(result.metrics["numTargetRowsUpdated"], "row") +
                             " and deleted " +
                             Counted(result.metrics["numTargetRowsDeleted"], "row");
    PrintCommit(result, done, "Changed nothing", table.location(), session);
  }
};

}  // namespace

Command DeleteCommand() {
  return CommandOf<Delete>("delete", "Delete rows", R"(Older versions keep the rows until a vacuum.

Examples:
  fluvial delete sales --where "region = 'north' AND day < '2024-01-01'"
  fluvial delete sales --all)");
}

Command UpdateCommand() {
  return CommandOf<Update>(
      "update", "Change values in rows",
      R"(Every value is SQL, computed from the row as it was. Text goes in single quotes.

Examples:
  fluvial update sales --set "amount = amount * 1.1" --where "region = 'north'"
  fluvial update people --set "address.city = 'Oslo'" --set moved=true --where "id = 7")");
}

Command MergeCommand() {
  return CommandOf<Merge>(
      "merge", "Update the rows that files have too, and insert the others",
      R"(A column that the files lack keeps its value in updated rows. A null key matches nothing.
For other conditions and clauses, use MERGE in `fluvial sql`.

Examples:
  fluvial merge people changes.csv --on id
  fluvial merge stock today.parquet --on shop,item --delete-missing
  fluvial merge people opted_out.csv --on id --when-matched delete)");
}

}  // namespace fluvial::cli

#include <unistd.h>

#include "arguments.h"
#include "sql_runner.h"
#include "sql_script.h"
#include "sql_shell.h"

namespace fluvial::cli {
namespace {

constexpr const char* kSqlFooter =
    R"(Without -c or -f it reads a pipe, or on a terminal starts a shell. A script stops at its first
error. Each statement commits by itself, unless it stands between BEGIN and COMMIT.

A table is named by its path or URI: delta.`PATH`. The statements are Delta Spark's:
  CREATE [OR REPLACE] TABLE, REPLACE TABLE, ALTER TABLE, COMMENT ON TABLE, CONVERT TO DELTA,
  INSERT, UPDATE, DELETE, MERGE, TRUNCATE, OPTIMIZE, REORG, VACUUM, RESTORE, GENERATE,
  DESCRIBE [HISTORY|DETAIL], SHOW TBLPROPERTIES, CREATE TEMP VIEW, DROP VIEW, SET
With --catalog, tables have names and keys, and there are also:
  BEGIN, COMMIT, ROLLBACK, USE, SHOW SCHEMAS|TABLES|VIEWS, CREATE|DROP SCHEMA|VIEW, DROP TABLE,
  ALTER TABLE|VIEW ... RENAME TO, REFRESH TABLE, ALTER CATALOG|SCHEMA ... SET LOCATION
  CREATE|DROP USER|GROUP|TOKEN, ALTER GROUP, SHOW USERS|GROUPS|TOKENS
  GRANT, REVOKE, SHOW GRANTS, ALTER ... OWNER TO
Queries are DuckDB's. They also read csv.`PATH`, json.`PATH`, parquet.`PATH`, table_changes(),
table_history() and table_files().

Examples:
  fluvial sql -c 'CREATE TABLE delta.`sales` AS SELECT * FROM csv.`sales.csv`'
  fluvial sql -c 'SELECT region, sum(amount) FROM delta.`sales` GROUP BY region' --format csv
  fluvial sql -c 'SELECT count(*) FROM delta.`sales` VERSION AS OF 0'
  fluvial sql --catalog lake.db -c 'FROM information_schema.tables'
  fluvial sql -f nightly.sql)";

struct SqlArguments {
  std::optional<std::string> text;
  std::optional<std::string> file;
  FileFormat format = FileFormat::kTable;
  bool inert_formulas = false;
  TableArguments tables;

  void AddTo(Command& command) {
    command.arguments.push_back(Text("-c", "TEXT", "Run these statements", text));
    command.arguments.push_back(
        Text("-f", "FILE", "Run the statements in this file, or - for a pipe", file));
    command.arguments.push_back(PrintFormat(format));
    command.arguments.push_back(InertFormulas(inert_formulas));
    tables.AddResourcesTo(command);
    tables.AddCatalogTo(command);
  }

  void Run(Session& session) const {
    if (text && file) throw UsageError("give -c or -f, not both.");
    RequireCsvIfInert(inert_formulas, format);
    SqlRunner runner(session, tables, format, inert_formulas);
    if (!text && !file && isatty(STDIN_FILENO) == 1) {
      RunShell(runner, session);
      return;
    }
    const SqlScript script = SplitSql(text ? *text : ReadScript(file.value_or("-")));
    // Ctrl-C also ends the program that feeds the pipe, perhaps in the middle of a statement.
    if (Session::interrupted()) throw Error(ErrorCode::kCancelled, "interrupted.");
    for (const SqlStatement& statement : script.statements) {
      const std::string place =
          (file && file != "-" ? *file + ", " : "") + "line " + std::to_string(statement.line);
      session.SetInterruptionNote("stopped the statement at " + place +
                                  (runner.in_transaction() ? ", and rolled back its transaction."
                                                           : ". Any before it have been run."));
      try {
        runner.Run(statement, session.control().stop);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kCancelled) {
          if (text && script.statements.size() == 1) throw;
          throw Error(error.code(),
                      "in the statement at " + place + ": " + error.what() +
                          (runner.in_transaction() ? "\nThe transaction is rolled back." : ""));
        }
        if (Session::interrupted() || &statement == &script.statements.back()) throw;
        throw Error(ErrorCode::kStorageFailure, "the output was closed at " + place +
                                                    ", so the statements after it were not run.");
      }
    }
    runner.RequireAllCommitted();
  }
};

}  // namespace

Command SqlCommand() {
  return CommandOf<SqlArguments>("sql", "Run SQL on tables, from text, a file or a shell",
                                 kSqlFooter);
}

}  // namespace fluvial::cli

#include "sql_runner.h"

#include <strings.h>

#include <sstream>
#include <string>

namespace fluvial::cli {
namespace {

bool DescribesDetail(const SqlStatement& statement) {
  std::string first;
  std::string second;
  std::istringstream(statement.text) >> first >> second;
  return strncasecmp(first.c_str(), "DESC", 4) == 0 && strcasecmp(second.c_str(), "DETAIL") == 0;
}

std::string LakeCommitLine(const LakeCommit& commit) {
  const std::string version = "lake version " + std::to_string(commit.version);
  if (commit.tables.empty()) return "Nothing changed; read " + version + ".";
  std::string tables;
  for (const auto& [name, result] : commit.tables)
    tables +=
        (tables.empty() ? "" : ", ") + name + " is at version " + std::to_string(result.version);
  return "Committed " + version + ": " + tables + ".";
}

}  // namespace

SqlRunner::SqlRunner(Session& session, const TableArguments& tables, FileFormat format,
                     bool inert_formulas)
    : session_(session),
      sql_({.resources = tables.resources(),
            .storage_options = tables.options().storage_options,
            .catalog = tables.OpenCatalog()}),
      output_{.format = format, .resources = tables.resources(), .inert_formulas = inert_formulas} {
  // No line of ours would wipe it away before the rows.
  if (!IsForPeople() && OutputIsTerminal()) session.HideProgress();
}

void SqlRunner::RequireAllCommitted() {
  try {
    if (const LakeTransaction* open = sql_.transaction(); open == nullptr || !open->has_changes())
      return;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTransactionAborted) throw;
  }
  throw Error(ErrorCode::kTransactionAborted,
              "the input ended inside a transaction, so that is rolled back. End it with COMMIT to "
              "keep its changes.");
}

void SqlRunner::Run(const SqlStatement& statement, const std::stop_token& stop) {
  Control control = session_.control();
  control.stop = stop;
  SqlResult result = sql_.Execute(statement, control);
  for (const std::string& notice : result.notices) session_.PrintMessage("note", notice);
  if (result.commit && IsForPeople()) {
    const std::string version = std::to_string(result.commit->version);
    session_.PrintResult(result.commit->committed
                             ? "Committed version " + version + "."
                             : "Nothing changed; the table is at version " + version + ".");
  }
  if (result.lake_commit && IsForPeople())
    session_.PrintResult(LakeCommitLine(*result.lake_commit));
  if (!result.rows) return;
  WriteFileOptions output = output_;
  output.detail_columns = {"operationParameters", "operationMetrics", "userMetadata", "engineInfo"};
  // Its one row is far too wide for a line.
  if (IsForPeople() && DescribesDetail(statement)) output.format = FileFormat::kVertical;
  if (!result.commit) {
    output.control.stop = stop;
    WriteFile(*std::move(result.rows), "-", output);
    return;
  }
  try {
    WriteFile(*std::move(result.rows), "-", output);
  } catch (const Error& error) {
    // The work is done, so a failure here must not make a script do it again.
    if (error.code() != ErrorCode::kCancelled) session_.PrintMessage("note", error.what());
  }
}

}  // namespace fluvial::cli

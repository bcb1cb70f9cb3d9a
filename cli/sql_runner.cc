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

}  // namespace

SqlRunner::SqlRunner(Session& session, const TableOptions& tables, FileFormat format,
                     bool inert_formulas)
    : session_(session),
      sql_({.resources = tables.resources, .storage_options = tables.storage_options}),
      output_{.format = format, .resources = tables.resources, .inert_formulas = inert_formulas} {
  // No line of ours would wipe it away before the rows.
  if (!IsForPeople() && OutputIsTerminal()) session.HideProgress();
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

#include <algorithm>

#include "api/internals.h"
#include "base/control.h"
#include "base/text.h"
#include "fluvial/sql.h"
#include "sql/parse/parse.h"
#include "sql/parse/script.h"
#include "sql/run/run.h"

namespace fluvial {

struct SqlSession::Impl : sql::SessionState {
  using SessionState::SessionState;
};

namespace {

constexpr std::size_t kMaxStatementBytes = 64 << 20;

sql::SessionState& RequireSession(sql::SessionState* state) {
  if (state == nullptr)
    Fail(ErrorCode::kInvalidArgument,
         "this session has been moved from. Use the one that it was moved to.");
  return *state;
}

/// Without its semicolon and the comments around it.
SqlStatement OnlyStatementOf(const SqlStatement& given) {
  if (given.text.size() > kMaxStatementBytes) {
    Fail(ErrorCode::kLimitExceeded,
         "the statement is longer than {} MiB. Put its rows in a file, and select them from there.",
         kMaxStatementBytes >> 20);
  }
  if (given.text.contains('\0')) {
    Fail(ErrorCode::kInvalidExpression,
         "the statement holds a NUL character. Save the text as UTF-8, and write that character as "
         "'\\0' or chr(0).");
  }
  std::vector<SqlStatement> statements = sql::SplitScript(given.text).statements;
  if (statements.size() != 1) {
    Fail(ErrorCode::kInvalidArgument,
         "the text holds {} statements. Run one at a time, as SplitSql gives them.",
         statements.size());
  }
  SqlStatement& statement = statements[0];
  if (statement.line == 1) statement.column += given.column - 1;
  statement.line += given.line - 1;
  return std::move(statement);
}

}  // namespace

SqlScript SplitSql(std::string_view text) {
  return AtBoundary([&] { return sql::SplitScript(text); });
}

SqlSession::SqlSession(const SqlOptions& options) : impl_(std::make_unique<Impl>(options)) {}
SqlSession::SqlSession(SqlSession&&) noexcept = default;
SqlSession& SqlSession::operator=(SqlSession&&) noexcept = default;
SqlSession::~SqlSession() = default;

SqlResult SqlSession::Execute(std::string_view text, const Control& control) {
  return Execute(SqlStatement{std::string(text)}, control);
}

SqlResult SqlSession::Execute(const SqlStatement& statement, const Control& control) {
  return AtBoundary([&] {
    CheckStop(control);
    const sql::Statement parsed = sql::ParseStatement(OnlyStatementOf(statement));
    sql::Execution execution(RequireSession(impl_.get()), control);
    SqlResult result =
        std::visit([&](const auto& each) { return sql::Run(each, execution); }, parsed);
    std::vector<std::string> notices = execution.notices();
    if (result.commit) notices.append_range(result.commit->notices);
    result.notices.insert_range(result.notices.begin(), notices);
    return result;
  });
}

void SqlSession::Register(std::string_view name, const Table& table) {
  RequireSession(impl_.get()).catalog.Define(name, table);
}

void SqlSession::Register(std::string_view name, Stream rows) {
  AtBoundary([&] { RequireSession(impl_.get()).catalog.Define(name, sql::Hold(std::move(rows))); });
}

}  // namespace fluvial

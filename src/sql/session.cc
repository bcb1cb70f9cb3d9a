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

void RequireNotAborted(const sql::SessionState& session) {
  if (!session.transaction || !session.transaction->has_failed) return;
  Fail(ErrorCode::kTransactionAborted,
       "an earlier statement of this transaction failed, so nothing more can run in it. End it "
       "with ROLLBACK.");
}

template <typename Statement, typename... Kinds>
constexpr bool kIsOneOf = (std::is_same_v<Statement, Kinds> || ...);

/// Whether its effects cannot wait for a COMMIT.
template <typename Statement>
constexpr bool kRunsAlone =
    kIsOneOf<Statement, sql::DropFeature, sql::Optimize, sql::Purge, sql::Vacuum, sql::Restore,
             sql::Convert, sql::GenerateManifests, sql::CreateSchema, sql::DropSchema,
             sql::SetLocation, sql::DropTable, sql::Rename, sql::Refresh, sql::Register,
             sql::ChangePrincipal, sql::AlterGroup, sql::CreateToken, sql::DropToken, sql::Grant,
             sql::SetOwner>;

SqlResult RunStatement(sql::SessionState& session, const SqlStatement& statement,
                       const Control& control) {
  CheckStop(control);
  const sql::Statement parsed = sql::ParseStatement(OnlyStatementOf(statement));
  if (!std::holds_alternative<sql::End>(parsed)) RequireNotAborted(session);
  if (session.transaction && std::holds_alternative<sql::Begin>(parsed))
    Fail(ErrorCode::kInvalidArgument,
         "a transaction is open already, and they do not nest. End it with ROLLBACK.");
  sql::Execution execution(session, control);
  SqlResult result = std::visit(
      [&]<typename Statement>(const Statement& each) {
        if (kRunsAlone<Statement>) execution.RequireNoTransaction();
        return sql::Run(each, execution);
      },
      parsed);
  if (session.transaction) result.commit.reset();
  std::vector<std::string> notices = execution.notices();
  if (result.commit) notices.append_range(result.commit->notices);
  result.notices.insert_range(result.notices.begin(), notices);
  return result;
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
  sql::SessionState& session = RequireSession(impl_.get());
  try {
    return AtBoundary([&] { return RunStatement(session, statement, control); });
  } catch (...) {
    // Otherwise a script that is pasted into a shell would commit the statements around this one.
    if (session.transaction) session.transaction->has_failed = true;
    throw;
  }
}

bool SqlSession::in_transaction() const {
  return RequireSession(impl_.get()).transaction.has_value();
}

LakeTransaction* SqlSession::transaction() {
  sql::SessionState& session = RequireSession(impl_.get());
  RequireNotAborted(session);
  LakeTransaction* changes = session.changes();
  if (changes != nullptr) Internals::UseSchema(*changes, session.schema);
  return changes;
}

void SqlSession::Register(std::string_view name, const Table& table) {
  RequireSession(impl_.get()).names.Define(name, table);
}

void SqlSession::Register(std::string_view name, Stream rows) {
  AtBoundary([&] { RequireSession(impl_.get()).names.Define(name, sql::Hold(std::move(rows))); });
}

}  // namespace fluvial

#include "sql/run/run.h"

namespace fluvial::sql {

SqlResult Run(const Begin& begin, Execution& execution) {
  SessionState& session = execution.session();
  const Catalog& catalog = execution.lake().catalog();
  std::optional<Version> version;
  std::optional<Timestamp> time;
  execution.Resolve(begin.as_of, version, time);
  OpenTransaction transaction{(version ? catalog.AtVersion(*version)
                               : time  ? catalog.AtTimestamp(*time)
                                       : catalog.Latest())
                                  .version()};
  if (!version && !time)
    transaction.changes = Internals::MakeLakeTransaction(catalog, transaction.version,
                                                         execution.transaction_options());
  session.transaction = std::move(transaction);
  return {};
}

SqlResult Run(const End& end, Execution& execution) {
  std::optional<OpenTransaction> transaction =
      std::exchange(execution.session().transaction, std::nullopt);
  if (!transaction) {
    // A handler that rolls back after any error must not fail after a COMMIT that did.
    if (!end.commits) return {.notices = {"there is no transaction to roll back."}};
    Fail(ErrorCode::kInvalidArgument,
         "there is no transaction to commit: each statement so far has committed by itself. Start "
         "one with BEGIN.");
  }
  if (!end.commits) return {};
  if (transaction->has_failed) {
    Fail(ErrorCode::kTransactionAborted,
         "a statement of the transaction failed, so it has been rolled back. Begin it again.");
  }
  if (!transaction->changes) return {.lake_commit = LakeCommit{transaction->version}};
  SqlResult result{.lake_commit = std::move(*transaction->changes).Commit(execution.control())};
  for (const auto& [name, commit] : result.lake_commit.value().tables) {
    for (const std::string& notice : commit.notices)
      result.notices.push_back(std::format("{}: {}", name, notice));
  }
  return result;
}

}  // namespace fluvial::sql

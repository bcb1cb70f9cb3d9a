#include "log/table_state.h"

#include "protocol/features.h"

namespace fluvial {
namespace {

DefinitionPtr DefinitionAfter(const DefinitionPtr& before, const LogActions& actions) {
  if (before && !actions.protocol && !actions.metadata) return before;
  if (!before && !actions.protocol) Fail(ErrorCode::kCorruptLog, "it has no protocol action");
  const Protocol& protocol = actions.protocol ? *actions.protocol : before->protocol;
  RequireReadable(protocol);
  if (!before && !actions.metadata) Fail(ErrorCode::kCorruptLog, "it has no metaData action");
  return TableDefinition::Make(protocol, actions.metadata ? *actions.metadata : before->metadata);
}

}  // namespace

TableState TableState::After(const LogActions& actions, Version next_version,
                             std::string_view table) const {
  TableState next{.version = next_version,
                  .files = files.Apply(actions.files),
                  .app_transactions = app_transactions,
                  .domains = domains,
                  .in_commit_timestamp = actions.in_commit_timestamp};
  try {
    next.definition = DefinitionAfter(definition, actions);
    if (!next.definition->partition_columns.empty() &&
        next.files.totals().without_partition_values > 0)
      Fail(ErrorCode::kCorruptLog, "a file has no partitionValues");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptLog)
      Fail(error.code(), "cannot read {}: {}", table, error.what());
    Fail(error.code(), "the log of {} is damaged at version {}: {}. Restore the log from a backup.",
         table, next_version, error.what());
  }
  for (const AppTransaction& transaction : actions.app_transactions) {
    next.app_transactions.insert_or_assign(transaction.app_id, transaction);
  }
  for (const DomainMetadata& domain : actions.domains) {
    if (domain.removed) {
      next.domains.erase(domain.domain);
    } else {
      next.domains.insert_or_assign(domain.domain, domain);
    }
  }
  return next;
}

}  // namespace fluvial

#include "ops/commit.h"

#include "ops/changes/change_rows.h"
#include "ops/maintain/manifests.h"
#include "protocol/properties.h"

namespace fluvial {

std::string PredicateForHistory(const std::optional<std::string>& condition) {
  return ToText(condition ? Json::array({*condition}) : Json::array());
}

CommitResult CommitOperations(LogTransaction transaction, const Control& control) {
  const DefinitionPtr table = transaction.definition();
  TableLog& log = transaction.log();
  transaction.CompleteChangeFiles([&](std::span<const FileAction> actions, NewFiles& created) {
    return WriteChangeFiles(transaction.context(), table, actions, control, created);
  });
  CommitResult result = std::move(transaction).Commit(control);
  if (!result.committed || !FlagProperty(table->metadata.properties, property::kManifests))
    return result;
  try {
    WriteManifests(log);
  } catch (const std::exception& error) {
    result.notices.push_back(
        std::format("version {} is committed, but writing its manifests failed: {}", result.version,
                    error.what()));
  }
  return result;
}

CommitResult CommitChange(LogTransaction transaction, Change change, NewFiles created,
                          const Control& control) {
  if (!transaction.is_repeat()) transaction.Stage(std::move(change), std::move(created));
  return CommitOperations(std::move(transaction), control);
}

CommitResult CommitChange(LogTransaction transaction, Change change, const Control& control) {
  NewFiles none(transaction.context().store);
  return CommitChange(std::move(transaction), std::move(change), std::move(none), control);
}

}  // namespace fluvial

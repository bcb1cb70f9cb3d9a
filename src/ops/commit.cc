#include "ops/commit.h"

#include "ops/changes/change_rows.h"
#include "ops/maintain/manifests.h"
#include "protocol/properties.h"

namespace fluvial {

std::string PredicateForHistory(const std::optional<std::string>& condition) {
  return ToText(condition ? Json::array({*condition}) : Json::array());
}

void BeforeCommit(LogTransaction& transaction, const Control& control) {
  transaction.CompleteChangeFiles([&](std::span<const FileAction> actions, NewFiles& created) {
    return WriteChangeFiles(transaction.context(), transaction.definition(), actions, control,
                            created);
  });
}

void AfterCommit(LogTransaction& transaction, CommitResult& result) {
  const StatePtr newest = result.committed ? transaction.log().remembered() : nullptr;
  if (!newest || !newest->definition ||
      !FlagProperty(newest->definition->metadata.properties, property::kManifests))
    return;
  try {
    WriteManifests(transaction.log());
  } catch (const std::exception& error) {
    result.notices.push_back(
        std::format("version {} is committed, but writing its manifests failed: {}", result.version,
                    error.what()));
  }
}

CommitResult CommitOperations(LogTransaction transaction, const Control& control) {
  BeforeCommit(transaction, control);
  CommitResult result = transaction.Commit(control);
  AfterCommit(transaction, result);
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

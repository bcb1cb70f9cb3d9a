#include "sql/run/session_state.h"

#include "base/control.h"
#include "base/text.h"

namespace fluvial::sql {
namespace {

constexpr std::string_view kOverwriteModeKey = "spark.sql.sources.partitionOverwriteMode";
constexpr std::string_view kUserMetadataKey = "spark.databricks.delta.commitInfo.userMetadata";
constexpr std::string_view kPushdownKey = "fluvial.filterPushdown";

bool IsFirstChoice(const Set& set, std::string_view first, std::string_view second) {
  if (!EqualsIgnoringCase(set.value, first) && !EqualsIgnoringCase(set.value, second)) {
    Fail(ErrorCode::kInvalidArgument, "{} cannot be {}. Set it to {} or {}.", set.key,
         Quoted(set.value), first, second);
  }
  return EqualsIgnoringCase(set.value, first);
}

}  // namespace

SessionState::SessionState(const SqlOptions& given)
    : options{Resolve(given.resources), given.transaction, {}, given.catalog},
      names({options.resources, given.storage_options}) {}

void SessionState::Apply(const Set& set) {
  if (EqualsIgnoringCase(set.key, kRetentionCheckKey)) {
    checks_retention = IsFirstChoice(set, "true", "false");
  } else if (EqualsIgnoringCase(set.key, kOverwriteModeKey)) {
    overwrites_dynamically = IsFirstChoice(set, "dynamic", "static");
  } else if (EqualsIgnoringCase(set.key, kUserMetadataKey)) {
    if (transaction)
      Fail(ErrorCode::kInvalidArgument,
           "{} cannot change inside a transaction. Set it before BEGIN.", set.key);
    options.transaction.user_metadata = set.value.empty() ? std::nullopt : std::optional(set.value);
  } else if (EqualsIgnoringCase(set.key, kPushdownKey)) {
    pushes_filters = IsFirstChoice(set, "true", "false");
  } else if (FoldCase(set.key).contains("schema.automerge")) {
    Fail(ErrorCode::kInvalidArgument,
         "a schema evolves only where a statement asks. Write MERGE WITH SCHEMA EVOLUTION.");
  } else {
    Fail(ErrorCode::kInvalidArgument, "there is no setting {}. Choose from: {}, {}, {}, {}.",
         Quoted(set.key), kRetentionCheckKey, kOverwriteModeKey, kUserMetadataKey, kPushdownKey);
  }
}

}  // namespace fluvial::sql

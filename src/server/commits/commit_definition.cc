#include <algorithm>

#include "log/row_tracking.h"
#include "protocol/column_metadata.h"
#include "protocol/features.h"
#include "protocol/keys.h"
#include "protocol/properties.h"
#include "server/commits/commit_rules.h"

namespace fluvial::server {
namespace {

/// As every write of new identity numbers has to.
bool OnlyCountsOn(const TableDefinition& before, const TableDefinition& after) {
  Metadata metadata = after.metadata;
  metadata.schema_json = before.metadata.schema_json;
  if (after.protocol != before.protocol || metadata != before.metadata ||
      after.schema.children.size() != before.schema.children.size())
    return false;
  for (const auto& [old, now] : std::views::zip(before.schema.children, after.schema.children)) {
    Field counted = old;
    const auto next = IdentityColumn::Of(now);
    if (auto identity = IdentityColumn::Of(old); identity && next && next->last && now != old) {
      identity->MovePast(*next->last, old);
      identity->StoreIn(counted);
    }
    if (counted != now) return false;
  }
  return true;
}

bool RemovesFiles(const LogActions& actions) {
  return std::ranges::any_of(actions.files, [](const FileBatchPtr& files) {
    for (std::int64_t row = 0; row < files->size(); ++row) {
      if (files->kind(row) == FileActionKind::kRemove) return true;
    }
    return false;
  });
}

/// A foreign key tells its table's writers which values the parent has, and keeps its rows there.
void RequireMayRefer(Call& call, const TableState& previous, const TableDefinition& table) {
  const std::vector<Key> before =
      previous.definition ? KeysOf(*previous.definition) : std::vector<Key>();
  for (const Key& key : KeysOf(table)) {
    if (!key.is_foreign() || std::ranges::contains(before, key)) continue;
    if (const auto parent = call.registry().ManagedTableWith(key.parent_id))
      call.RequireTable(parent->id, Privilege::kModify);
  }
}

}  // namespace

void RequireMayDefine(Call& call, const catalog::TableRecord& table, const LogActions& actions,
                      const TableState& previous, const TableState& next) {
  const TableDefinition& after = *next.definition;
  const DefinitionPtr& before = previous.definition;
  const bool redefines =
      !before || ((actions.protocol || actions.metadata) && !OnlyCountsOn(*before, after)) ||
      std::ranges::any_of(actions.domains, [](const DomainMetadata& each) {
        return each.domain != kRowTrackingDomain || each.removed;
      });
  // Only by reading them could it be told whether the files that replace them have the same rows.
  const bool rewrites_kept_rows =
      before && FlagProperty(before->metadata.properties, property::kAppendOnly) &&
      RemovesFiles(actions);
  if (redefines)
    call.RequireTable(table.id, Privilege::kOwn, "change its columns, properties or features");
  if (rewrites_kept_rows)
    call.RequireTable(table.id, Privilege::kOwn, "rewrite its files while it is append-only");
  if (before) RequireWritable(before->protocol);
  RequireWritable(after.protocol);
  if (before && before->metadata.id != after.metadata.id)
    Fail(ErrorCode::kInvalidArgument, "a commit cannot change its table's id. Keep it.");
  if ((after.IsManaged() && !after.HasInCommitTimestamps()) ||
      (after.HasInCommitTimestamps() && !actions.in_commit_timestamp))
    Fail(ErrorCode::kInvalidArgument, "this table's commits need an inCommitTimestamp. Add one.");
  if (redefines) RequireMayRefer(call, previous, after);
}

}  // namespace fluvial::server

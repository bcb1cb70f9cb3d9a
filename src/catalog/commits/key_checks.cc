#include "catalog/commits/key_checks.h"

#include <algorithm>

#include "base/text.h"
#include "log/damage.h"
#include "log/json_log.h"

namespace fluvial::catalog {
namespace {

/// About what a check of the step has to read.
std::int64_t BytesToCheck(const TableStep& step) {
  if (!step.before || KeysOf(*step.before) != KeysOf(*step.after->definition))
    return step.after->files.totals().bytes;
  std::int64_t bytes = 0;
  for (const ChangedFile& each : step.changed) bytes += each.file.files->size_bytes(each.file.row);
  return bytes;
}

/// Whether it may have a row that no check has seen.
bool MayHaveNewRows(const TableStep& step) {
  return step.before != step.after->definition ||
         std::ranges::any_of(
             step.changed, [](const ChangedFile& file) { return file.before || !file.removes(); });
}

}  // namespace

void KeyChecks::Reset() {
  earlier_tables_ = std::exchange(tables_, {});
  passed_earlier_ = std::exchange(passed_, {});
}

void KeyChecks::Add(std::string name, const PendingCommit& commit) {
  const StatePtr& committed = commit.previous();
  const StatePtr proposed = commit.has_changes() ? commit.next() : committed;
  Table table{committed, {std::move(name), commit.context(), committed->definition, proposed}};
  table.is_changed = committed != proposed && (HasKeys(*proposed->definition) ||
                                               (table.own.before && HasKeys(*table.own.before)));
  if (table.is_changed)
    table.own.changed = ChangedDataFilesOf(commit.file_actions(), commit.is_offered());
  tables_.emplace(commit.context().location, std::move(table));
}

void KeyChecks::AddUnchecked(std::string name, const TableContext& context, const StatePtr& state) {
  tables_.emplace(context.location, Table{state, {std::move(name), context, nullptr, state}, true});
}

std::vector<Reliance> KeyChecks::relied() const {
  std::vector<Reliance> relied;
  for (const auto& [location, table] : tables_) {
    const bool is_managed = table.committed->is_managed();
    relied.push_back({location, is_managed ? std::optional(table.committed->version) : std::nullopt,
                      table.children});
  }
  return relied;
}

void KeyChecks::Run() {
  // Tables that are added on the way are not changed, so it does not matter whether they are met.
  for (auto& [location, table] : tables_) {
    if (!table.is_changed) continue;
    if (MayHaveNewRows(table.own)) {
      for (const Key& key : KeysOf(*table.own.after->definition)) RunOnce(table, key);
    }
    if (MayOrphan(table.own)) CheckChildrenOf(table);
  }
}

KeyChecks::Table& KeyChecks::Related(const TableRecord& record) {
  if (!tables_.contains(record.location)) {
    const std::shared_ptr<TableLog> log = lake_.ReaderOf(record.location);
    const StatePtr state = log->Latest();
    tables_.emplace(record.location, Table{state,
                                           {record.name.value_or(Name()).ToString(), log->context(),
                                            state->definition, state}});
  }
  return tables_.at(record.location);
}

KeyChecks::Table& KeyChecks::ParentOf(const Table& child, const Key& key) {
  for (auto& [location, table] : tables_) {
    const DefinitionPtr& definition = table.own.after->definition;
    if (definition && definition->metadata.id == key.parent_id) return table;
  }
  if (const auto record = lake_.registry().ManagedTableWith(key.parent_id)) return Related(*record);
  Fail(ErrorCode::kTableNotFound,
       "the table that {} of {} refers to is no managed table of the catalog. Register that table, "
       "or drop the key.",
       key.Described(), child.own.name);
}

void KeyChecks::CheckChildrenOf(Table& parent) {
  const std::string& id = parent.own.after->definition->metadata.id;
  const std::vector<TableRecord> children = lake_.registry().ChildrenOf(id);
  parent.children =
      children | std::views::transform(&TableRecord::location) | std::ranges::to<std::vector>();
  for (const TableRecord& record : children) {
    const Table& child = Related(record);
    for (const Key& key : KeysOf(*child.own.after->definition)) {
      if (key.is_foreign() && key.parent_id == id) RunOnce(child, key);
    }
  }
}

/// A key that held with the others' versions of the attempt before can only have been broken by
/// what they did since. Checking that instead keeps a large commit from losing to small ones for
/// ever.
void KeyChecks::RunOnce(const Table& table, const Key& key) {
  const Check check{table.own.context.location, key.name};
  if (passed_.contains(check)) return;
  const Table& parent = key.is_foreign() ? ParentOf(table, key) : table;
  const auto ours = passed_earlier_.contains(check) ? StepOfOthers(table) : std::nullopt;
  const auto parents = ours && &parent != &table ? StepOfOthers(parent) : ours;
  const bool checks_others = ours && parents &&
                             BytesToCheck(*ours) + BytesToCheck(*parents) <
                                 BytesToCheck(table.own) + BytesToCheck(parent.own);
  const TableStep& step = checks_others ? *ours : table.own;
  if (key.is_foreign()) {
    RequireParents(step, key, checks_others ? *parents : parent.own, control_);
  } else {
    RequireUnique(step, key, control_);
  }
  passed_.insert(check);
}

std::optional<TableStep> KeyChecks::StepOfOthers(const Table& table) const {
  const TableStep& own = table.own;
  const auto earlier = earlier_tables_.find(own.context.location);
  if (earlier == earlier_tables_.end()) return std::nullopt;
  TableStep step{own.name, own.context, own.after->definition, own.after};
  bool has_only_rows = true;
  const bool is_readable = IsUndamaged([&] {
    for (Version version = earlier->second.committed->version + 1;
         has_only_rows && version <= table.committed->version; ++version) {
      const LogActions actions = ReadJsonLog(
          *own.context.store, own.context.LogFile(CommitName(version)), std::nullopt, 1);
      has_only_rows = !actions.metadata && !actions.protocol;
      // Where writers are not trusted, neither is their word that they only rewrote files.
      step.changed.append_range(ChangedDataFilesOf(actions.files, !own.context.trusts_footers));
    }
  });
  return is_readable && has_only_rows ? std::optional(std::move(step)) : std::nullopt;
}

}  // namespace fluvial::catalog

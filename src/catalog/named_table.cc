#include "catalog/named_table.h"

#include "base/text.h"
#include "catalog/commits/joint_commit.h"
#include "catalog/commits/key_checks.h"
#include "catalog/logs/adoption.h"
#include "catalog/logs/log_copy.h"

namespace fluvial::catalog {

TableContext NamedTable::Open(std::shared_ptr<Lake> lake, Name name, const std::string& location,
                              bool is_new) {
  const std::shared_ptr<CatalogLog> log = lake->LogAt(location, is_new);
  TableContext context = log->Context();
  context.manager = std::make_shared<NamedTable>(std::move(lake), std::move(name), log);
  return context;
}

Name NamedTable::name() const {
  const auto record = log_->is_new() ? std::nullopt : log_->record();
  return record ? record->name.value_or(name_) : name_;
}

void NamedTable::RequireNotDropped(const TableState& newest) const {
  const std::optional<TableRecord> record = log_->record();
  if (log_->is_new() && (record ? record->name != name_ : newest.definition != nullptr)) {
    Fail(ErrorCode::kTableExists,
         "cannot create {}: there is already a table at {}. Choose another location, or register "
         "that table.",
         Quoted(name_.ToString()), log_->location());
  }
  if (log_->is_new() || (record && record->name)) return;
  Fail(ErrorCode::kTableReplaced,
       "cannot commit to {}: the table was dropped after it was opened. Nothing was written.",
       Quoted(name_.ToString()));
}

bool NamedTable::IsRatified(const PendingCommit& commit, const Control& control) {
  if (commit.previous()->is_managed()) {
    FinishEntering(control);
    return true;
  }
  const bool is_entered = log_->Reload().has_value();
  RequireNotDropped(*commit.previous());
  return !is_entered && commit.has_changes() && commit.definition().IsManaged();
}

CommitResult NamedTable::Commit(PendingCommit& commit, const Control& control) {
  if (!IsRatified(commit, control)) return CommitByPath(commit, control);
  Participant alone{&commit};
  CommitTogether(*lake_, {&alone, 1}, control);
  return std::move(alone.result).value();
}

/// Storage decides which commit follows a version that is not managed, since other writers ask
/// nobody else. So the commit that makes a table managed also shuts those out.
CommitResult NamedTable::CommitByPath(PendingCommit& commit, const Control& control) {
  Registry& registry = lake_->registry();
  const TableDefinition& table = commit.definition();
  if (HasKeys(table)) {
    Fail(ErrorCode::kUnsupportedFeature,
         "{} cannot become managed and get keys in one commit. Set 'delta.feature.catalogManaged' "
         "first, or drop the table and create it anew.",
         Quoted(name().ToString()));
  }
  if (!log_->record()) {
    // The name comes first: one without a table is harmless, and the reverse would hide rows.
    ReportCommitting(control);
    registry.Ratify({.updates = {{.location = log_->location(), .new_name = name_}}});
    log_->Reload();
  }
  log_->MarkNamed();
  if (table.IsManaged()) {
    if (const auto twin = registry.ManagedTableWith(table.metadata.id);
        twin && twin->location != log_->location())
      FailManagedTwin(log_->location(), *twin);
    registry.MarkEntering(log_->record().value().id);
  }
  commit.ClaimPath(control);
  const StatePtr committed = commit.next();
  commit.NoteFailureOf("telling the catalog, which the next commit tries again,",
                       [&] { committed->is_managed() ? FinishEntering({}) : Record(*committed); });
  return commit.result();
}

void NamedTable::FinishEntering(const Control& control) {
  if (const auto seen = log_->record(); seen && seen->is_managed()) return;
  const std::optional<TableRecord> record = log_->Reload();
  if (record && record->name && record->care == Care::kEntering &&
      TableLog(PublishedPart(log_->by_path())).LatestOrEmpty()->is_managed())
    Adopt(*record, control);
}

void NamedTable::Adopt(const TableRecord& known, const Control& control) {
  Ratification request{.relied = {RelianceOn(known)}};
  request.updates.push_back(AdoptionOf(log_->by_path(), known, control));
  // If it is refused, someone else has done it.
  lake_->registry().Ratify(request);
  log_->Reload();
}

void NamedTable::Record(const TableState& state) {
  const std::optional<TableRecord> known = log_->Reload();
  if (!known || known->is_managed() || !state.definition || state.is_managed()) return;
  const bool is_same_table = known->delta_id == state.definition->metadata.id;
  if (is_same_table && known->version >= state.version) return;
  const TableContext context = log_->Context();
  lake_->registry().RecordExternal(*known, SummaryOf(context, state),
                                   EventsSince(context, known, state));
}

DefinitionPtr NamedTable::DefinitionOf(std::string_view text) {
  const Entry entry = lake_->RequireTable(Name::Parse(text));
  return lake_->ReaderOf(entry.table.value().location)->Latest()->definition;
}

void NamedTable::KeepLogFrom(const LogListing::Checkpoint& checkpoint) {
  TrimHeldLog(*log_, checkpoint);
}

std::vector<Problem> NamedTable::ProblemsOfLog(const Control& control) {
  return CompareLogs(*log_, control);
}

std::vector<Problem> NamedTable::ProblemsOfKeys(const Control& control) {
  TableLog log(log_->Context());
  KeyChecks keys(*lake_, control);
  while (true) {
    keys.Reset();
    keys.AddUnchecked(name().ToString(), log.context(), log.Latest());
    try {
      keys.Run();
      return {};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConstraintViolated &&
          error.code() != ErrorCode::kTableNotFound)
        throw;
      // Versions of different moments need not fit each other.
      if (keys.relied().size() == 1 || lake_->registry().AllHold(keys.relied())) {
        const std::string_view message = error.what();
        return {{error.code(), log_->location(),
                 std::string(message.substr(0, message.rfind("; nothing was"))) + "."}};
      }
    }
  }
}

RebuildLogResult NamedTable::RebuildLog(const RebuildLogOptions& options) {
  FinishEntering(options.control);
  std::optional<TableRecord> record = log_->Reload();
  if (record && record->is_managed()) RequireNotDisplaced(log_->by_path(), *record);
  if (record && record->is_managed() && options.adopt_newer &&
      log_->List(record->version).unratified) {
    Adopt(*record, options.control);
    record = log_->record();
    if (!record.value().is_managed()) return {record.value().version};
  }
  if (!record || !record->is_managed()) {
    Fail(ErrorCode::kUnsupportedFeature,
         "{} is an external table, so the catalog has no copy of its log. Restore the log from a "
         "backup.",
         Quoted(name().ToString()));
  }
  const std::int64_t files = RebuildStoredLog(*log_, options.control);
  return {log_->record().value_or(*record).version, files};
}

}  // namespace fluvial::catalog

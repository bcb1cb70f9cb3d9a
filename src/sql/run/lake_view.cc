#include "sql/run/lake_view.h"

#include "base/text.h"
#include "catalog/information.h"
#include "log/transaction.h"
#include "sql/parse/parse.h"

namespace fluvial::sql {

const Catalog& LakeView::catalog() const {
  if (session_.options.catalog) return *session_.options.catalog;
  Fail(ErrorCode::kUnsupportedFeature,
       "this needs a catalog, and there is none. Give one, such as lake.db (--catalog), or name "
       "tables by their paths, as in delta.`PATH`.");
}

catalog::Name LakeView::Qualified(std::string_view name) const {
  catalog();
  return catalog::Name::Parse(name, session_.schema);
}

LakeVersion LakeView::version() {
  if (session_.transaction) return session_.transaction->version;
  if (!version_) version_ = directory().Newest();
  return *version_;
}

const std::optional<catalog::Entry>& LakeView::Find(std::string_view name) {
  const catalog::Name qualified = Qualified(name);
  if (const auto found = found_.find(qualified); found != found_.end()) return found->second;
  return found_[qualified] = directory().Find(qualified, version());
}

const catalog::Entry& LakeView::Require(std::string_view name) {
  if (const auto& entry = Find(name)) return *entry;
  lake()->FailNoSuchTable(Qualified(name),
                          session_.transaction ? std::optional(version()) : std::nullopt);
}

bool LakeView::Has(std::string_view name) {
  return Qualified(name).schema == catalog::kInformationSchema || TouchedPartOf(name) != nullptr ||
         Find(name);
}

std::optional<View> LakeView::ViewOf(std::string_view name) {
  if (Has(name) && !Find(name)) return std::nullopt;
  const std::optional<catalog::ViewRecord>& record = Require(name).view;
  return record ? std::optional(ViewOfRecord(*record, *lake())) : std::nullopt;
}

BatchPtr LakeView::InformationOf(std::string_view name) {
  const catalog::Name qualified = Qualified(name);
  if (qualified.schema != catalog::kInformationSchema) return nullptr;
  return ReadInformation(directory(), qualified.table, version());
}

Table LakeView::TableOf(std::string_view name) {
  if (TouchedPartOf(name) != nullptr && !Find(name)) {
    Fail(ErrorCode::kVersionNotFound,
         "{} has no versions until this transaction commits. Read it as it is.",
         Quoted(Qualified(name).ToString()));
  }
  return TableOfEntry(catalog(), Require(name));
}

std::optional<Snapshot> LakeView::SnapshotOf(std::string_view name) {
  if (Transaction* part = PartOf(name)) {
    LogTransaction& log = Internals::LogOf(*part);
    log.RecordDefinitionRead();
    return Internals::MakeSnapshot(log.context(), log.view());
  }
  const catalog::Entry& entry = Require(name);
  const bool is_in_past = session_.transaction && !session_.transaction->changes;
  return entry.version || is_in_past ? std::optional(SnapshotOfEntry(catalog(), entry))
                                     : std::nullopt;
}

Transaction* LakeView::TouchedPartOf(std::string_view name) {
  LakeTransaction* changes = session_.changes();
  return changes != nullptr ? Internals::TouchedPartOf(*changes, Qualified(name)) : nullptr;
}

Transaction* LakeView::PartOf(std::string_view name) {
  if (Transaction* part = TouchedPartOf(name)) return part;
  LakeTransaction* changes = session_.changes();
  if (changes == nullptr) return nullptr;
  const auto& entry = Find(name);
  const bool is_managed = entry && entry->table && (entry->version || entry->table->is_managed());
  return is_managed ? &Internals::PartOf(*changes, entry.value().name, std::nullopt) : nullptr;
}

View ViewOfRecord(const catalog::ViewRecord& record, const catalog::Service& lake) {
  View view{ParseLoneQuery(record.query), record.columns, record.schema, record.selected,
            lake.is_served()};
  for (Query::Edit& edit : view.query.edits) {
    TableName* table = edit.relation ? &edit.relation->table : nullptr;
    if (table != nullptr && table->kind == TableName::Kind::kName)
      table->text = catalog::Name::Parse(table->text, record.schema).ToString();
  }
  return view;
}

}  // namespace fluvial::sql

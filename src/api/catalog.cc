#include "fluvial/catalog.h"

#include "api/catalog_internals.h"
#include "base/text.h"
#include "catalog/named_table.h"
#include "catalog/recovery.h"
#include "catalog/registering.h"

namespace fluvial {

using catalog::Name;
using catalog::NamedTable;

struct LakeSnapshot::Impl {
  Catalog catalog;
  LakeVersion version;
};

LakeSnapshot::LakeSnapshot(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

LakeVersion LakeSnapshot::version() const { return impl_->version; }

Snapshot LakeSnapshot::Open(std::string_view name) const {
  return AtBoundary([&] {
    const catalog::Lake& lake = *Internals::LakeOf(impl_->catalog);
    return SnapshotOfEntry(impl_->catalog, lake.RequireTable(Name::Parse(name), impl_->version));
  });
}

Catalog::Catalog(std::string_view uri, const TableOptions& options)
    : Catalog(
          AtBoundary([&] { return Internals::MakeCatalog(catalog::Lake::Open(uri, options)); })) {}

Catalog::Catalog(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

Table Catalog::Open(std::string_view name) const {
  return AtBoundary(
      [&] { return TableOfEntry(*this, impl_->lake->RequireTable(Name::Parse(name))); });
}

Table Catalog::Target(std::string_view name, const std::optional<std::string>& location) const {
  return AtBoundary([&] {
    const catalog::Lake& lake = *impl_->lake;
    const Name parsed = Name::Parse(name);
    const std::optional<std::string> given = location.transform(catalog::CatalogLocation);
    const bool is_occupied = given && TableLog(lake.ByPath(*given)).Exists();
    if (const auto entry = lake.registry().Find(parsed)) {
      if (entry->table && given.value_or(entry->table->location) == entry->table->location)
        return TableOfEntry(*this, *entry);
      Fail(ErrorCode::kTableExists,
           "there is already a {} {}{}. Choose another name, or drop that.",
           entry->view ? "view" : "table", Quoted(parsed.ToString()),
           entry->table ? ", at " + entry->table->location : "");
    }
    if (is_occupied) {
      Fail(ErrorCode::kTableExists,
           "there is already a table at {}. Choose another folder, or give that table the name, "
           "with CREATE TABLE ... LOCATION and no columns.",
           given.value());
    }
    // So that no rows are written in vain.
    if (given) lake.registry().RequireRoomFor(parsed, *given);
    return Internals::MakeTable(NamedTable::Open(
        impl_->lake, parsed, given ? *given : lake.PlaceFor(parsed), /*is_new=*/true));
  });
}

LakeSnapshot Catalog::Latest() const {
  return AtBoundary(
      [&] { return Internals::MakeLakeSnapshot(*this, impl_->lake->registry().Newest()); });
}

LakeSnapshot Catalog::AtVersion(LakeVersion version) const {
  if (const LakeVersion newest = Latest().version(); version < 0 || version > newest) {
    Fail(ErrorCode::kVersionNotFound, "there is no lake version {}. Choose one from 0 to {}.",
         version, newest);
  }
  return Internals::MakeLakeSnapshot(*this, version);
}

LakeSnapshot Catalog::AtTimestamp(Timestamp time) const {
  return AtBoundary([&] {
    return Internals::MakeLakeSnapshot(
        *this, impl_->lake->registry().VersionAt(time.time_since_epoch().count()));
  });
}

LakeTransaction Catalog::Begin(const TransactionOptions& options) const {
  return AtBoundary(
      [&] { return Internals::MakeLakeTransaction(*this, Latest().version(), options); });
}

RegisterResult Catalog::Register(std::string_view location, const RegisterOptions& options) const {
  return AtBoundary(
      [&] { return RegisterFolder(impl_->lake, catalog::CatalogLocation(location), options); });
}

void Catalog::Backup(const std::string& file) const {
  AtBoundary([&] { impl_->lake->registry().Backup(file); });
}

std::vector<std::string> Catalog::Restore(const std::string& file) const {
  return AtBoundary([&] { return RestoreCatalog(impl_->lake, file); });
}

Catalog Internals::MakeCatalog(std::shared_ptr<catalog::Lake> lake) {
  return Catalog(std::make_shared<Catalog::Impl>(std::move(lake)));
}

LakeSnapshot Internals::MakeLakeSnapshot(const Catalog& catalog, std::int64_t version) {
  return LakeSnapshot(std::make_shared<const LakeSnapshot::Impl>(catalog, version));
}

const std::shared_ptr<catalog::Lake>& Internals::LakeOf(const Catalog& catalog) {
  return catalog.impl_->lake;
}

Table Internals::KeptTable(const Catalog& catalog, const std::string& location,
                           const std::function<Table()>& open) {
  Catalog::Impl& impl = *catalog.impl_;
  const std::scoped_lock lock(impl.mutex);
  if (const auto found = impl.opened.find(location); found != impl.opened.end())
    return found->second;
  if (impl.opened.size() == catalog::kMaxKeptTables) impl.opened.clear();
  return impl.opened.emplace(location, open()).first->second;
}

Table TableOfEntry(const Catalog& catalog, const catalog::Entry& entry) {
  RequireIsTable(entry);
  const catalog::TableRecord& record = entry.table.value();
  return Internals::KeptTable(catalog, record.location, [&] {
    return Internals::MakeTable(NamedTable::Open(Internals::LakeOf(catalog), entry.name,
                                                 record.location, /*is_new=*/false));
  });
}

Snapshot SnapshotOfEntry(const Catalog& catalog, const catalog::Entry& entry) {
  const Table table = TableOfEntry(catalog, entry);
  if (entry.version) {
    Snapshot snapshot = table.AtVersion(*entry.version);
    if (Internals::StateOf(snapshot)->definition->metadata.id == entry.delta_id) return snapshot;
    Fail(ErrorCode::kVersionNotFound,
         "another table has since taken the place of {}. Read a newer lake version.",
         Quoted(entry.name.ToString()));
  }
  Fail(ErrorCode::kUnsupportedFeature,
       "{} was an external table at that lake version, and only the versions of managed tables are "
       "tied to the lake's. Read it by itself, with a version or time of its own.",
       Quoted(entry.name.ToString()));
}

}  // namespace fluvial

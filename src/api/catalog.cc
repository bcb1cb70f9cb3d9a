#include "fluvial/catalog.h"

#include "api/catalog_internals.h"
#include "base/text.h"

namespace fluvial {

using catalog::Name;

struct LakeSnapshot::Impl {
  Catalog catalog;
  LakeVersion version;
};

LakeSnapshot::LakeSnapshot(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

LakeVersion LakeSnapshot::version() const { return impl_->version; }

Snapshot LakeSnapshot::Open(std::string_view name) const {
  return AtBoundary([&] {
    const catalog::Service& lake = *Internals::LakeOf(impl_->catalog);
    return SnapshotOfEntry(impl_->catalog, lake.RequireTable(Name::Parse(name), impl_->version));
  });
}

Catalog::Catalog(std::string_view uri, const TableOptions& options)
    : Catalog(AtBoundary(
          [&] { return Internals::MakeCatalog(catalog::Service::Open(uri, options)); })) {}

Catalog::Catalog(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

Table Catalog::Open(std::string_view name) const {
  return AtBoundary(
      [&] { return TableOfEntry(*this, impl_->lake->RequireTable(Name::Parse(name))); });
}

Table Catalog::Target(std::string_view name, const std::optional<std::string>& location) const {
  return AtBoundary([&] {
    catalog::Service& lake = *impl_->lake;
    const Name parsed = Name::Parse(name);
    const catalog::Target target = lake.TargetOf(
        parsed,
        location.transform([&](const std::string& text) { return lake.LocationFrom(text); }));
    const auto open = [&] { return Internals::MakeTable(lake.OpenTable(parsed, target)); };
    return target.is_new ? open() : Internals::KeptTable(*this, target.location, open);
  });
}

LakeSnapshot Catalog::Latest() const {
  return AtBoundary(
      [&] { return Internals::MakeLakeSnapshot(*this, impl_->lake->directory().Newest()); });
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
        *this, impl_->lake->directory().VersionAt(time.time_since_epoch().count()));
  });
}

LakeTransaction Catalog::Begin(const TransactionOptions& options) const {
  return AtBoundary(
      [&] { return Internals::MakeLakeTransaction(*this, Latest().version(), options); });
}

RegisterResult Catalog::Register(std::string_view location, const RegisterOptions& options) const {
  return AtBoundary(
      [&] { return impl_->lake->RegisterAll(impl_->lake->LocationFrom(location), options); });
}

void Catalog::Backup(const std::string& file) const {
  AtBoundary([&] { impl_->lake->Backup(file); });
}

std::vector<std::string> Catalog::Restore(const std::string& file) const {
  return AtBoundary([&] { return impl_->lake->Restore(file); });
}

Catalog Internals::MakeCatalog(std::shared_ptr<catalog::Service> lake) {
  return Catalog(std::make_shared<Catalog::Impl>(std::move(lake)));
}

LakeSnapshot Internals::MakeLakeSnapshot(const Catalog& catalog, std::int64_t version) {
  return LakeSnapshot(std::make_shared<const LakeSnapshot::Impl>(catalog, version));
}

const std::shared_ptr<catalog::Service>& Internals::LakeOf(const Catalog& catalog) {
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
    return Internals::MakeTable(
        Internals::LakeOf(catalog)->OpenTable(entry.name, {record.location}));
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

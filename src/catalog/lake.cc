#include "catalog/lake.h"

#include <filesystem>

#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "catalog/logs/catalog_log.h"

namespace fluvial::catalog {
namespace {

Lake::Storage StorageWith(const TableOptions& options) {
  return [environment = SystemEnvironment(), resources = Resolve(options.resources),
          settings = options.storage_options](const std::string& location) {
    return TableContext::AtPath(location, StoreFor(location, environment, settings), environment,
                                resources);
  };
}

}  // namespace

std::shared_ptr<Lake> Lake::Open(std::string_view uri, const TableOptions& options) {
  Storage storage = StorageWith(options);
  const DatabaseAddress address(uri);
  Registry::Place place{address.shown};
  if (!address.sqlite_path.empty()) {
    place.folder = ParentOf(address.sqlite_path);
    if (place.folder == "/") place.folder.clear();
    place.warehouse =
        std::filesystem::path(address.sqlite_path).replace_extension().native() + "-tables";
  }
  return std::make_shared<Lake>(
      std::make_shared<Registry>(OpenDatabase(address), std::move(place), SystemEnvironment()),
      std::move(storage));
}

std::shared_ptr<Lake> Lake::With(const TableOptions& options) const {
  return std::make_shared<Lake>(registry_, StorageWith(options));
}

std::shared_ptr<CatalogLog> Lake::LogAt(const std::string& location, bool is_new) const {
  return std::make_shared<CatalogLog>(registry_, ByPath(location), is_new);
}

std::shared_ptr<TableLog> Lake::ReaderOf(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = readers_.find(location); found != readers_.end()) return found->second;
  if (readers_.size() == kMaxKeptTables) readers_.clear();
  return readers_[location] =
             std::make_shared<TableLog>(LogAt(location, /*is_new=*/false)->Context());
}

Entry Lake::RequireTable(const Name& name, std::optional<LakeVersion> at) const {
  std::optional<Entry> entry = registry_->Find(name, at);
  if (!entry) FailNoSuchTable(name, at);
  RequireIsTable(*entry);
  return *std::move(entry);
}

void Lake::FailNoSuchTable(const Name& name, std::optional<LakeVersion> at) const {
  if (name.schema == kInformationSchema)
    Fail(ErrorCode::kTableNotFound, "{} is no Delta table. Read it with a query (fluvial sql).",
         Quoted(name.ToString()));
  Fail(ErrorCode::kTableNotFound,
       "the catalog {} has no table {}{}. SHOW TABLES lists those that it has.", registry_->shown(),
       Quoted(name.ToString()), at ? std::format(" at lake version {}", *at) : "");
}

std::string Lake::PlaceFor(const Name& name) const {
  const std::optional<std::string> folder = registry_->RequireSchema(name.schema).location;
  if (!folder) {
    Fail(ErrorCode::kInvalidArgument,
         "the catalog does not say where to put {}. Give the table a LOCATION, or all new tables "
         "one with: ALTER CATALOG SET LOCATION 'FOLDER OR URI'",
         Quoted(name.ToString()));
  }
  for (int count = 1;; ++count) {
    const std::string place =
        RealLocation(*folder + "/" + name.table + (count > 1 ? std::format("-{}", count) : ""));
    // A table's name is entered before its log is there, so this order cannot miss a rival's.
    const bool has_log = TableLog(ByPath(place)).Exists();
    const std::optional<TableRecord> there = registry_->TableAt(place);
    if (there ? there->name == name : !has_log) return place;
  }
}

std::string CatalogLocation(std::string_view text) {
  std::string location = RealLocation(LocationOf(text));
  // Spark's spelling must not pass for another place.
  return location.starts_with("s3a://") ? location.erase(2, 1) : location;
}

void RequireIsTable(const Entry& entry) {
  if (entry.view) {
    Fail(ErrorCode::kTableNotFound,
         "{} is a view, and this needs a table. Read it with a query (fluvial sql).",
         Quoted(entry.name.ToString()));
  }
  if (entry.table.value().care == Care::kPurged) {
    Fail(ErrorCode::kTableNotFound,
         "{} has since been dropped, and its files are gone. Read a newer lake version.",
         Quoted(entry.name.ToString()));
  }
}

}  // namespace fluvial::catalog

#include "catalog/lake.h"

#include <filesystem>

#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "catalog/commits/joint_commit.h"
#include "catalog/named_table.h"
#include "catalog/recovery.h"
#include "catalog/registering.h"

namespace fluvial::catalog {

Lake::Storage Lake::StorageWith(const TableOptions& options) {
  return [environment = SystemEnvironment(), resources = Resolve(options.resources),
          settings = options.storage_options](const std::string& location) {
    return TableContext::AtPath(location, StoreFor(location, environment, settings), environment,
                                resources);
  };
}

std::shared_ptr<Lake> Lake::Open(std::string_view uri, Storage storage) {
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

std::shared_ptr<Lake> Lake::For(const std::string& user) const {
  auto acting = std::make_shared<Lake>(registry_->For(user), storage_);
  acting->readers_ = readers_;
  return acting;
}

std::shared_ptr<Service> Lake::With(const TableOptions& options) const {
  return std::make_shared<Lake>(registry_, StorageWith(options));
}

std::shared_ptr<CatalogLog> Lake::LogAt(const std::string& location, bool is_new) const {
  return std::make_shared<CatalogLog>(registry_, ByPath(location), is_new);
}

std::shared_ptr<TableLog> Lake::ReaderOf(const std::string& location) {
  const std::scoped_lock lock(readers_->mutex);
  auto& readers = readers_->by_location;
  if (const auto found = readers.find(location); found != readers.end()) return found->second;
  if (readers.size() == kMaxKeptTables) readers.clear();
  return readers[location] =
             std::make_shared<TableLog>(LogAt(location, /*is_new=*/false)->Context());
}

std::string Lake::PlaceFor(const Name& name,
                           const std::function<bool(const std::string&)>& is_free) const {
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
    if (is_free(place)) return place;
  }
}

std::string Lake::LocationFrom(std::string_view text) const {
  std::string location = RealLocation(LocationOf(text));
  // Spark's spelling must not pass for another place.
  return location.starts_with("s3a://") ? location.erase(2, 1) : location;
}

Target Lake::TargetOf(const Name& name, const std::optional<std::string>& location) {
  const bool is_occupied = location && TableLog(ByPath(*location)).Exists();
  if (const auto entry = registry_->Find(name, std::nullopt)) {
    if (entry->table && location.value_or(entry->table->location) == entry->table->location)
      return {entry->table->location};
    Fail(ErrorCode::kTableExists, "there is already a {} {}{}. Choose another name, or drop that.",
         entry->view ? "view" : "table", Quoted(name.ToString()),
         entry->table ? ", at " + entry->table->location : "");
  }
  if (is_occupied) {
    Fail(ErrorCode::kTableExists,
         "there is already a table at {}. Choose another folder, or give that table the name, "
         "with CREATE TABLE ... LOCATION and no columns.",
         location.value());
  }
  if (location) {
    // So that no rows are written in vain.
    registry_->RequireRoomFor(name, *location);
    return {*location, /*is_new=*/true};
  }
  // Writers that race to create it get the same folder.
  const auto is_free = [&](const std::string& place) {
    // A table's name is entered before its log is there, so this order cannot miss a rival's.
    const bool has_log = TableLog(ByPath(place)).Exists();
    const std::optional<TableRecord> there = registry_->TableAt(place);
    return there ? there->name == name : !has_log;
  };
  return {PlaceFor(name, is_free), /*is_new=*/true};
}

TableContext Lake::OpenTable(const Name& name, const Target& target) {
  return NamedTable::Open(shared_from_this(), name, target.location, target.is_new);
}

LakeVersion Lake::Commit(std::span<Participant> participants, const Control& control) {
  return CommitTogether(*this, participants, control);
}

void Lake::DropAll(const Drop& drop, const Control& control) {
  DropTables(shared_from_this(), drop, control);
}

bool Lake::Register(const Name& name, const std::string& location, const Control& control) {
  return RegisterTable(shared_from_this(), name, location, /*takes_over=*/false, control);
}

RegisterResult Lake::RegisterAll(const std::string& folder, const RegisterOptions& options) {
  return RegisterFolder(shared_from_this(), folder, options);
}

void Lake::Refresh(const TableRecord& table, const Control& control) {
  if (table.name) Register(*table.name, table.location, control);
}

std::vector<std::string> Lake::Restore(const std::string& file) {
  return RestoreCatalog(shared_from_this(), file);
}

}  // namespace fluvial::catalog

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "catalog/registry/registry.h"
#include "catalog/service.h"
#include "log/table_log.h"

namespace fluvial::catalog {

class CatalogLog;

/// A catalog's registry, and the way to its tables' storage.
class Lake final : public Service, public std::enable_shared_from_this<Lake> {
 public:
  /// Gives the context of a location, as if it were in no catalog.
  using Storage = std::function<TableContext(const std::string& location)>;

  static Storage StorageWith(const TableOptions& options);
  /// `uri` is that of a database.
  static std::shared_ptr<Lake> Open(std::string_view uri, Storage storage);

  Lake(std::shared_ptr<Registry> registry, Storage storage)
      : registry_(std::move(registry)), storage_(std::move(storage)) {}

  /// As Registry::For.
  std::shared_ptr<Lake> For(const std::string& user) const;

  Registry& registry() const { return *registry_; }
  TableContext ByPath(const std::string& location) const { return storage_(location); }
  std::shared_ptr<CatalogLog> LogAt(const std::string& location, bool is_new) const;

  /// For reading a table on another's behalf. It is kept, so that the next time costs less.
  std::shared_ptr<TableLog> ReaderOf(const std::string& location);

  /// The first folder for a new table that `is_free` holds for.
  std::string PlaceFor(const Name& name,
                       const std::function<bool(const std::string&)>& is_free) const;

  std::shared_ptr<Service> With(const TableOptions& options) const override;
  Directory& directory() const override { return *registry_; }
  std::string LocationFrom(std::string_view text) const override;
  Target TargetOf(const Name& name, const std::optional<std::string>& location) override;
  TableContext OpenTable(const Name& name, const Target& target) override;
  LakeVersion Commit(std::span<Participant> participants, const Control& control) override;
  void DropAll(const Drop& drop, const Control& control) override;
  bool Register(const Name& name, const std::string& location, const Control& control) override;
  RegisterResult RegisterAll(const std::string& folder, const RegisterOptions& options) override;
  void Refresh(const TableRecord& table, const Control& control) override;
  void Backup(const std::string& file) override { registry_->Backup(file); }
  std::vector<std::string> Restore(const std::string& file) override;

 private:
  struct Readers {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<TableLog>> by_location;
  };

  std::shared_ptr<Registry> registry_;
  Storage storage_;
  std::shared_ptr<Readers> readers_ = std::make_shared<Readers>();
};

}  // namespace fluvial::catalog

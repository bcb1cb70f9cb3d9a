#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "catalog/registry/registry.h"
#include "log/table_log.h"

namespace fluvial::catalog {

class CatalogLog;

/// A catalog's registry, and the way to its tables' storage. Threads may share it.
class Lake {
 public:
  /// Gives the context of a location, as if it were in no catalog.
  using Storage = std::function<TableContext(const std::string& location)>;

  static std::shared_ptr<Lake> Open(std::string_view uri, const TableOptions& options);

  Lake(std::shared_ptr<Registry> registry, Storage storage)
      : registry_(std::move(registry)), storage_(std::move(storage)) {}

  /// The same catalog, whose tables are reached in another way.
  std::shared_ptr<Lake> With(const TableOptions& options) const;

  Registry& registry() const { return *registry_; }
  TableContext ByPath(const std::string& location) const { return storage_(location); }
  std::shared_ptr<CatalogLog> LogAt(const std::string& location, bool is_new) const;

  /// For reading a table on another's behalf. It is kept, so that the next time costs less.
  std::shared_ptr<TableLog> ReaderOf(const std::string& location);

  /// Throws kTableNotFound unless it is a table's name, at that lake version or now.
  Entry RequireTable(const Name& name, std::optional<LakeVersion> at = std::nullopt) const;

  [[noreturn]] void FailNoSuchTable(const Name& name, std::optional<LakeVersion> at) const;

  /// The folder for a new table. Writers that race to create it get the same one.
  std::string PlaceFor(const Name& name) const;

 private:
  std::shared_ptr<Registry> registry_;
  Storage storage_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<TableLog>> readers_;
};

/// How many tables are kept open, with their newest versions in memory.
inline constexpr std::size_t kMaxKeptTables = 64;

/// The form in which a catalog has a location that a user gave.
std::string CatalogLocation(std::string_view text);

/// Throws kTableNotFound for a view.
void RequireIsTable(const Entry& entry);

}  // namespace fluvial::catalog

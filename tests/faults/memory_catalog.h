#pragma once

#include <mutex>

#include "api/catalog_internals.h"
#include "catalog/lake.h"
#include "faulty_store.h"

namespace fluvial {

/// A catalog's database in memory, which knows what a power cut would leave.
class MemoryDatabase {
 public:
  MemoryDatabase();

  /// It then reports a commit whose reply is lost as one that failed.
  bool hides_doubt = false;

  std::shared_ptr<MemoryDatabase> Copy();
  void CutPower();

  /// Unless it `lasts`, the work is undone.
  void Transact(catalog::Access access, const std::function<void(catalog::Connection&)>& work,
                bool lasts = true);

 private:
  std::mutex mutex_;
  std::unique_ptr<catalog::Connection> connection_;
};

/// One process's way to a catalog and its tables. `decide` also gets the database's requests, at
/// the location "catalog": "ratify", "note" for a write that is not synced, "query", and "open" for
/// a single read. Making it takes none.
Catalog MakeFaultyCatalog(const std::shared_ptr<MemoryDatabase>& database,
                          const std::function<Fault(const Request&)>& decide,
                          const std::shared_ptr<Environment>& environment, bool is_remote,
                          catalog::Lake::Storage storage);

/// Where that catalog puts a table.
std::string LocationInLake(bool is_remote, const std::string& name);

inline constexpr const char* kManaged = "delta.feature.catalogManaged";

}  // namespace fluvial

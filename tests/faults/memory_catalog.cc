#include "memory_catalog.h"

#include "catalog/registry/layout.h"

namespace fluvial {
namespace {

using catalog::Access;
using catalog::Connection;

class FaultyDatabase final : public catalog::Database {
 public:
  explicit FaultyDatabase(std::shared_ptr<MemoryDatabase> database)
      : database_(std::move(database)) {}

  std::function<Fault(const Request&)> decide = NoFault;

  void Transact(Access access, const std::function<void(Connection&)>& work) override {
    constexpr std::array kVerbs = {"open", "query", "ratify", "note"};
    const Fault fault = decide({kVerbs.at(std::to_underlying(access)), "catalog"});
    const bool reaches_commit = fault != Fault::kRefusal && access >= Access::kWrite;
    if (fault == Fault::kNone || reaches_commit)
      database_->Transact(access, work, fault != Fault::kLostRequest);
    if (fault == Fault::kNone) return;
    if (reaches_commit && !database_->hides_doubt)
      throw UncertainWrite("the catalog did not reply.");
    throw Error(ErrorCode::kStorageFailure, "the catalog failed.");
  }

 private:
  std::shared_ptr<MemoryDatabase> database_;
};

std::string WarehouseOf(bool is_remote) {
  return std::format("{}/lake", is_remote ? kRemoteDisk : "");
}

}  // namespace

// What is not synced lies in a transaction that stays open.
MemoryDatabase::MemoryDatabase()
    : connection_(ConnectToSqlite(":memory:", catalog::SqliteUse::kCreateCatalog)) {
  Migrate(*connection_, "memory");
  connection_->Run("BEGIN");
}

std::shared_ptr<MemoryDatabase> MemoryDatabase::Copy() {
  const std::scoped_lock lock(mutex_);
  auto copy = std::make_shared<MemoryDatabase>();
  copy->Transact(Access::kWrite,
                 [&](Connection& to) { CopyTables(*connection_, to, std::identity()); });
  return copy;
}

void MemoryDatabase::CutPower() {
  const std::scoped_lock lock(mutex_);
  connection_->Run("ROLLBACK");
  connection_->Run("BEGIN");
}

void MemoryDatabase::Transact(Access access, const std::function<void(Connection&)>& work,
                              bool lasts) {
  const std::scoped_lock lock(mutex_);
  const auto end = [this](bool keeps) {
    if (!keeps) connection_->Run("ROLLBACK TO work");
    connection_->Run("RELEASE work");
  };
  connection_->Run("SAVEPOINT work");
  try {
    work(*connection_);
  } catch (...) {
    end(false);
    throw;
  }
  end(lasts);
  if (access != Access::kWrite || !lasts) return;
  connection_->Run("COMMIT");
  connection_->Run("BEGIN");
}

Catalog MakeFaultyCatalog(const std::shared_ptr<MemoryDatabase>& database,
                          const std::function<Fault(const Request&)>& decide,
                          const std::shared_ptr<Environment>& environment, bool is_remote,
                          catalog::Lake::Storage storage) {
  const auto faulty = std::make_shared<FaultyDatabase>(database);
  const auto registry = std::make_shared<catalog::Registry>(
      faulty, catalog::Registry::Place{"memory", "", WarehouseOf(is_remote)}, environment);
  faulty->decide = decide;
  return Internals::MakeCatalog(std::make_shared<catalog::Lake>(registry, std::move(storage)));
}

std::string LocationInLake(bool is_remote, const std::string& name) {
  return WarehouseOf(is_remote) + "/default/" + name;
}

}  // namespace fluvial

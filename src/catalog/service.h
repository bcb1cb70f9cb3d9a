#pragma once

#include <memory>
#include <span>

#include "catalog/registry/directory.h"
#include "log/pending_commit.h"
#include "log/table_manager.h"

namespace fluvial::catalog {

/// The manager of a table that was opened by name.
class CatalogTable : public TableManager {
 public:
  static CatalogTable& Of(const TableContext& context) {
    return dynamic_cast<CatalogTable&>(*context.manager);
  }

  /// As it is now, as far as this knows.
  virtual Name name() const = 0;
  /// Whether its first commit is to enter it.
  virtual bool is_new() const = 0;
  /// `newest` is what the log's last listing led to.
  virtual void RequireNotDropped(const TableState& newest) const = 0;
  /// Takes in the log of a table whose conversion has got as far as its commit.
  virtual void FinishEntering(const Control& control) = 0;

  bool HasName(std::string_view text) final { return Name::Parse(text) == name(); }
};

/// A table that a transaction has changed or read.
struct Participant {
  PendingCommit* commit;
  /// Filled in if it is changed.
  std::optional<CommitResult> result;

  CatalogTable& table() const { return CatalogTable::Of(commit->context()); }
};

/// Where a write to a name goes.
struct Target {
  std::string location;
  bool is_new = false;
};

/// A catalog and its tables' storage: a Lake that this process holds, or a ServedLake. Threads may
/// share it.
class Service {
 public:
  static std::shared_ptr<Service> Open(std::string_view uri, const TableOptions& options);

  virtual ~Service() = default;

  /// Whether its users need not trust one another.
  virtual bool is_served() const { return false; }

  /// The same catalog, whose tables are reached in another way.
  virtual std::shared_ptr<Service> With(const TableOptions& options) const = 0;
  virtual Directory& directory() const = 0;

  /// The form in which the other calls take a location that a user gave.
  virtual std::string LocationFrom(std::string_view text) const = 0;

  /// As Catalog::Target.
  virtual Target TargetOf(const Name& name, const std::optional<std::string>& location) = 0;
  virtual TableContext OpenTable(const Name& name, const Target& target) = 0;

  /// Commits the changes of managed tables as one lake version, which it returns, after whatever
  /// they do not conflict with.
  virtual LakeVersion Commit(std::span<Participant> participants, const Control& control) = 0;

  /// Forgets the names, all at once. If it purges, it then deletes the tables' files.
  virtual void DropAll(const Drop& drop, const Control& control) = 0;
  /// Enters the table at a location, or brings back the one that was dropped there. Returns false
  /// if it has this name already.
  virtual bool Register(const Name& name, const std::string& location, const Control& control) = 0;
  /// As Catalog::Register.
  virtual RegisterResult RegisterAll(const std::string& folder, const RegisterOptions& options) = 0;
  /// Brings what the catalog knows of a table up to date.
  virtual void Refresh(const TableRecord& table, const Control& control) = 0;

  // As Catalog's.
  virtual void Backup(const std::string& file) = 0;
  virtual std::vector<std::string> Restore(const std::string& file) = 0;

  /// Throws kTableNotFound unless it is a table's name, at that lake version or now.
  Entry RequireTable(const Name& name, std::optional<LakeVersion> at = std::nullopt) const;

  [[noreturn]] void FailNoSuchTable(const Name& name, std::optional<LakeVersion> at) const;
};

/// How many tables are kept open, with their newest versions in memory.
inline constexpr std::size_t kMaxKeptTables = 64;

/// Throws kTableNotFound for a view.
void RequireIsTable(const Entry& entry);

}  // namespace fluvial::catalog

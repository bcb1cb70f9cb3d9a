#pragma once

#include <functional>
#include <memory>

#include "base/environment.h"
#include "catalog/database/database.h"
#include "catalog/registry/records.h"

namespace fluvial::catalog {

/// The rows of information_schema's tables, as objects.
enum class Report { kSchemas, kTables, kDefinitions, kHistory };

/// All that a catalog stores. Each call is one transaction of its database, and none touches a
/// table's storage. Calls that change something throw kCommitStateUnknown if they cannot tell
/// whether they did. Threads may share it.
class Registry {
 public:
  struct Place {
    /// For messages.
    std::string shown;
    /// That of a SQLite file, or else empty.
    std::string folder;
    /// Where schemas go until the catalog is given a location.
    std::optional<std::string> warehouse;
  };

  /// Creates or migrates the database's tables.
  Registry(std::shared_ptr<Database> database, Place place,
           std::shared_ptr<Environment> environment);

  const std::string& shown() const { return place_.shown; }

  LakeVersion Newest();
  /// Throws kVersionNotFound.
  LakeVersion VersionAt(std::int64_t millis);

  // Names: registry_names.cc.

  /// By default at the newest lake version.
  std::optional<Entry> Find(const Name& name, std::optional<LakeVersion> at = std::nullopt);
  /// Throws kSchemaNotFound.
  SchemaRecord RequireSchema(const std::string& name);
  /// These return whether they did anything.
  bool CreateSchema(const SchemaRecord& schema);
  bool DropView(const Name& name);
  /// Without a schema, of the catalog.
  void SetLocation(const std::optional<std::string>& schema, const std::string& location);
  void CreateView(const Name& name, const ViewRecord& view, bool replaces);
  void Rename(const Name& from, const Name& to);

  // Tables and their logs: registry_tables.cc.

  /// It may be a dropped one.
  std::optional<TableRecord> TableAt(const std::string& location);
  std::optional<TableRecord> ManagedTableWith(const std::string& delta_id);
  /// Dropped ones too.
  std::vector<TableRecord> ManagedTables();
  /// The tables with a foreign key onto this one, by location.
  std::vector<TableRecord> ChildrenOf(const std::string& delta_id);

  bool RefersToOthers(std::int64_t table_id);

  HeldListing ListLog(const std::string& location, Version first, Version last = INT64_MAX);
  std::optional<std::string> ReadLogFile(std::int64_t table_id, Version version,
                                         const std::string& name);

  /// Throws what entering such a table would.
  void RequireRoomFor(const Name& name, const std::string& location);

  /// Absent if something that it relies on is no longer so, or a table that it enters is there.
  std::optional<LakeVersion> Ratify(const Ratification& request);
  bool AllHold(std::span<const Reliance> relied);

  /// For a managed table whose files are gone: drops it, whatever refers to it.
  void Forget(const TableRecord& table);

  // These make no lake version.
  void MarkEntering(std::int64_t table_id);
  void MarkPublished(std::int64_t table_id, Version version);
  /// Does nothing if the table is managed, or a newer version has been recorded since `seen`.
  void RecordExternal(const TableRecord& seen, const Summary& summary,
                      std::span<const Event> events);
  /// Holds the files of a checkpoint in place of all that is older.
  void TrimLog(std::int64_t table_id, Version version, std::span<const NewLogFile> checkpoint);

  // The whole of it: registry_reports.cc and registry_backup.cc.

  std::vector<Json> Read(Report report, std::optional<LakeVersion> at);
  void Backup(const std::string& file);
  /// Returns a notice, or nothing.
  std::string Restore(const std::string& file);

 private:
  /// A transaction that makes a lake version.
  struct Step {
    Connection& connection;
    LakeVersion version;
    std::int64_t millis;
  };

  template <typename Work>
  auto With(Access access, const Work& work) {
    std::optional<decltype(work(std::declval<Connection&>()))> result;
    database_->Transact(access, [&](Connection& connection) { result.emplace(work(connection)); });
    return std::move(result).value();
  }

  /// `work` may be run again. If it returns false it has changed nothing, and no version is made.
  std::optional<LakeVersion> Advance(const std::function<bool(Step&)>& work);
  /// For a change to a name.
  static void Audit(Step& step, const char* operation, const std::optional<std::string>& schema,
                    const std::optional<std::string>& name,
                    std::optional<std::int64_t> table_id = {},
                    const Json& parameters = Json::object());

  std::string Stored(const std::string& location) const;
  std::string Located(const std::string& stored) const;

  TableRecord RecordOf(const Row& row) const;
  /// `condition` is on the table t.
  std::vector<TableRecord> TablesWhere(Connection& connection, const std::string& condition,
                                       const Row& arguments) const;
  std::optional<TableRecord> TableAt(Connection& connection, const std::string& location) const;
  std::vector<TableRecord> ChildrenOf(Connection& connection, const std::string& delta_id) const;
  std::optional<Entry> Find(Connection& connection, const Name& name, LakeVersion at) const;
  std::optional<SchemaRecord> FindSchema(Connection& connection, const std::string& name) const;
  SchemaRecord RequireSchema(Connection& connection, const std::string& name) const;
  /// Throws kSchemaNotFound or kTableExists.
  void GiveName(Step& step, const Name& name, std::optional<std::int64_t> table_id,
                const std::optional<std::string>& view_json) const;
  static void EndName(Step& step, const Name& name);

  bool Holds(Connection& connection, const Reliance& reliance) const;
  void RequireNoOverlap(Connection& connection, const std::string& location) const;
  TableRecord Enter(Step& step, const TableUpdate& update) const;
  void Apply(Step& step, const TableUpdate& update) const;
  void DropTable(Step& step, const TableRecord& seen, bool purges) const;
  void DropSchema(Step& step, const std::string& name, bool drops_views) const;

  std::shared_ptr<Database> database_;
  Place place_;
  std::shared_ptr<Environment> environment_;
};

/// The `until` of a name that holds now.
inline constexpr LakeVersion kForever = INT64_MAX;
/// Stands for the newest lake version, whichever that is.
inline constexpr LakeVersion kNow = kForever - 1;

ViewRecord ParseView(const std::string& json);

[[noreturn]] void FailManagedTwin(const std::string& location, const TableRecord& twin);

}  // namespace fluvial::catalog

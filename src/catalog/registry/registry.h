#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/environment.h"
#include "catalog/database/database.h"
#include "catalog/registry/directory.h"

namespace fluvial::catalog {

/// All that a catalog stores. Each call is one transaction of its database, and none touches a
/// table's storage.
class Registry final : public Directory {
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

  /// The same, acting for a server's user, who is named in the history and owns what it creates.
  std::shared_ptr<Registry> For(const std::string& user) const;
  std::string user() const { return user_ ? *user_ : SystemUserName(); }

  const std::string& shown() const override { return place_.shown; }
  LakeVersion Newest() override;
  LakeVersion VersionAt(std::int64_t millis) override;

  // Names: registry_names.cc.

  std::optional<Entry> Find(const Name& name, std::optional<LakeVersion> at) override;
  SchemaRecord RequireSchema(const std::string& name) override;
  bool CreateSchema(const SchemaRecord& schema) override;
  bool DropView(const Name& name) override;
  void SetLocation(const std::optional<std::string>& schema, const std::string& location) override;
  void CreateView(const Name& name, const ViewRecord& view, bool replaces) override;
  void Rename(const Name& from, const Name& to) override;

  // Users and tokens: registry_principals.cc.

  bool CreatePrincipal(const Principal& principal) override;
  bool DropPrincipal(const Principal& principal) override;
  void SetMember(const std::string& group, const std::string& user, bool is_member) override;
  NewToken CreateToken(const TokenRequest& request) override;
  void DropToken(const std::string& id) override;
  /// Absent for a token that is unknown, revoked or expired.
  std::optional<Identity> Authenticate(std::string_view secret);
  /// If the catalog has no administrator, makes `user` one, and returns a token for it.
  std::optional<NewToken> Inaugurate(const std::string& user);

  // Grants: registry_grants.cc.

  void ChangeGrants(const GrantChange& change) override;
  void SetOwner(const Subject& subject, const std::string& principal) override;
  /// Throws kSchemaNotFound or kTableNotFound.
  Securable Resolve(const Subject& subject);
  /// What a user and its groups hold, by key. Without `on`, on anything.
  std::multimap<std::string, Privilege> GrantsTo(const std::string& user,
                                                 const std::optional<Securable>& on);
  /// It makes no lake version.
  void RecordRefusal(const std::optional<std::string>& user, const Json& parameters);

  // Tables and their logs: registry_tables.cc.

  /// It may be a dropped one.
  std::optional<TableRecord> TableAt(const std::string& location);
  std::optional<TableRecord> TableWith(std::int64_t id);
  std::optional<TableRecord> ManagedTableWith(const std::string& delta_id);
  /// Dropped ones too.
  std::vector<TableRecord> ManagedTables();
  /// The tables with a foreign key onto this one, by location.
  std::vector<TableRecord> ChildrenOf(const std::string& delta_id);

  bool RefersToOthers(std::int64_t table_id);

  /// The one that made this version of a managed table.
  std::optional<LakeVersion> LakeVersionOf(std::int64_t table_id, Version version);

  HeldListing ListLog(const std::string& location, Version first, Version last = INT64_MAX);
  std::optional<std::string> ReadLogFile(std::int64_t table_id, Version version,
                                         const std::string& name);

  /// Throws what entering such a table would.
  void RequireRoomFor(const Name& name, const std::string& location);

  /// Keeps a folder for the user's new table. Absent if a record other than `seen` has it now.
  std::optional<TableRecord> Stage(const Name& name, const std::string& location,
                                   const std::optional<TableRecord>& seen);
  /// Throws if another table, even a dropped or staged one, has come to lie in the staged folder.
  void RequireStillAlone(const TableRecord& staged);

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

  /// Rows about a table or view have its "securable" key, unless it no longer has that name.
  std::vector<Json> Read(Report report, std::optional<LakeVersion> at) override;
  /// One row of Report::kTables with the fields of Report::kDefinitions, for each name in a schema
  /// from `first` on.
  std::vector<Json> Describe(const Name& first, std::int64_t limit);
  /// The rows of Report::kHistory before a time, newest first: about `limit`, and all of the
  /// last one's millisecond.
  std::vector<Json> HistoryBefore(std::int64_t millis, std::int64_t limit);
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
  void Audit(Step& step, const char* operation, const std::optional<std::string>& schema,
             const std::optional<std::string>& name, std::optional<std::int64_t> table_id = {},
             const Json& parameters = Json::object()) const;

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

  NewToken InsertToken(Step& step, const TokenRequest& request, std::string secret) const;
  /// Throws kInvalidArgument unless there is one, and of this kind if that is given.
  static void RequirePrincipal(Connection& connection, const std::string& name,
                               std::optional<bool> is_group);
  Securable Resolve(Connection& connection, const Subject& subject) const;
  static void EndGrants(Connection& connection, const Securable& on);
  /// For what has just been created.
  void OwnAlone(Connection& connection, const Securable& created) const;

  bool Holds(Connection& connection, const Reliance& reliance) const;
  void RequireNoOverlap(Connection& connection, const std::string& location) const;
  TableRecord InsertTable(Connection& connection, const std::string& location) const;
  TableRecord Enter(Step& step, const TableUpdate& update) const;
  void Apply(Step& step, const TableUpdate& update) const;
  void DropTable(Step& step, const TableRecord& seen, bool purges) const;
  void DropSchema(Step& step, const std::string& name, bool drops_views) const;

  std::shared_ptr<Database> database_;
  Place place_;
  std::shared_ptr<Environment> environment_;
  std::optional<std::string> user_;
};

/// The `until` of a name that holds now.
inline constexpr LakeVersion kForever = INT64_MAX;
/// Stands for the newest lake version, whichever that is.
inline constexpr LakeVersion kNow = kForever - 1;

inline ViewRecord ParseView(const std::string& json) { return ViewOfJson(ParseJson(json)); }

[[noreturn]] void FailManagedTwin(const std::string& location, const TableRecord& twin);

}  // namespace fluvial::catalog

#include "catalog/registry/layout.h"

#include <array>

#include "base/text.h"

namespace fluvial::catalog {
namespace {

// A location under the folder of a SQLite file is stored as a relative path, so that the folder can
// be copied or moved. What users may fill with any character is stored as JSON.
constexpr auto kMigrations = std::to_array<std::string_view>({R"(
-- A backup has the folder of its SQLite file, or an empty text.
CREATE TABLE fluvial_catalog (
  format_version BIGINT NOT NULL, backup_of TEXT, location TEXT);
INSERT INTO fluvial_catalog VALUES (0, NULL, NULL);

CREATE TABLE fluvial_lake_versions (
  lake_version BIGINT PRIMARY KEY, millis BIGINT NOT NULL, transaction_id TEXT NOT NULL);
INSERT INTO fluvial_lake_versions VALUES (0, 0, '');

CREATE TABLE fluvial_schemas (name TEXT PRIMARY KEY, location TEXT, comment_json TEXT);
INSERT INTO fluvial_schemas VALUES ('default', NULL, NULL);

-- A name holds from the lake version `since` to the one before `until`.
CREATE TABLE fluvial_names (
  schema_name TEXT NOT NULL, name TEXT NOT NULL, until BIGINT NOT NULL, since BIGINT NOT NULL,
  table_id BIGINT, view_json TEXT, PRIMARY KEY (schema_name, name, until));
CREATE INDEX fluvial_names_by_table ON fluvial_names (table_id, until);

-- The row of a dropped table stays, and loses its location only to a new table.
CREATE TABLE fluvial_tables (
  id BIGINT PRIMARY KEY, location TEXT UNIQUE, delta_id TEXT NOT NULL, care BIGINT NOT NULL,
  version BIGINT NOT NULL, lake_version BIGINT NOT NULL, published BIGINT NOT NULL,
  chain_start TEXT NOT NULL, chain TEXT NOT NULL,
  millis BIGINT, file_count BIGINT, byte_count BIGINT, row_count BIGINT, staged_name TEXT);
CREATE INDEX fluvial_tables_by_delta_id ON fluvial_tables (delta_id);

CREATE TABLE fluvial_definitions (
  table_id BIGINT PRIMARY KEY, comment_json TEXT, metadata_json TEXT NOT NULL);

CREATE TABLE fluvial_links (
  parent_delta_id TEXT NOT NULL, child_id BIGINT NOT NULL, PRIMARY KEY (parent_delta_id, child_id));
CREATE INDEX fluvial_links_by_child ON fluvial_links (child_id);

-- Commits, and the checkpoint that the oldest follows, whose files have no chain.
CREATE TABLE fluvial_log_files (
  table_id BIGINT NOT NULL, version BIGINT NOT NULL, name TEXT NOT NULL, part BIGINT NOT NULL,
  millis BIGINT NOT NULL, size BIGINT NOT NULL, digest TEXT NOT NULL, chain TEXT,
  bytes BYTEA NOT NULL, PRIMARY KEY (table_id, version, name, part));

-- A row with a version and a lake version says where a table stood from that lake version on,
-- and has the id in its metadata if it was managed.
CREATE TABLE fluvial_history (
  table_id BIGINT, lake_version BIGINT, version BIGINT, managed_id TEXT,
  millis BIGINT NOT NULL, schema_name TEXT, name TEXT, info_json TEXT NOT NULL);
CREATE INDEX fluvial_history_by_table ON fluvial_history (table_id, lake_version);
CREATE INDEX fluvial_history_by_time ON fluvial_history (millis);

CREATE TABLE fluvial_principals (name TEXT PRIMARY KEY, is_group BIGINT NOT NULL);
INSERT INTO fluvial_principals VALUES ('admins', 1), ('users', 1);

CREATE TABLE fluvial_members (
  user_name TEXT NOT NULL, group_name TEXT NOT NULL, PRIMARY KEY (user_name, group_name));

-- The digest is the SHA-256 of a token's 256 random bits.
CREATE TABLE fluvial_tokens (
  digest TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, user_name TEXT NOT NULL,
  created BIGINT NOT NULL, expires BIGINT, comment_json TEXT);

CREATE TABLE fluvial_grants (
  securable TEXT NOT NULL, principal TEXT NOT NULL, privilege TEXT NOT NULL,
  PRIMARY KEY (securable, principal, privilege));
CREATE INDEX fluvial_grants_by_principal ON fluvial_grants (principal);
)"});

struct StoredTable {
  const char* name;
  /// The column that holds a location, or -1.
  int location_column;
};

constexpr auto kStoredTables = std::to_array<StoredTable>({{"fluvial_catalog", 2},
                                                           {"fluvial_lake_versions", -1},
                                                           {"fluvial_schemas", 1},
                                                           {"fluvial_names", -1},
                                                           {"fluvial_tables", 1},
                                                           {"fluvial_definitions", -1},
                                                           {"fluvial_links", -1},
                                                           {"fluvial_log_files", -1},
                                                           {"fluvial_history", -1},
                                                           {"fluvial_principals", -1},
                                                           {"fluvial_members", -1},
                                                           {"fluvial_tokens", -1},
                                                           {"fluvial_grants", -1}});

}  // namespace

std::span<const std::string_view> Migrations() { return kMigrations; }

void RequireKnownFormat(std::int64_t version, std::string_view shown,
                        std::span<const std::string_view> migrations) {
  if (version <= std::ssize(migrations)) return;
  Fail(
      ErrorCode::kUnsupportedFeature,
      "the catalog {} has format version {}, and this release knows versions up to {}. Use a newer "
      "release.",
      shown, version, migrations.size());
}

std::int64_t FormatVersionOf(Connection& connection, std::string_view shown,
                             std::span<const std::string_view> migrations) {
  if (!connection.HasTable("fluvial_catalog")) return 0;
  const auto row = connection.First("SELECT format_version FROM fluvial_catalog");
  const std::int64_t version = row ? row->front().number() : 0;
  if (version < 1)
    Fail(ErrorCode::kCorruptCatalog,
         "the catalog {} has no format version. Restore it from a backup.", shown);
  RequireKnownFormat(version, shown, migrations);
  return version;
}

void Migrate(Connection& connection, std::string_view shown,
             std::span<const std::string_view> migrations) {
  for (const std::string_view step :
       migrations.subspan(FormatVersionOf(connection, shown, migrations)))
    connection.Define(step);
  connection.Run("UPDATE fluvial_catalog SET format_version = $1", {migrations.size()});
}

void CopyTables(Connection& from, Connection& to,
                const std::function<std::string(const std::string&)>& relocate) {
  for (const StoredTable& table : kStoredTables) {
    to.Run(std::format("DELETE FROM {}", table.name));
    std::string insert;
    from.ForEach(std::format("SELECT * FROM {}", table.name), {}, [&](Row row) {
      if (insert.empty()) {
        std::vector<std::string> places;
        while (places.size() < row.size()) places.push_back(std::format("${}", places.size() + 1));
        insert = std::format("INSERT INTO {} VALUES ({})", table.name, Join(places));
      }
      if (table.location_column >= 0 && !row.at(table.location_column).is_null())
        row[table.location_column] = relocate(row[table.location_column].text());
      to.Run(insert, row);
    });
  }
}

}  // namespace fluvial::catalog

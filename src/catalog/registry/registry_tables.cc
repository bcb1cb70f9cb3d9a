#include <algorithm>

#include "catalog/registry/registry.h"
#include "storage/http/digest.h"

// What is known of tables, and the files of their logs.

namespace fluvial::catalog {
namespace {

constexpr const char* kTableColumns =
    "t.id, t.location, n.schema_name, n.name, t.delta_id, t.care, t.version, t.lake_version, "
    "t.published, t.chain_start, t.chain, t.staged_name";

std::string NamedTables() {
  return std::format(
      "fluvial_tables t LEFT JOIN fluvial_names n ON n.table_id = t.id AND n.until = {}", kForever);
}

FileInfo InfoOfHeld(std::string name, std::int64_t size, std::int64_t millis,
                    const std::string& digest) {
  return {std::move(name), size, millis, std::string(kHeldTagPrefix) + digest};
}

}  // namespace

HeldFile HeldFile::Of(Version version, std::string name, std::int64_t millis,
                      std::string_view bytes) {
  const std::string digest = ToHex(Sha256(bytes));
  return {version, InfoOfHeld(std::move(name), std::ssize(bytes), millis, digest), digest};
}

std::string HeldFile::ChainAfter(const std::string& previous) const {
  return ToHex(Sha256(previous + file.name + digest));
}

TableRecord Registry::RecordOf(const Row& row) const {
  return {row[0].number(),
          Located(row[1].text_or_null().value_or("")),
          row[2].is_null() ? std::nullopt : std::optional(Name{row[2].text(), row[3].text()}),
          row[4].text(),
          static_cast<Care>(row[5].number()),
          row[6].number(),
          row[7].number(),
          row[8].number(),
          row[9].text(),
          row[10].text(),
          row[11].is_null() ? std::nullopt : std::optional(Name::Parse(row[11].text()))};
}

std::vector<TableRecord> Registry::TablesWhere(Connection& connection, const std::string& condition,
                                               const Row& arguments) const {
  std::vector<TableRecord> tables;
  connection.ForEach(
      std::format("SELECT {} FROM {} WHERE {}", kTableColumns, NamedTables(), condition), arguments,
      [&](const Row& row) { tables.push_back(RecordOf(row)); });
  std::ranges::sort(tables, {}, &TableRecord::location);
  return tables;
}

std::optional<TableRecord> Registry::TableAt(Connection& connection,
                                             const std::string& location) const {
  auto found = TablesWhere(connection, "t.location = $1", {Stored(location)});
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

std::optional<TableRecord> Registry::TableAt(const std::string& location) {
  return With(Access::kOneQuery,
              [&](Connection& connection) { return TableAt(connection, location); });
}

std::optional<TableRecord> Registry::TableWith(std::int64_t id) {
  auto found = With(Access::kOneQuery, [&](Connection& connection) {
    return TablesWhere(connection, "t.id = $1", {id});
  });
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

std::optional<TableRecord> Registry::ManagedTableWith(const std::string& delta_id) {
  auto found = With(Access::kOneQuery, [&](Connection& connection) {
    return TablesWhere(connection, "t.delta_id = $1 AND t.care = $2 AND n.name IS NOT NULL",
                       {delta_id, std::to_underlying(Care::kManaged)});
  });
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

std::vector<TableRecord> Registry::ManagedTables() {
  return With(Access::kOneQuery, [&](Connection& connection) {
    return TablesWhere(connection, "t.care = $1", {std::to_underlying(Care::kManaged)});
  });
}

std::vector<TableRecord> Registry::ChildrenOf(Connection& connection,
                                              const std::string& delta_id) const {
  return TablesWhere(connection,
                     "t.id IN (SELECT child_id FROM fluvial_links WHERE parent_delta_id = $1)",
                     {delta_id});
}

std::vector<TableRecord> Registry::ChildrenOf(const std::string& delta_id) {
  return With(Access::kOneQuery,
              [&](Connection& connection) { return ChildrenOf(connection, delta_id); });
}

bool Registry::RefersToOthers(std::int64_t table_id) {
  return With(Access::kOneQuery, [&](Connection& connection) {
    return connection.First("SELECT 1 FROM fluvial_links WHERE child_id = $1", {table_id})
        .has_value();
  });
}

std::optional<LakeVersion> Registry::LakeVersionOf(std::int64_t table_id, Version version) {
  const auto row = With(Access::kOneQuery, [&](Connection& connection) {
    return connection.First(
        "SELECT lake_version FROM fluvial_history WHERE table_id = $1 AND version = $2 AND "
        "lake_version IS NOT NULL ORDER BY lake_version DESC LIMIT 1",
        {table_id, version});
  });
  return row ? row->front().number_or_null() : std::nullopt;
}

HeldListing Registry::ListLog(const std::string& location, Version first, Version last) {
  // In one query, since every commit and every read waits for it.
  const std::string sql = std::format(
      "SELECT {}, f.version, f.name, f.size, f.millis, f.digest, f.chain FROM {} "
      "LEFT JOIN fluvial_log_files f ON f.table_id = t.id AND f.version >= $2 AND f.version <= $3 "
      "AND f.part = 0 WHERE t.location = $1 ORDER BY f.version, f.name",
      kTableColumns, NamedTables());
  return With(Access::kOneQuery, [&](Connection& connection) {
    HeldListing listing;
    connection.ForEach(sql, {Stored(location), first, last}, [&](const Row& row) {
      if (!listing.table) listing.table = RecordOf(row);
      const auto file = std::span(row).last(6);
      if (file[0].is_null() || !listing.table->holds_log()) return;
      listing.files.push_back(
          {file[0].number(),
           InfoOfHeld(file[1].text(), file[2].number(), file[3].number(), file[4].text()),
           file[4].text(), file[5].text_or_null()});
    });
    return listing;
  });
}

std::optional<std::string> Registry::ReadLogFile(std::int64_t table_id, Version version,
                                                 const std::string& name) {
  return With(Access::kOneQuery, [&](Connection& connection) {
    std::optional<std::string> bytes;
    connection.ForEach(
        "SELECT bytes FROM fluvial_log_files WHERE table_id = $1 AND version = $2 AND name = $3 "
        "ORDER BY part",
        {table_id, version, name},
        [&](const Row& row) { (bytes ? *bytes : bytes.emplace()) += row[0].bytes(); });
    return bytes;
  });
}

void Registry::MarkEntering(std::int64_t table_id) {
  database_->Transact(Access::kWrite, [&](Connection& connection) {
    connection.Run(
        "UPDATE fluvial_tables SET care = $1 WHERE id = $2 AND care = $3",
        {std::to_underlying(Care::kEntering), table_id, std::to_underlying(Care::kExternal)});
  });
}

void Registry::MarkPublished(std::int64_t table_id, Version version) {
  // If it is lost, the next commit finds the files there.
  database_->Transact(Access::kWriteUnsynced, [&](Connection& connection) {
    const auto row = connection.First(
        "UPDATE fluvial_tables SET published = $1 WHERE id = $2 AND published < $1 AND "
        "version >= $1 RETURNING care, version",
        {version, table_id});
    if (row && row->at(0).number() != std::to_underlying(Care::kManaged) &&
        row->at(1).number() == version)
      connection.Run("DELETE FROM fluvial_log_files WHERE table_id = $1", {table_id});
  });
}

}  // namespace fluvial::catalog

#include <algorithm>

#include "base/text.h"
#include "base/uri.h"
#include "catalog/registry/registry.h"
#include "protocol/keys.h"

// The changes to tables that a catalog records.

namespace fluvial::catalog {
namespace {

/// Both databases limit a value to 1 GB, and a checkpoint can be larger.
constexpr std::size_t kPartBytes = 8 << 20;

void InsertLogFile(Connection& connection, std::int64_t table_id, const NewLogFile& file,
                   const std::optional<std::string>& chain) {
  const HeldFile& held = file.held;
  for (std::size_t part = 0; part == 0 || part * kPartBytes < file.bytes.size(); ++part) {
    connection.Run(
        "INSERT INTO fluvial_log_files VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        {table_id, held.version, held.file.name, part, held.file.modified_millis, held.file.size,
         held.digest, chain,
         Cell::Bytes{std::string_view(file.bytes).substr(part * kPartBytes, kPartBytes)}});
  }
}

void InsertEvent(Connection& connection, std::int64_t table_id, const Event& event,
                 std::optional<LakeVersion> lake_version,
                 const std::optional<std::string>& managed_id) {
  Json kept = Json::object();
  for (const char* field :
       {"operation", "operationParameters", "operationMetrics", "userName", "userMetadata"}) {
    if (const Json* value = FindMember(event.info, field)) kept[field] = *value;
  }
  connection.Run("INSERT INTO fluvial_history VALUES ($1, $2, $3, $4, $5, NULL, NULL, $6)",
                 {table_id, lake_version, event.version, managed_id, event.millis, ToText(kept)});
}

void StoreDefinition(Connection& connection, std::int64_t table_id, const TableDefinition& table) {
  const Metadata& metadata = table.metadata;
  connection.Run("DELETE FROM fluvial_definitions WHERE table_id = $1", {table_id});
  connection.Run("INSERT INTO fluvial_definitions VALUES ($1, $2, $3)",
                 {table_id, metadata.description ? Cell(ToText(*metadata.description)) : Cell(),
                  ToText(metadata.ToJson())});
  connection.Run("DELETE FROM fluvial_links WHERE child_id = $1", {table_id});
  for (const Key& key : KeysOf(table)) {
    if (!key.is_foreign()) continue;
    connection.Run("INSERT INTO fluvial_links VALUES ($1, $2) ON CONFLICT DO NOTHING",
                   {key.parent_id, table_id});
  }
}

void MarkPurged(Connection& connection, std::int64_t table_id, LakeVersion version) {
  connection.Run(
      "UPDATE fluvial_tables SET care = $1, published = version, lake_version = $2 WHERE id = $3",
      {std::to_underlying(Care::kPurged), version, table_id});
  connection.Run("DELETE FROM fluvial_log_files WHERE table_id = $1", {table_id});
}

/// Stores the record as it is given, but for what the summary says.
void StoreTable(Connection& connection, const TableRecord& table, const Summary& summary) {
  connection.Run(
      std::format("UPDATE fluvial_tables SET care = $2, version = $3, lake_version = $4, "
                  "published = $5, chain_start = $6, chain = $7, millis = $8, file_count = $9, "
                  "byte_count = $10, row_count = {}$11 WHERE id = $1",
                  summary.counts_new_rows ? "row_count + " : ""),
      {table.id, std::to_underlying(table.care), summary.version, table.lake_version,
       table.published, table.chain_start, table.chain, summary.millis, summary.files,
       summary.bytes, summary.rows});
  const TableDefinition& definition = *summary.definition;
  if (definition.metadata.id != table.delta_id) {
    connection.Run("UPDATE fluvial_tables SET delta_id = $1 WHERE id = $2",
                   {definition.metadata.id, table.id});
  }
  if (summary.is_new_definition) StoreDefinition(connection, table.id, definition);
}

}  // namespace

bool Registry::Holds(Connection& connection, const Reliance& reliance) const {
  const auto table = TableAt(connection, reliance.location);
  if (reliance.lake_version && (!table || table->lake_version != reliance.lake_version))
    return false;
  if (!table || !table->is_managed() || !table->name) return !reliance.version;
  return table->version == reliance.version &&
         (!reliance.children || std::ranges::equal(ChildrenOf(connection, table->delta_id),
                                                   *reliance.children, {}, &TableRecord::location));
}

bool Registry::AllHold(std::span<const Reliance> relied) {
  return With(Access::kRead, [&](Connection& connection) {
    return std::ranges::all_of(relied,
                               [&](const Reliance& each) { return Holds(connection, each); });
  });
}

std::optional<LakeVersion> Registry::Ratify(const Ratification& request) {
  return Advance([&](Step& step) {
    for (const Reliance& reliance : request.relied) {
      if (!Holds(step.connection, reliance)) return false;
    }
    for (const TableUpdate& update : request.updates) {
      const auto there = update.new_name ? TableAt(step.connection, update.location) : std::nullopt;
      if (there && there->name == update.new_name) return false;
    }
    for (const TableUpdate& update : request.updates) Apply(step, update);
    const Drop& drop = request.drop;
    for (const TableRecord& table : drop.tables) DropTable(step, table, drop.purges);
    if (drop.schema) DropSchema(step, *drop.schema, drop.drops_views);
    return true;
  });
}

void Registry::RequireRoomFor(const Name& name, const std::string& location) {
  database_->Transact(Access::kRead, [&](Connection& connection) {
    RequireSchema(connection, name.schema);
    if (const auto there = TableAt(connection, location); !there || there->name != name)
      RequireNoOverlap(connection, location);
  });
}

/// A vacuum or purge of one table must not meet the files of another.
void Registry::RequireNoOverlap(Connection& connection, const std::string& location) const {
  if ((place_.folder + "/").starts_with(location + "/") || !IsValidUtf8(location)) {
    Fail(ErrorCode::kInvalidArgument,
         "a table cannot lie at {}, which holds the catalog's own file, or is not UTF-8. Give it "
         "another folder.",
         Quoted(location));
  }
  const std::string stored = Stored(location);
  std::vector<TableRecord> others =
      TablesWhere(connection, "t.location > $1 AND t.location < $2", {stored + "/", stored + "0"});
  // In the query, this would let PostgreSQL start from all the names.
  std::erase_if(others, [](const TableRecord& table) { return !table.name; });
  for (std::string_view above = location; !above.empty(); above = ParentOf(above)) {
    if (auto table = TableAt(connection, std::string(above)); table && table->name)
      others.push_back(*std::move(table));
  }
  if (others.empty()) return;
  Fail(ErrorCode::kTableExists,
       "the table {} lies at {}, so no other can lie at {}. Choose a folder of its own.",
       Quoted(others[0].name.value().ToString()), others[0].location, location);
}

/// In place of any record that the location has.
TableRecord Registry::InsertTable(Connection& connection, const std::string& location) const {
  if (const auto old = TableAt(connection, location)) {
    connection.Run(
        "UPDATE fluvial_tables SET location = NULL, staged_name = NULL, care = $1 WHERE id = $2",
        {std::to_underlying(Care::kPurged), old->id});
    connection.Run("DELETE FROM fluvial_log_files WHERE table_id = $1", {old->id});
    EndGrants(connection, Securable::OfTable(old->id, {}));
  }
  connection.Run(
      "INSERT INTO fluvial_tables (id, location, delta_id, care, version, lake_version, "
      "published, chain_start, chain, row_count) "
      "SELECT coalesce(max(id), 0) + 1, $1, '', 0, -1, 0, -1, '', '', 0 FROM fluvial_tables",
      {Stored(location)});
  return TableAt(connection, location).value();
}

std::optional<TableRecord> Registry::Stage(const Name& name, const std::string& location,
                                           const std::optional<TableRecord>& seen) {
  return With(Access::kWrite, [&](Connection& connection) -> std::optional<TableRecord> {
    RequireSchema(connection, name.schema);
    const auto id_of = [](const TableRecord& table) { return table.id; };
    if (TableAt(connection, location).transform(id_of) != seen.transform(id_of))
      return std::nullopt;
    RequireNoOverlap(connection, location);
    const std::int64_t id = InsertTable(connection, location).id;
    connection.Run("UPDATE fluvial_tables SET care = $1, staged_name = $2 WHERE id = $3",
                   {std::to_underlying(Care::kStaged), name.ToString(), id});
    OwnAlone(connection, Securable::OfTable(id, name));
    return TableAt(connection, location);
  });
}

void Registry::RequireStillAlone(const TableRecord& staged) {
  database_->Transact(Access::kRead, [&](Connection& connection) {
    // It may have been created meanwhile.
    if (const auto now = TableAt(connection, staged.location);
        now && now->id == staged.id && now->name)
      return;
    RequireNoOverlap(connection, staged.location);
    const std::string stored = Stored(staged.location);
    if (connection.First(
            "SELECT 1 FROM fluvial_tables WHERE location > $1 AND location < $2 AND care <> $3",
            {stored + "/", stored + "0", std::to_underlying(Care::kPurged)})) {
      Fail(ErrorCode::kTableExists,
           "another table's folder lies in {}, so no table can lie there. Choose another name or "
           "location.",
           staged.location);
    }
  });
}

TableRecord Registry::Enter(Step& step, const TableUpdate& update) const {
  Connection& connection = step.connection;
  RequireNoOverlap(connection, update.location);
  std::optional<TableRecord> table = TableAt(connection, update.location);
  if (table && table->staged_name == update.new_name) {
    connection.Run("UPDATE fluvial_tables SET care = $1, staged_name = NULL WHERE id = $2",
                   {std::to_underlying(Care::kExternal), table->id});
    table = TableAt(connection, update.location);
  } else if (!table || !update.revives) {
    table = InsertTable(connection, update.location);
  }
  const Name& name = update.new_name.value();
  GiveName(step, name, table.value().id, std::nullopt);
  OwnAlone(connection, Securable::OfTable(table.value().id, name));
  // The commit that creates a managed table says so itself.
  if (update.is_published)
    Audit(step, "REGISTER", name.schema, name.table, table.value().id,
          {{"location", update.location}});
  return std::move(table).value();
}

void Registry::Apply(Step& step, const TableUpdate& update) const {
  Connection& connection = step.connection;
  TableRecord table =
      update.new_name ? Enter(step, update) : TableAt(connection, update.location).value();
  const bool is_managed =
      update.summary ? update.summary->definition->IsManaged() : table.is_managed();
  if (is_managed && (update.new_name || !table.is_managed())) {
    // Foreign keys tell their parents by it.
    const std::string id =
        update.summary ? update.summary->definition->metadata.id : table.delta_id;
    const auto twins = TablesWhere(
        connection, "t.delta_id = $1 AND t.care = $2 AND t.id <> $3 AND n.name IS NOT NULL",
        {id, std::to_underlying(Care::kManaged), table.id});
    if (!twins.empty()) FailManagedTwin(update.location, twins[0]);
  }
  if (!update.summary) return;
  const Summary& summary = *update.summary;
  if (update.restarts_log) {
    connection.Run("DELETE FROM fluvial_log_files WHERE table_id = $1", {table.id});
    table.chain_start = table.chain = "";
  }
  for (const NewLogFile& file : update.files) {
    if (file.held.is_commit()) table.chain = file.held.ChainAfter(table.chain);
    InsertLogFile(connection, table.id, file,
                  file.held.is_commit() ? std::optional(table.chain) : std::nullopt);
  }
  const bool is_versioned = is_managed || table.is_managed();
  for (const Event& event : update.events) {
    const bool is_last = &event == &update.events.back();
    // A writer of the external table may have recorded it meanwhile.
    if (!is_last && event.version <= table.version &&
        table.delta_id == summary.definition->metadata.id)
      continue;
    InsertEvent(connection, table.id, event,
                is_last && is_versioned ? std::optional(step.version) : std::nullopt,
                is_managed ? std::optional(summary.definition->metadata.id) : std::nullopt);
  }
  if (is_versioned) table.lake_version = step.version;
  if (update.is_published) table.published = summary.version;
  table.care = is_managed ? Care::kManaged : Care::kExternal;
  StoreTable(connection, table, summary);
}

void Registry::DropTable(Step& step, const TableRecord& seen, bool purges) const {
  const Name& name = seen.name.value();
  Connection& connection = step.connection;
  const auto table = TableAt(connection, seen.location);
  if (!table || table->name != name ||
      connection.First("SELECT 1 FROM fluvial_links WHERE child_id = $1", {table->id})) {
    Fail(ErrorCode::kMetadataChanged, "cannot drop {}: another writer changed it first. Try again.",
         Quoted(name.ToString()));
  }
  const auto children =
      table->is_managed() ? ChildrenOf(connection, table->delta_id) : std::vector<TableRecord>();
  if (!children.empty()) {
    Fail(ErrorCode::kStillInUse,
         "cannot drop {}: a foreign key of {} refers to it. Drop that key or table first.",
         Quoted(name.ToString()), Quoted(children[0].name.value_or(Name()).ToString()));
  }
  EndName(step, name);
  EndGrants(connection, Securable::OfTable(table->id, name));
  Audit(step, "DROP TABLE", name.schema, name.table, table->id,
        {{"location", seen.location}, {"purge", purges ? "true" : "false"}});
  if (purges) MarkPurged(connection, table->id, step.version);
}

void Registry::Forget(const TableRecord& table) {
  Advance([&](Step& step) {
    if (table.name) {
      EndName(step, *table.name);
      EndGrants(step.connection, Securable::OfTable(table.id, *table.name));
      Audit(step, "DROP TABLE", table.name->schema, table.name->table, table.id,
            {{"location", table.location}});
    }
    step.connection.Run("DELETE FROM fluvial_links WHERE child_id = $1", {table.id});
    MarkPurged(step.connection, table.id, step.version);
    return true;
  });
}

void Registry::RecordExternal(const TableRecord& seen, const Summary& summary,
                              std::span<const Event> events) {
  // If it is lost, the next commit or refresh makes up for it.
  database_->Transact(Access::kWriteUnsynced, [&](Connection& connection) {
    auto table = TableAt(connection, seen.location);
    if (!table || table->id != seen.id || table->holds_log() || table->care == Care::kPurged)
      return;
    const bool is_same_table = table->delta_id == summary.definition->metadata.id;
    const bool has_moved = table->version != seen.version || table->delta_id != seen.delta_id;
    if (has_moved && (!is_same_table || table->version >= summary.version)) return;
    for (const Event& event : events) {
      if (!has_moved || event.version > table->version)
        InsertEvent(connection, table->id, event, std::nullopt, /*managed_id=*/std::nullopt);
    }
    table->published = summary.version;
    StoreTable(connection, *table, summary);
  });
}

void Registry::TrimLog(std::int64_t table_id, Version version,
                       std::span<const NewLogFile> checkpoint) {
  database_->Transact(Access::kWrite, [&](Connection& connection) {
    // Another cleanup may have come as far.
    if (!connection.First(
            "SELECT 1 FROM fluvial_log_files WHERE table_id = $1 AND version < $2 LIMIT 1",
            {table_id, version}))
      return;
    const auto last = connection.First(
        "SELECT chain FROM fluvial_log_files WHERE table_id = $1 AND version < $2 AND chain IS NOT "
        "NULL ORDER BY version DESC LIMIT 1",
        {table_id, version});
    if (last)
      connection.Run("UPDATE fluvial_tables SET chain_start = $1 WHERE id = $2",
                     {last->front(), table_id});
    connection.Run("DELETE FROM fluvial_log_files WHERE table_id = $1 AND version < $2",
                   {table_id, version});
    for (const NewLogFile& file : checkpoint)
      InsertLogFile(connection, table_id, file, std::nullopt);
  });
}

void FailManagedTwin(const std::string& location, const TableRecord& twin) {
  Fail(ErrorCode::kTableExists,
       "{} cannot be managed: it is a copy of the managed table {}, with the same id. Clone it "
       "instead, which gives it an id of its own.",
       location, Quoted(twin.name.value().ToString()));
}

}  // namespace fluvial::catalog

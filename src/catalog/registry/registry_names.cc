#include "base/text.h"
#include "catalog/registry/registry.h"

// Schemas, and the names of tables and views.

namespace fluvial::catalog {
namespace {

[[noreturn]] void FailNotView(const Name& name) {
  Fail(ErrorCode::kTableExists,
       "{} is a table, not a view. Use a statement for tables, or another name.",
       Quoted(name.ToString()));
}

}  // namespace

Json ViewToJson(const ViewRecord& view) {
  Json json = {{"query", view.query},
               {"schema", view.schema},
               {"columns", view.columns},
               {"selected", view.selected},
               {"schemaString", view.schema_json},
               {"id", view.id}};
  SetIfPresent(json, "comment", view.comment);
  return json;
}

ViewRecord ViewOfJson(const Json& view) {
  return {RequiredMember<std::string>(view, "query"),
          RequiredMember<std::string>(view, "schema"),
          RequiredMember<std::vector<std::string>>(view, "columns"),
          RequiredMember<std::string>(view, "schemaString"),
          OptionalMember<std::string>(view, "comment"),
          RequiredMember<std::vector<std::string>>(view, "selected"),
          OptionalMember<LakeVersion>(view, "id").value_or(0)};
}

std::optional<Entry> Registry::Find(const Name& name, std::optional<LakeVersion> at) {
  return With(Access::kRead,
              [&](Connection& connection) { return Find(connection, name, at.value_or(kNow)); });
}

std::optional<Entry> Registry::Find(Connection& connection, const Name& name,
                                    LakeVersion at) const {
  const auto row = connection.First(
      "SELECT table_id, view_json FROM fluvial_names "
      "WHERE schema_name = $1 AND name = $2 AND until > $3 AND since <= $3",
      {name.schema, name.table, at});
  if (!row) return std::nullopt;
  Entry entry{name};
  if (!row->at(1).is_null()) {
    entry.view = ParseView(row->at(1).text());
    return entry;
  }
  const TableRecord& table =
      entry.table.emplace(TablesWhere(connection, "t.id = $1", {row->at(0)}).at(0));
  if (table.lake_version <= at) {
    if (table.is_managed()) entry.version = table.version;
    entry.delta_id = table.delta_id;
    return entry;
  }
  const auto stood = connection.First(
      "SELECT version, managed_id FROM fluvial_history WHERE table_id = $1 AND lake_version <= $2 "
      "AND version IS NOT NULL ORDER BY lake_version DESC LIMIT 1",
      {table.id, at});
  if (!stood || stood->at(1).is_null()) return entry;
  entry.version = stood->at(0).number();
  entry.delta_id = stood->at(1).text();
  return entry;
}

std::optional<SchemaRecord> Registry::FindSchema(Connection& connection,
                                                 const std::string& name) const {
  const auto row = connection.First(
      "SELECT s.location, c.location, s.comment_json FROM fluvial_schemas s, fluvial_catalog c "
      "WHERE s.name = $1",
      {name});
  if (!row) return std::nullopt;
  SchemaRecord schema{name};
  const auto warehouse = row->at(1).is_null() ? place_.warehouse : Located(row->at(1).text());
  if (warehouse) schema.location = *warehouse + "/" + name;
  if (!row->at(0).is_null()) schema.location = Located(row->at(0).text());
  if (!row->at(2).is_null()) schema.comment = ParseJson(row->at(2).text()).get<std::string>();
  return schema;
}

SchemaRecord Registry::RequireSchema(const std::string& name) {
  return With(Access::kRead,
              [&](Connection& connection) { return RequireSchema(connection, name); });
}

SchemaRecord Registry::RequireSchema(Connection& connection, const std::string& name) const {
  if (auto schema = FindSchema(connection, name)) return *std::move(schema);
  if (name == kInformationSchema)
    Fail(ErrorCode::kInvalidArgument, "{} can only be read. Name another schema.", name);
  Fail(ErrorCode::kSchemaNotFound,
       "the catalog{} has no schema {}. SHOW SCHEMAS lists them, and CREATE SCHEMA makes one.",
       user_ ? "" : " " + shown(), Quoted(name));
}

bool Registry::CreateSchema(const SchemaRecord& schema) {
  return Advance([&](Step& step) {
           if (FindSchema(step.connection, schema.name)) return false;
           step.connection.Run(
               "INSERT INTO fluvial_schemas VALUES ($1, $2, $3)",
               {schema.name, schema.location ? Cell(Stored(*schema.location)) : Cell(),
                schema.comment ? Cell(ToText(*schema.comment)) : Cell()});
           OwnAlone(step.connection, Securable::OfSchema(schema.name));
           Audit(step, "CREATE SCHEMA", schema.name, std::nullopt);
           return true;
         })
      .has_value();
}

void Registry::DropSchema(Step& step, const std::string& name, bool drops_views) const {
  if (name == kDefaultSchema)
    Fail(ErrorCode::kStillInUse, "the schema '{}' cannot be dropped. Leave it empty instead.",
         name);
  RequireSchema(step.connection, name);
  for (const Row& row : step.connection.Query(
           "SELECT name, table_id FROM fluvial_names WHERE schema_name = $1 AND until = $2",
           {name, kForever})) {
    if (!drops_views || !row[1].is_null()) {
      Fail(ErrorCode::kStillInUse,
           "the schema {} still has {}. Drop its tables and views first, or add CASCADE.",
           Quoted(name), Quoted(row[0].text()));
    }
    EndGrants(step.connection,
              Resolve(step.connection, {Subject::Kind::kTable, {name, row[0].text()}}));
    EndName(step, {name, row[0].text()});
    Audit(step, "DROP VIEW", name, row[0].text());
  }
  step.connection.Run("DELETE FROM fluvial_schemas WHERE name = $1", {name});
  EndGrants(step.connection, Securable::OfSchema(name));
  Audit(step, "DROP SCHEMA", name, std::nullopt);
}

void Registry::SetLocation(const std::optional<std::string>& schema, const std::string& location) {
  Advance([&](Step& step) {
    if (schema) {
      RequireSchema(step.connection, *schema);
      step.connection.Run("UPDATE fluvial_schemas SET location = $1 WHERE name = $2",
                          {Stored(location), *schema});
    } else {
      step.connection.Run("UPDATE fluvial_catalog SET location = $1", {Stored(location)});
    }
    Audit(step, "SET LOCATION", schema, std::nullopt, std::nullopt, {{"location", location}});
    return true;
  });
}

void Registry::GiveName(Step& step, const Name& name, std::optional<std::int64_t> table_id,
                        const std::optional<std::string>& view_json) const {
  RequireSchema(step.connection, name.schema);
  if (const auto taken = Find(step.connection, name, kNow)) {
    Fail(ErrorCode::kTableExists, "there is already a {} {}. Choose another name, or drop that.",
         taken->view ? "view" : "table", Quoted(name.ToString()));
  }
  step.connection.Run("INSERT INTO fluvial_names VALUES ($1, $2, $3, $4, $5, $6)",
                      {name.schema, name.table, kForever, step.version, table_id, view_json});
}

void Registry::EndName(Step& step, const Name& name) {
  step.connection.Run(
      "UPDATE fluvial_names SET until = $1 WHERE schema_name = $2 AND name = $3 AND until = $4",
      {step.version, name.schema, name.table, kForever});
}

void Registry::CreateView(const Name& name, const ViewRecord& view, bool replaces) {
  Advance([&](Step& step) {
    ViewRecord stored = view;
    if (const auto old = replaces ? Find(step.connection, name, kNow) : std::nullopt) {
      if (old->table) FailNotView(name);
      stored.id = old->view.value().id;
      EndName(step, name);
    } else {
      stored.id = step.version;
      OwnAlone(step.connection, Securable::OfView(stored.id, name));
    }
    GiveName(step, name, std::nullopt, ToText(ViewToJson(stored)));
    Audit(step, "CREATE VIEW", name.schema, name.table, std::nullopt, {{"query", view.query}});
    return true;
  });
}

bool Registry::DropView(const Name& name) {
  return Advance([&](Step& step) {
           const auto entry = Find(step.connection, name, kNow);
           if (!entry) return false;
           if (entry->table) FailNotView(name);
           EndGrants(step.connection, entry->securable());
           EndName(step, name);
           Audit(step, "DROP VIEW", name.schema, name.table);
           return true;
         })
      .has_value();
}

void Registry::Rename(const Name& from, const Name& to) {
  Advance([&](Step& step) {
    const auto entry = Find(step.connection, from, kNow);
    if (!entry) {
      Fail(ErrorCode::kTableNotFound,
           "there is no table or view {} to rename. SHOW TABLES lists them.",
           Quoted(from.ToString()));
    }
    const auto id = entry->table.transform([](const TableRecord& table) { return table.id; });
    GiveName(step, to, id, entry->view.transform(ViewToJson).transform(ToText));
    EndName(step, from);
    Audit(step, "RENAME", to.schema, to.table, id, {{"oldName", from.ToString()}});
    return true;
  });
}

}  // namespace fluvial::catalog

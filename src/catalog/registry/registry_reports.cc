#include "catalog/registry/registry.h"

namespace fluvial::catalog {
namespace {

Json JsonOf(const Cell& cell) {
  if (cell.is_null()) return nullptr;
  return std::holds_alternative<std::string>(cell.value()) ? Json(cell.text())
                                                           : Json(cell.number());
}

Json ParsedJsonOf(const Cell& cell) { return cell.is_null() ? Json() : ParseJson(cell.text()); }

/// The row starts with the schema, the name, the view and the care.
Json Named(const Row& row) {
  const bool is_managed = row[3].number_or_null() == std::to_underlying(Care::kManaged);
  const char* table_type = is_managed ? "MANAGED" : "EXTERNAL";
  return {{"table_schema", row[0].text()},
          {"table_name", row[1].text()},
          {"table_type", row[2].is_null() ? table_type : "VIEW"}};
}

std::string NamesWith(const char* columns) {
  return std::format(
      "SELECT n.schema_name, n.name, n.view_json, t.care, {} FROM fluvial_names n "
      "LEFT JOIN fluvial_tables t ON t.id = n.table_id "
      "LEFT JOIN fluvial_definitions d ON d.table_id = n.table_id "
      "WHERE n.since <= $1 AND n.until > $1 ORDER BY n.schema_name, n.name",
      columns);
}

Json TableRow(const Row& row, const std::string& location) {
  Json table = Named(row);
  if (!row[2].is_null()) {
    SetIfPresent(table, "comment", ParseView(row[2].text()).comment);
    return table;
  }
  table["location"] = location;
  table["comment"] = ParsedJsonOf(row[5]);
  if (row[6].number() == kNoVersion) return table;
  for (int i = 6;
       const char* name : {"version", "last_modified", "num_files", "size_bytes", "num_rows"})
    table[name] = JsonOf(row[i++]);
  return table;
}

Json DefinitionRow(const Row& row) {
  Json definition = Named(row);
  definition["view"] = JsonOf(row[2]);
  definition["metadata"] = ParsedJsonOf(row[4]);
  return definition;
}

Json HistoryRow(const Row& row) {
  Json info = ParseJson(row[5].text());
  return {{"lake_version", JsonOf(row[0])},
          {"timestamp", JsonOf(row[1])},
          {"table_schema", JsonOf(row[2])},
          {"table_name", JsonOf(row[3])},
          {"version", JsonOf(row[4])},
          {"user_name", std::move(info["userName"])},
          {"operation", std::move(info["operation"])},
          {"parameters", std::move(info["operationParameters"])},
          {"metrics", std::move(info["operationMetrics"])},
          {"user_metadata", std::move(info["userMetadata"])}};
}

// A commit goes by its table's last name.
constexpr const char* kHistoryQuery =
    "SELECT h.lake_version, h.millis, coalesce(h.schema_name, n.schema_name), "
    "coalesce(h.name, n.name), h.version, h.info_json FROM fluvial_history h "
    "LEFT JOIN fluvial_names n ON n.table_id = h.table_id AND n.until = "
    "(SELECT max(until) FROM fluvial_names WHERE table_id = h.table_id) "
    "WHERE coalesce(h.lake_version, 0) <= $1 ORDER BY h.millis, coalesce(h.version, -1)";

}  // namespace

std::vector<Json> Registry::Read(Report report, std::optional<LakeVersion> at) {
  return With(Access::kRead, [&](Connection& connection) {
    std::vector<Json> rows;
    const auto collect = [&](const std::string& sql,
                             const std::function<Json(const Row&)>& convert) {
      connection.ForEach(sql, {at.value_or(kNow)},
                         [&](const Row& row) { rows.push_back(convert(row)); });
    };
    switch (report) {
      case Report::kSchemas:
        for (const Row& row : connection.Query("SELECT name FROM fluvial_schemas ORDER BY name")) {
          const SchemaRecord schema = RequireSchema(connection, row[0].text());
          Json& object = rows.emplace_back(Json{{"schema_name", schema.name}});
          SetIfPresent(object, "location", schema.location);
          SetIfPresent(object, "comment", schema.comment);
        }
        break;
      case Report::kTables:
        collect(NamesWith("t.location, d.comment_json, t.version, t.millis, t.file_count, "
                          "t.byte_count, t.row_count"),
                [&](const Row& row) {
                  return TableRow(row, Located(row[4].text_or_null().value_or("")));
                });
        break;
      case Report::kDefinitions:
        collect(NamesWith("d.metadata_json"), DefinitionRow);
        break;
      case Report::kHistory:
        collect(kHistoryQuery, HistoryRow);
    }
    return rows;
  });
}

}  // namespace fluvial::catalog

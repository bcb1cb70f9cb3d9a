#include "catalog/registry/registry.h"

namespace fluvial::catalog {
namespace {

Json JsonOf(const Cell& cell) {
  if (cell.is_null()) return nullptr;
  return std::holds_alternative<std::string>(cell.value()) ? Json(cell.text())
                                                           : Json(cell.number());
}

Json ParsedJsonOf(const Cell& cell) { return cell.is_null() ? Json() : ParseJson(cell.text()); }

/// The row starts with kNameColumns.
Json Named(const Row& row) {
  const bool is_managed = row[3].number_or_null() == std::to_underlying(Care::kManaged);
  const char* table_type = is_managed ? "MANAGED" : "EXTERNAL";
  Json named = {{"table_schema", row[0].text()},
                {"table_name", row[1].text()},
                {"table_type", row[2].is_null() ? table_type : "VIEW"}};
  if (row[5].number() == kForever) {
    named["securable"] = row[2].is_null() ? Securable::OfTable(row[4].number(), {}).key
                                          : Securable::OfView(ParseView(row[2].text()).id, {}).key;
  }
  if (!row[4].is_null()) named["id"] = row[4].number();
  return named;
}

constexpr const char* kNameColumns =
    "n.schema_name, n.name, n.view_json, t.care, n.table_id, n.until";
constexpr const char* kFactColumns =
    "t.location, d.comment_json, t.version, t.millis, t.file_count, t.byte_count, t.row_count";
constexpr std::size_t kFirstFact = 6;

std::string NamesWith(std::string_view columns,
                      std::string_view condition = "n.since <= $1 AND n.until > $1") {
  return std::format(
      "SELECT {}, {} FROM fluvial_names n LEFT JOIN fluvial_tables t ON t.id = n.table_id "
      "LEFT JOIN fluvial_definitions d ON d.table_id = n.table_id "
      "WHERE {} ORDER BY n.schema_name, n.name",
      kNameColumns, columns, condition);
}

/// The row goes on with kFactColumns.
Json TableRow(const Row& row, const std::string& location) {
  Json table = Named(row);
  if (!row[2].is_null()) {
    SetIfPresent(table, "comment", ParseView(row[2].text()).comment);
    return table;
  }
  const auto facts = std::span(row).subspan(kFirstFact);
  table["location"] = location;
  table["comment"] = ParsedJsonOf(facts[1]);
  if (facts[2].number() == kNoVersion) return table;
  for (int i = 2;
       const char* name : {"version", "last_modified", "num_files", "size_bytes", "num_rows"})
    table[name] = JsonOf(facts[i++]);
  return table;
}

/// The row ends with the metadata.
Json DefinitionRow(const Row& row) {
  Json definition = Named(row);
  definition["view"] = JsonOf(row[2]);
  definition["metadata"] = ParsedJsonOf(row.back());
  return definition;
}

Json HistoryRow(const Row& row) {
  Json info = ParseJson(row[5].text());
  Json event = {{"lake_version", JsonOf(row[0])},
                {"timestamp", JsonOf(row[1])},
                {"table_schema", JsonOf(row[2])},
                {"table_name", JsonOf(row[3])},
                {"version", JsonOf(row[4])},
                {"user_name", std::move(info["userName"])},
                {"operation", std::move(info["operation"])},
                {"parameters", std::move(info["operationParameters"])},
                {"metrics", std::move(info["operationMetrics"])},
                {"user_metadata", std::move(info["userMetadata"])}};
  if (row[6].number_or_null() == kForever && row[2].text() == row[7].text())
    event["securable"] = Securable::OfTable(row[8].number(), {}).key;
  return event;
}

// A commit goes by its table's last name.
std::string HistoryWhere(std::string_view condition) {
  return std::format(
      "SELECT h.lake_version, h.millis, coalesce(h.schema_name, n.schema_name), "
      "coalesce(h.name, n.name), h.version, h.info_json, n.until, n.schema_name, h.table_id "
      "FROM fluvial_history h LEFT JOIN fluvial_names n ON n.table_id = h.table_id AND n.until = "
      "(SELECT max(until) FROM fluvial_names WHERE table_id = h.table_id) WHERE {}",
      condition);
}

std::vector<Json> PrincipalRows(Connection& connection) {
  std::map<std::string, Json> groups;
  for (const Row& row : connection.Query("SELECT * FROM fluvial_members ORDER BY group_name"))
    groups[row[0].text()].push_back(row[1].text());
  std::vector<Json> rows;
  for (const Row& row : connection.Query("SELECT * FROM fluvial_principals ORDER BY name")) {
    const bool is_group = row[1].number() != 0;
    Json& principal = rows.emplace_back(
        Json{{"principal", row[0].text()}, {"principal_type", is_group ? "GROUP" : "USER"}});
    if (!is_group) (principal["groups"] = groups[row[0].text()]).push_back(kAllUsers);
  }
  return rows;
}

std::vector<Json> TokenRows(Connection& connection) {
  std::vector<Json> rows;
  for (const Row& row :
       connection.Query("SELECT id, user_name, created, expires, comment_json FROM fluvial_tokens "
                        "ORDER BY user_name, created, id")) {
    rows.push_back({{"token_id", row[0].text()},
                    {"user_name", row[1].text()},
                    {"created", JsonOf(row[2])},
                    {"expires", JsonOf(row[3])},
                    {"comment", ParsedJsonOf(row[4])}});
  }
  return rows;
}

std::vector<Json> GrantRows(Connection& connection) {
  std::map<std::string, Json> subjects = {{Securable().key, {{"object_type", "CATALOG"}}}};
  for (const Row& row : connection.Query("SELECT name FROM fluvial_schemas")) {
    subjects[Securable::OfSchema(row[0].text()).key] = {{"object_type", "SCHEMA"},
                                                        {"table_schema", row[0].text()}};
  }
  connection.ForEach(NamesWith("1"), {kNow}, [&](const Row& row) {
    subjects[Named(row).at("securable")] = {{"object_type", row[2].is_null() ? "TABLE" : "VIEW"},
                                            {"table_schema", row[0].text()},
                                            {"table_name", row[1].text()}};
  });
  std::vector<Json> rows;
  connection.ForEach("SELECT * FROM fluvial_grants ORDER BY securable, principal, privilege", {},
                     [&](const Row& row) {
                       // A staged table has an owner, and no name yet.
                       const auto subject = subjects.find(row[0].text());
                       if (subject == subjects.end()) return;
                       rows.emplace_back(subject->second)
                           .update({{"securable", row[0].text()},
                                    {"principal", row[1].text()},
                                    {"privilege", row[2].text()}});
                     });
  return rows;
}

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
        collect(NamesWith(kFactColumns), [&](const Row& row) {
          return TableRow(row, Located(row[kFirstFact].text_or_null().value_or("")));
        });
        break;
      case Report::kDefinitions:
        collect(NamesWith("d.metadata_json"), DefinitionRow);
        break;
      case Report::kHistory:
        collect(HistoryWhere(
                    "coalesce(h.lake_version, 0) <= $1 ORDER BY h.millis, coalesce(h.version, -1)"),
                HistoryRow);
        break;
      case Report::kPrincipals:
        return PrincipalRows(connection);
      case Report::kTokens:
        return TokenRows(connection);
      case Report::kGrants:
        return GrantRows(connection);
    }
    return rows;
  });
}

std::vector<Json> Registry::Describe(const Name& first, std::int64_t limit) {
  const std::string sql = NamesWith(std::format("{}, d.metadata_json", kFactColumns),
                                    "n.schema_name = $1 AND n.name >= $2 AND n.until = $3") +
                          " LIMIT $4";
  return With(Access::kOneQuery, [&](Connection& connection) {
    std::vector<Json> rows;
    connection.ForEach(sql, {first.schema, first.table, kForever, limit}, [&](const Row& row) {
      rows.emplace_back(TableRow(row, Located(row[kFirstFact].text_or_null().value_or(""))))
          .update(DefinitionRow(row));
    });
    return rows;
  });
}

std::vector<Json> Registry::HistoryBefore(std::int64_t millis, std::int64_t limit) {
  const std::string sql = HistoryWhere(
      "h.millis < $1 AND h.millis >= (SELECT min(millis) FROM (SELECT millis FROM fluvial_history "
      "WHERE millis < $1 ORDER BY millis DESC LIMIT $2) AS page) "
      "ORDER BY h.millis DESC, coalesce(h.lake_version, -1) DESC, coalesce(h.version, -1) DESC");
  return With(Access::kOneQuery, [&](Connection& connection) {
    std::vector<Json> rows;
    connection.ForEach(sql, {millis, limit},
                       [&](const Row& row) { rows.push_back(HistoryRow(row)); });
    return rows;
  });
}

}  // namespace fluvial::catalog

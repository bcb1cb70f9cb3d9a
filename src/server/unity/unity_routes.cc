#include <algorithm>

#include "base/uri.h"
#include "server/access/reports.h"
#include "server/routes/routes.h"
#include "server/unity/unity_models.h"
#include "storage/s3/reading_keys.h"

// The part of Unity Catalog's REST API that concerns tables.

namespace fluvial::server {
namespace {

constexpr std::int64_t kUsualPageItems = 100;
constexpr std::int64_t kMaxPageItems = 1000;
constexpr std::string_view kTableIdPrefix = "table:";

const std::string& CatalogNameOf(const Call& call) { return call.site().options.name; }

void RequireOurCatalog(const Call& call, std::string_view name) {
  if (EqualsIgnoringCase(name, CatalogNameOf(call))) return;
  Fail(ErrorCode::kSchemaNotFound, "there is no catalog {}. This server has one, {}.", Quoted(name),
       Quoted(CatalogNameOf(call)));
}

/// What follows the catalog's name in the path's {full_name}, which must be `parts` names.
std::string_view NameInCatalog(const Call& call, int parts) {
  const std::string_view text = call.Text("full_name");
  if (std::ranges::count(text, '.') != parts) {
    Fail(ErrorCode::kInvalidArgument, "{} is no such name. Give {}.", Quoted(text),
         std::array{"CATALOG", "CATALOG.SCHEMA", "CATALOG.SCHEMA.TABLE"}.at(parts));
  }
  RequireOurCatalog(call, text.substr(0, text.find('.')));
  return text.substr(text.find('.') + 1);
}

std::size_t PageItemsAsked(const Call& call) {
  const std::int64_t asked = call.OptionalNumber("max_results").value_or(0);
  if (asked < 0) Fail(ErrorCode::kInvalidArgument, "max_results is below 0. Give 0 or more.");
  return asked == 0 ? kUsualPageItems : std::min(asked, kMaxPageItems);
}

/// A page's token is the name of its first item.
std::string FirstNameAsked(const Call& call) {
  const std::string token = call.OptionalText("page_token").value_or("");
  return token.empty() ? token : catalog::NamePart(token);
}

/// `items` has one more than fit, if there are more.
Response PageOf(const Call& call, const char* kind, std::vector<Json> items) {
  Json next;
  if (const std::size_t size = PageItemsAsked(call); items.size() > size) {
    next = items[size].at("name");
    items.resize(size);
  }
  return Reply({{kind, std::move(items)}, {"next_page_token", std::move(next)}});
}

Response ListUnityCatalogs(Call& call) {
  std::vector<Json> catalogs;
  if (call.rights().Has(Privilege::kUseCatalog, {}))
    catalogs.push_back(UnityCatalog(CatalogNameOf(call)));
  return PageOf(call, "catalogs", std::move(catalogs));
}

Response GetUnityCatalog(Call& call) {
  RequireOurCatalog(call, call.Text("name"));
  return Reply(UnityCatalog(CatalogNameOf(call)));
}

Response ListUnitySchemas(Call& call) {
  RequireOurCatalog(call, call.Text("catalog_name"));
  const std::string first = FirstNameAsked(call);
  std::vector<Json> schemas;
  for (const Json& row : VisibleRows(call.registry(), call.rights(), catalog::Report::kSchemas)) {
    if (row.at("schema_name") >= first) schemas.push_back(UnitySchema(CatalogNameOf(call), row));
  }
  return PageOf(call, "schemas", std::move(schemas));
}

Json UsableSchema(Call& call, std::string_view name) {
  const catalog::SchemaRecord schema = call.registry().RequireSchema(catalog::NamePart(name));
  call.rights().Require(Privilege::kUseSchema, Securable::OfSchema(schema.name));
  Json row = {{"schema_name", schema.name}};
  SetIfPresent(row, "location", schema.location);
  SetIfPresent(row, "comment", schema.comment);
  return UnitySchema(CatalogNameOf(call), row);
}

Response GetUnitySchema(Call& call) { return Reply(UsableSchema(call, NameInCatalog(call, 1))); }

Response CreateUnitySchema(Call& call) {
  const Json body = call.Body();
  RequireOurCatalog(call, TextField(body, "catalog_name"));
  const std::string name = body.at("name");
  if (!CreateSchemaFor(call, name, OptionalField<std::string>(body, "storage_root"),
                       OptionalField<std::string>(body, "comment")))
    Fail(ErrorCode::kSchemaExists, "there is already a schema {}. Choose another name.",
         Quoted(name));
  return Reply(UsableSchema(call, name));
}

Response ListUnityTables(Call& call) {
  RequireOurCatalog(call, call.Text("catalog_name"));
  catalog::Name first{UsableSchema(call, call.Text("schema_name")).at("name"),
                      FirstNameAsked(call)};
  const std::size_t wanted = PageItemsAsked(call) + 1;
  std::vector<Json> tables;
  while (tables.size() < wanted) {
    const std::vector<Json> rows = call.registry().Describe(first, kUsualPageItems + 1);
    for (const Json& row : rows | std::views::take(kUsualPageItems)) {
      if (tables.size() < wanted && call.rights().MaySee(row))
        tables.push_back(UnityTable(CatalogNameOf(call), row));
    }
    if (std::ssize(rows) <= kUsualPageItems) break;
    first.table = rows.back().at("table_name");
  }
  return PageOf(call, "tables", std::move(tables));
}

Response GetUnityTable(Call& call) {
  const catalog::Name name = catalog::Name::Parse(NameInCatalog(call, 2));
  const std::vector<Json> rows = call.registry().Describe(name, 1);
  if (rows.empty() || rows[0].at("table_name") != name.table) {
    Fail(ErrorCode::kTableNotFound, "there is no table or view {}. List those of its schema.",
         Quoted(name.ToString()));
  }
  call.rights().Require(Privilege::kSelect, SecurableOfRow(rows[0]));
  return Reply(UnityTable(CatalogNameOf(call), rows[0]));
}

Response VendTableCredentials(Call& call) {
  // Polars sends them in the query.
  const Json body = call.Body();
  const auto argument = [&](const char* name) {
    return body.contains(name) ? TextField(body, name) : call.Text(name);
  };
  const std::string id = argument("table_id");
  const auto number = id.starts_with(kTableIdPrefix)
                          ? ParseNumber<std::int64_t>(id.substr(kTableIdPrefix.size()))
                          : std::nullopt;
  if (!number)
    Fail(ErrorCode::kTableNotFound, "{} is no table's id. Give the table_id of one.", Quoted(id));
  const catalog::TableRecord table = call.RequireTable(*number, Privilege::kSelect);
  if (argument("operation") != "READ" || !table.name) {
    Forbid(
        "keys are handed out only to READ a table, since others would get past the server's "
        "checks. Write through the server.");
  }
  const auto environment = SystemEnvironment();
  Json answer = {{"url", UnityLocation(table.location)}};
  // Who can read a disk needs no key.
  if (!IsRemote(table.location)) return Reply(answer);
  if (SchemeOf(table.location) != "s3") {
    Fail(ErrorCode::kUnsupportedFeature,
         "keys are handed out for S3 alone. Read this table through the server.");
  }
  const ServerOptions& options = call.site().options;
  const Lease keys = KeysToRead(table.location, options.sts_role, call.rights().user(),
                                options.tables.storage_options, environment);
  answer["aws_temp_credentials"] = {{"access_key_id", keys.key_id},
                                    {"secret_access_key", keys.secret},
                                    {"session_token", keys.token}};
  SetIfPresent(answer, "expiration_time", keys.expires_millis);
  return Reply(answer);
}

catalog::Subject SubjectOfPath(const Call& call) {
  const std::string& type = call.Text("securable_type");
  const auto kind = catalog::Subject::Parse(type, catalog::kDefaultSchema).kind;
  return catalog::Subject::Parse(type, NameInCatalog(call, std::to_underlying(kind)));
}

Response GetPermissions(Call& call) {
  const std::string key = call.registry().Resolve(SubjectOfPath(call)).key;
  const auto only = call.OptionalText("principal");
  std::map<std::string, Json> held;
  for (const Json& row : VisibleRows(call.registry(), call.rights(), catalog::Report::kGrants)) {
    const std::string principal = row.at("principal");
    if (row.at("securable") == key && row.at("privilege") != NameOf(Privilege::kOwn) &&
        EqualsIgnoringCase(only.value_or(principal), principal))
      held[principal].push_back(row.at("privilege"));
  }
  Json assignments = Json::array();
  for (const auto& [principal, privileges] : held)
    assignments.push_back({{"principal", principal}, {"privileges", privileges}});
  return Reply({{"privilege_assignments", std::move(assignments)}});
}

Response UpdatePermissions(Call& call) {
  const Json body = call.Body();
  std::vector<catalog::GrantChange> changes;
  for (const Json& change : body.at("changes")) {
    changes.push_back({SubjectOfPath(call), catalog::PrincipalName(TextField(change, "principal")),
                       PrivilegesIn(change, "add"), PrivilegesIn(change, "remove")});
  }
  for (const catalog::GrantChange& change : changes) ChangeGrantsFor(call, change);
  return GetPermissions(call);
}

Response GetMetastoreSummary(Call& call) { return Reply({{"metastore_id", CatalogNameOf(call)}}); }

}  // namespace

std::vector<Route> UnityRoutes() {
  using enum Rule;
  return {
      {"GET", "/metastore_summary", kSignedIn, GetMetastoreSummary},
      {"GET", "/catalogs", kSignedIn, ListUnityCatalogs},
      {"GET", "/catalogs/{name}", kUseCatalog, GetUnityCatalog},
      {"GET", "/schemas", kUseCatalog, ListUnitySchemas},
      {"POST", "/schemas", kUseCatalog, CreateUnitySchema},
      {"GET", "/schemas/{full_name}", kUseCatalog, GetUnitySchema},
      {"GET", "/tables", kUseCatalog, ListUnityTables},
      {"GET", "/tables/{full_name}", kUseCatalog, GetUnityTable},
      {"POST", "/temporary-table-credentials", kUseCatalog, VendTableCredentials},
      {"GET", "/permissions/{securable_type}/{full_name}", kUseCatalog, GetPermissions},
      {"PATCH", "/permissions/{securable_type}/{full_name}", kUseCatalog, UpdatePermissions},
  };
}

}  // namespace fluvial::server

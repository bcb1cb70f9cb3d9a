#include "base/uri.h"
#include "catalog/served/wire.h"
#include "protocol/schema_json.h"
#include "server/access/reports.h"
#include "server/routes/routes.h"

// Schemas, and the names of tables and views.

namespace fluvial::server {
namespace {

using catalog::Name;

Response GetLakeVersion(Call& call) {
  const auto time = call.OptionalNumber("time");
  return Reply(
      {{"lake_version", time ? call.registry().VersionAt(*time) : call.registry().Newest()}});
}

std::optional<LakeVersion> LakeVersionAsked(const Call& call) { return call.OptionalNumber("at"); }

Response GetReport(Call& call) {
  return Reply(
      {{"rows", VisibleRows(call.registry(), call.rights(),
                            catalog::ParseReport(call.Text("report")), LakeVersionAsked(call))}});
}

/// By the grants that it has now, under the name that it has now.
void RequireMayRead(Call& call, const catalog::Entry& entry) {
  std::optional<Securable> now;
  if (entry.table && entry.table->name) {
    now = Securable::OfTable(entry.table->id, *entry.table->name);
  } else if (const auto named = call.registry().Find(entry.name, std::nullopt)) {
    now = named->securable();
  }
  if (now && now->key == entry.securable().key) {
    call.rights().Require(Privilege::kSelect, *now);
  } else {
    call.rights().RequireAdministrator("read a table or view that has been dropped since");
  }
}

Response GetName(Call& call) {
  const auto entry = call.registry().Find(Name::Parse(call.Text("name")), LakeVersionAsked(call));
  if (entry) RequireMayRead(call, *entry);
  return Reply({{"entry", entry ? EntryToJson(*entry) : Json()}});
}

Response RenameName(Call& call) {
  const Name from = Name::Parse(call.Text("name"));
  const Name to = Name::Parse(TextField(call.Body(), "to"));
  call.rights().Require(Privilege::kOwn,
                        call.registry().Resolve({catalog::Subject::Kind::kTable, from}));
  call.rights().Require(Privilege::kCreateTable, Securable::OfSchema(to.schema));
  call.registry().Rename(from, to);
  return Reply();
}

/// One that could not be read back would spoil information_schema for everyone.
catalog::ViewRecord CheckedView(const Json& json) {
  try {
    catalog::ViewRecord view = catalog::ViewOfJson(json);
    view.schema = catalog::NamePart(view.schema);
    ParseSchema(view.schema_json);
    return view;
  } catch (const Error& error) {
    Fail(ErrorCode::kInvalidArgument, "that is no view. Correct it: {}", error.what());
  }
}

Response PutView(Call& call) {
  const Name name = Name::Parse(call.Text("name"));
  const Json body = call.Body();
  const auto old =
      body.value("replace", false) ? call.registry().Find(name, std::nullopt) : std::nullopt;
  if (old) {
    call.rights().Require(Privilege::kOwn, old->securable());
  } else {
    call.rights().Require(Privilege::kCreateTable, Securable::OfSchema(name.schema));
  }
  call.registry().CreateView(name, CheckedView(body.at("view")), old.has_value());
  return Reply();
}

Response DeleteView(Call& call) {
  const auto entry = call.registry().Find(Name::Parse(call.Text("name")), std::nullopt);
  if (entry) call.rights().Require(Privilege::kOwn, entry->securable());
  return Reply({{"changed", entry && call.registry().DropView(entry->name)}});
}

Response GetSchema(Call& call) {
  const catalog::SchemaRecord schema =
      call.registry().RequireSchema(catalog::NamePart(call.Text("name")));
  call.rights().Require(Privilege::kUseSchema, Securable::OfSchema(schema.name));
  Json json = {{"name", schema.name}};
  SetIfPresent(json, "location", schema.location);
  SetIfPresent(json, "comment", schema.comment);
  return Reply(json);
}

Response PutSchema(Call& call) {
  const Json body = call.Body();
  return Reply({{"changed", CreateSchemaFor(call, call.Text("name"),
                                            OptionalField<std::string>(body, "location"),
                                            OptionalField<std::string>(body, "comment"))}});
}

Response PutLocation(Call& call) {
  const Json body = call.Body();
  call.registry().SetLocation(
      OptionalField<std::string>(body, "schema").transform(catalog::NamePart),
      call.ChosenLocation(body.at("location")));
  return Reply();
}

Response PostDrop(Call& call) {
  const Json body = call.Body();
  catalog::Drop drop{
      .purges = body.value("purge", false),
      .schema = OptionalField<std::string>(body, "schema").transform(catalog::NamePart),
      .drops_views = body.value("views", false)};
  if (drop.schema) {
    call.registry().RequireSchema(*drop.schema);
    call.rights().Require(Privilege::kOwn, Securable::OfSchema(*drop.schema));
  }
  for (const std::int64_t id : body.value("tables", std::set<std::int64_t>()))
    drop.tables.push_back(call.RequireTable(id, Privilege::kOwn));
  if (drop.schema || !drop.tables.empty()) call.lake()->DropAll(drop, {});
  return Reply();
}

/// Absent if a rival came first.
std::optional<catalog::TableRecord> TryToStage(Call& call, const Name& name,
                                               const std::optional<std::string>& chosen) {
  catalog::Registry& registry = call.registry();
  std::optional<catalog::TableRecord> there;
  const auto is_kept_for_user = [&](const std::string& place) {
    there = registry.TableAt(place);
    return there && there->staged_name == name &&
           call.rights().HasDirectly(Privilege::kOwn, Securable::OfTable(there->id, name)) &&
           !call.HasStrangersLog(*there);
  };
  // Whatever lay in the folder would be the user's to read.
  const auto is_free = [&](const std::string& place) {
    return is_kept_for_user(place) ||
           (!there && call.lake()
                          ->ByPath(place)
                          .store->ListTree(place, [](std::string_view) { return false; })
                          .empty());
  };
  const std::string place = chosen ? *chosen : call.lake()->PlaceFor(name, is_free);
  if (is_kept_for_user(place)) return there;
  return there && !chosen ? std::nullopt : registry.Stage(name, place, there);
}

Response PostTarget(Call& call) {
  constexpr int kMaxStagings = 8;
  const Json body = call.Body();
  const Name name = Name::Parse(TextField(body, "name"));
  std::optional<std::string> chosen = OptionalField<std::string>(body, "location");
  if (chosen) chosen = call.ChosenLocation(*chosen);
  for (int attempt = 0; attempt < kMaxStagings; ++attempt) {
    const auto entry = call.registry().Find(name, std::nullopt);
    if (entry) {
      call.rights().Require(Privilege::kSelect, entry->securable());
    } else {
      call.registry().RequireSchema(name.schema);
      call.rights().Require(Privilege::kCreateTable, Securable::OfSchema(name.schema));
    }
    // For what it throws.
    if (chosen || (entry && entry->view)) call.lake()->TargetOf(name, chosen);
    const auto table = entry ? entry->table : TryToStage(call, name, chosen);
    if (table) return Reply({{"id", table->id}, {"is_new", !entry}});
  }
  Fail(ErrorCode::kTooManyRetries, "others keep taking the folders for {}. Try again.",
       Quoted(name.ToString()));
}

Response PostTable(Call& call) {
  const Json body = call.Body();
  return Reply({{"changed",
                 call.lake()->Register(Name::Parse(TextField(body, "name")),
                                       call.ChosenLocation(body.at("location")), call.control())}});
}

Response PostRegistration(Call& call) {
  const Json body = call.Body();
  const RegisterResult result = call.lake()->RegisterAll(
      call.ChosenLocation(body.at("location")),
      {OptionalField<std::string>(body, "schema"), body.value("take_over", false), call.control()});
  return Reply({{"names", result.names},
                {"known", result.known},
                {"problems", catalog::ProblemsToJson(result.problems)}});
}

}  // namespace

bool CreateSchemaFor(Call& call, const std::string& name,
                     const std::optional<std::string>& location,
                     const std::optional<std::string>& comment) {
  call.rights().Require(Privilege::kCreateSchema, {});
  catalog::SchemaRecord schema{.name = catalog::NewSchemaName(name), .comment = comment};
  if (location) schema.location = call.ChosenLocation(*location);
  return call.registry().CreateSchema(schema);
}

std::vector<Route> NameRoutes() {
  using enum Rule;
  return {
      {"GET", "/version", kUseCatalog, GetLakeVersion},
      {"GET", "/reports/{report}", kSignedIn, GetReport},
      {"GET", "/names/{name}", kUseCatalog, GetName},
      {"POST", "/names/{name}/rename", kUseCatalog, RenameName},
      {"PUT", "/views/{name}", kUseCatalog, PutView},
      {"DELETE", "/views/{name}", kUseCatalog, DeleteView},
      {"GET", "/schemas/{name}", kUseCatalog, GetSchema},
      {"PUT", "/schemas/{name}", kUseCatalog, PutSchema},
      {"PUT", "/location", kAdministrator, PutLocation},
      {"POST", "/drops", kUseCatalog, PostDrop},
      {"POST", "/targets", kUseCatalog, PostTarget},
      {"POST", "/tables", kAdministrator, PostTable},
      {"POST", "/registrations", kAdministrator, PostRegistration},
  };
}

}  // namespace fluvial::server

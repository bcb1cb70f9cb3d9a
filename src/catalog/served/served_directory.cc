#include "catalog/served/served_directory.h"

#include <ranges>

#include "catalog/served/wire.h"

namespace fluvial::catalog {
namespace {

std::string RouteOf(std::string_view kind, std::string_view name) {
  return std::format("/{}/{}", kind, EscapeUrlPart(name));
}

std::string RouteOf(const Principal& principal) {
  return RouteOf(principal.is_group ? "groups" : "users", principal.name);
}

std::map<std::string, std::string> QueryAt(std::optional<LakeVersion> at) {
  if (!at) return {};
  return {{"at", std::to_string(*at)}};
}

Json SubjectToJson(const Subject& subject, const std::string& principal) {
  return {{"type", subject.kind_name()}, {"name", subject.ToString()}, {"principal", principal}};
}

Json PrivilegesToJson(std::span<const Privilege> privileges) {
  Json names = Json::array();
  for (const Privilege privilege : privileges) names.push_back(NameOf(privilege));
  return names;
}

}  // namespace

ServedDirectory::ServedDirectory(std::shared_ptr<ServerClient> client)
    : client_(std::move(client)), user_(Get("/me").at("user")) {}

Json ServedDirectory::Get(std::string route, std::map<std::string, std::string> query) const {
  return client_->JsonOf(client_->Send({.route = std::move(route), .query = std::move(query)}));
}

Json ServedDirectory::Change(const char* method, std::string route, const Json& body) const {
  return client_->JsonOf(client_->Send({.method = method,
                                        .route = std::move(route),
                                        .body = ToText(body),
                                        .repeat = ServerRequest::Repeat::kNever,
                                        .is_slow = true}));
}

Json ServedDirectory::Work(std::string route, const Json& body) const {
  return client_->JsonOf(client_->Send(
      {.method = "POST", .route = std::move(route), .body = ToText(body), .is_slow = true}));
}

LakeVersion ServedDirectory::Newest() { return Get("/version").at("lake_version"); }

LakeVersion ServedDirectory::VersionAt(std::int64_t millis) {
  return Get("/version", {{"time", std::to_string(millis)}}).at("lake_version");
}

std::optional<Entry> ServedDirectory::Find(const Name& name, std::optional<LakeVersion> at) {
  const Json entry = Get(RouteOf("names", name.ToString()), QueryAt(at)).at("entry");
  return entry.is_null() ? std::nullopt : std::optional(EntryOfJson(entry, client_->url()));
}

SchemaRecord ServedDirectory::RequireSchema(const std::string& name) {
  const Json schema = Get(RouteOf("schemas", name));
  return {name, OptionalMember<std::string>(schema, "location"),
          OptionalMember<std::string>(schema, "comment")};
}

std::vector<Json> ServedDirectory::Read(Report report, std::optional<LakeVersion> at) {
  return Get(RouteOf("reports", NameOf(report)), QueryAt(at)).at("rows");
}

bool ServedDirectory::CreateSchema(const SchemaRecord& schema) {
  Json body = Json::object();
  SetIfPresent(body, "location", schema.location);
  SetIfPresent(body, "comment", schema.comment);
  return Change("PUT", RouteOf("schemas", schema.name), body).at("changed");
}

void ServedDirectory::SetLocation(const std::optional<std::string>& schema,
                                  const std::string& location) {
  Json body = {{"location", location}};
  SetIfPresent(body, "schema", schema);
  Change("PUT", "/location", body);
}

void ServedDirectory::CreateView(const Name& name, const ViewRecord& view, bool replaces) {
  Change("PUT", RouteOf("views", name.ToString()),
         {{"view", ViewToJson(view)}, {"replace", replaces}});
}

bool ServedDirectory::DropView(const Name& name) {
  return Change("DELETE", RouteOf("views", name.ToString())).at("changed");
}

void ServedDirectory::Rename(const Name& from, const Name& to) {
  Change("POST", RouteOf("names", from.ToString()) + "/rename", {{"to", to.ToString()}});
}

bool ServedDirectory::CreatePrincipal(const Principal& principal) {
  return Change("PUT", RouteOf(principal)).at("changed");
}

bool ServedDirectory::DropPrincipal(const Principal& principal) {
  return Change("DELETE", RouteOf(principal)).at("changed");
}

void ServedDirectory::SetMember(const std::string& group, const std::string& user, bool is_member) {
  Change(is_member ? "PUT" : "DELETE", RouteOf("groups", group) + RouteOf("members", user));
}

NewToken ServedDirectory::CreateToken(const TokenRequest& request) {
  Json body = {{"user", request.user}};
  SetIfPresent(body, "comment", request.comment);
  SetIfPresent(body, "lifetime_seconds", request.lifetime_seconds);
  const Json token = Change("POST", "/tokens", body);
  return {token.at("id"), token.at("token")};
}

void ServedDirectory::DropToken(const std::string& id) {
  Change("POST", "/tokens/revoke", {{"id", id}});
}

void ServedDirectory::ChangeGrants(const GrantChange& change) {
  Json body = SubjectToJson(change.subject, change.principal);
  body["add"] = PrivilegesToJson(change.added);
  body["remove"] = PrivilegesToJson(change.removed);
  Change("POST", "/grants", body);
}

void ServedDirectory::SetOwner(const Subject& subject, const std::string& principal) {
  Change("PUT", "/owner", SubjectToJson(subject, principal));
}

}  // namespace fluvial::catalog

#include <algorithm>

#include "server/access/reports.h"
#include "server/routes/routes.h"

// Users, groups, tokens and grants.

namespace fluvial::server {
namespace {

Response GetMe(Call& call) {
  return Reply({{"user", call.rights().user()},
                {"is_administrator", call.rights().is_administrator()},
                {"catalog", call.site().options.name},
                {"release", LibraryVersion()}});
}

template <bool IsGroup>
Response PutPrincipal(Call& call) {
  return Reply({{"changed", call.registry().CreatePrincipal(
                                {catalog::PrincipalName(call.Text("name")), IsGroup})}});
}

template <bool IsGroup>
Response DeletePrincipal(Call& call) {
  return Reply({{"changed", call.registry().DropPrincipal(
                                {catalog::PrincipalName(call.Text("name")), IsGroup})}});
}

template <bool IsMember>
Response SetMembership(Call& call) {
  call.registry().SetMember(catalog::PrincipalName(call.Text("name")),
                            catalog::PrincipalName(call.Text("user")), IsMember);
  return Reply();
}

Response PostToken(Call& call) {
  const Json body = call.Body();
  const catalog::NewToken token = call.registry().CreateToken(
      {catalog::PrincipalName(TextField(body, "user")), OptionalField<std::string>(body, "comment"),
       OptionalField<std::int64_t>(body, "lifetime_seconds")});
  return Reply({{"id", token.id}, {"token", token.secret}});
}

Response RevokeToken(Call& call) {
  const std::string id = TextField(call.Body(), "id");
  if (std::ranges::none_of(VisibleRows(call.registry(), call.rights(), catalog::Report::kTokens),
                           [&](const Json& token) { return token.at("token_id") == id; }))
    call.rights().RequireAdministrator("revoke a token that is not their own");
  call.registry().DropToken(id);
  return Reply();
}

catalog::Subject SubjectIn(const Json& body) {
  return catalog::Subject::Parse(TextField(body, "type"), body.value("name", ""));
}

void RequireMayGrant(Call& call, const catalog::Subject& subject) {
  if (subject.kind == catalog::Subject::Kind::kCatalog)
    call.rights().RequireAdministrator("change the grants on the catalog");
  call.rights().Require(Privilege::kOwn, call.registry().Resolve(subject));
}

Response PostGrants(Call& call) {
  const Json body = call.Body();
  ChangeGrantsFor(call, {SubjectIn(body), catalog::PrincipalName(TextField(body, "principal")),
                         PrivilegesIn(body, "add"), PrivilegesIn(body, "remove")});
  return Reply();
}

Response PutOwner(Call& call) {
  const Json body = call.Body();
  const catalog::Subject subject = SubjectIn(body);
  RequireMayGrant(call, subject);
  call.registry().SetOwner(subject, catalog::PrincipalName(TextField(body, "principal")));
  return Reply();
}

}  // namespace

void ChangeGrantsFor(Call& call, const catalog::GrantChange& change) {
  RequireMayGrant(call, change.subject);
  call.registry().ChangeGrants(change);
}

std::vector<Privilege> PrivilegesIn(const Json& body, const char* field) {
  std::vector<Privilege> privileges;
  for (const std::string& name :
       OptionalField<std::vector<std::string>>(body, field).value_or(std::vector<std::string>()))
    privileges.push_back(catalog::ParsePrivilege(name));
  return privileges;
}

std::vector<Route> AccessRoutes() {
  using enum Rule;
  return {
      {"GET", "/me", kSignedIn, GetMe},
      {"PUT", "/users/{name}", kAdministrator, PutPrincipal<false>},
      {"DELETE", "/users/{name}", kAdministrator, DeletePrincipal<false>},
      {"PUT", "/groups/{name}", kAdministrator, PutPrincipal<true>},
      {"DELETE", "/groups/{name}", kAdministrator, DeletePrincipal<true>},
      {"PUT", "/groups/{name}/members/{user}", kAdministrator, SetMembership<true>},
      {"DELETE", "/groups/{name}/members/{user}", kAdministrator, SetMembership<false>},
      {"POST", "/tokens", kAdministrator, PostToken},
      {"POST", "/tokens/revoke", kSignedIn, RevokeToken},
      {"POST", "/grants", kUseCatalog, PostGrants},
      {"PUT", "/owner", kUseCatalog, PutOwner},
  };
}

}  // namespace fluvial::server

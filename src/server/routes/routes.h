#pragma once

#include <string>
#include <vector>

#include "server/call.h"

namespace fluvial::server {

/// What the router asks of a request before its handler runs. A handler asks for more where that
/// depends on a name or the body.
enum class Rule {
  kOpen,
  kSignedIn,
  kUseCatalog,
  kAdministrator,
  // On the table of the path's {id}.
  kSelect,
  kModify,
  kOwn,
};

struct Route {
  using Handler = Response (*)(Call&);

  Route(std::string_view verb, std::string pattern, Rule needs, Handler run)
      : method(verb), path(std::move(pattern)), rule(needs), handler(run) {}

  std::string_view method;
  /// With {name} for a parameter, as web/openapi.json must have it too.
  std::string path;
  Rule rule;
  Handler handler;
};

// Under kServerRoutes.
std::vector<Route> NameRoutes();
std::vector<Route> AccessRoutes();
std::vector<Route> FileRoutes();
std::vector<Route> CommitRoutes();
std::vector<Route> UpkeepRoutes();
std::vector<Route> OverviewRoutes();

inline constexpr std::string_view kUnityRoutes = "/api/2.1/unity-catalog";
std::vector<Route> UnityRoutes();

/// At the root.
std::vector<Route> PageRoutes();

// Unity Catalog's routes do the same.

/// Returns false if it is there.
bool CreateSchemaFor(Call& call, const std::string& name,
                     const std::optional<std::string>& location,
                     const std::optional<std::string>& comment);
void ChangeGrantsFor(Call& call, const catalog::GrantChange& change);
std::vector<Privilege> PrivilegesIn(const Json& body, const char* field);

}  // namespace fluvial::server

#include "server/router.h"

#include <algorithm>
#include <ranges>

#include "base/uri.h"
#include "server/web_files.h"
#include "storage/served/server_client.h"

namespace fluvial::server {
namespace {

using Parameters = std::map<std::string, std::string>;

/// The page needs nothing from elsewhere, and no text can become markup in it.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

std::vector<std::string_view> Pieces(std::string_view text, char between) {
  std::vector<std::string_view> pieces;
  for (const auto piece : std::views::split(text, between)) pieces.emplace_back(piece);
  return pieces;
}

std::vector<Route> AllRoutes() {
  std::vector<Route> routes = PageRoutes();
  const auto add = [&](std::string_view prefix, std::vector<Route> some) {
    for (Route& route : some) routes.emplace_back(std::move(route)).path.insert(0, prefix);
  };
  for (const auto group :
       {FileRoutes, CommitRoutes, NameRoutes, AccessRoutes, UpkeepRoutes, OverviewRoutes})
    add(kServerRoutes, group());
  add(kUnityRoutes, UnityRoutes());
  return routes;
}

void RequireDescribed(std::span<const Route> routes) {
  std::set<std::string> unmatched;
  const Json description = ParseJson(WebFile("openapi.json").value());
  for (const auto& [path, operations] : description.at("paths").items()) {
    for (const auto& [method, operation] : operations.items()) {
      if (operation.contains("x-needs")) unmatched.insert(std::format("{} {}", method, path));
    }
  }
  for (const Route& route : routes) {
    if (unmatched.erase(FoldCase(route.method) + " " + route.path) == 0)
      Fail(ErrorCode::kBug, "openapi.json does not say what {} {} needs.", route.method,
           route.path);
  }
  if (!unmatched.empty()) Fail(ErrorCode::kBug, "there is no route {}.", *unmatched.begin());
}

std::optional<Parameters> Matched(const Route& route, std::span<const std::string_view> path) {
  const std::vector<std::string_view> pattern = Pieces(route.path, '/');
  if (pattern.size() != path.size()) return std::nullopt;
  Parameters parameters;
  for (const auto& [wanted, given] : std::views::zip(pattern, path)) {
    if (wanted.starts_with('{') && !given.empty()) {
      parameters.emplace(wanted.substr(1, wanted.size() - 2), PercentDecode(given));
    } else if (wanted != given) {
      return std::nullopt;
    }
  }
  return parameters;
}

void AddQuery(std::string query, Parameters& parameters) {
  std::ranges::replace(query, '+', ' ');
  for (const std::string_view pair : Pieces(query, '&')) {
    if (pair.empty()) continue;
    const std::size_t equals = std::min(pair.find('='), pair.size());
    const std::string name = PercentDecode(pair.substr(0, equals));
    const std::string value = PercentDecode(pair.substr(std::min(equals + 1, pair.size())));
    // Polars repeats in the query what the path says.
    if (parameters.emplace(name, value).first->second != value)
      Fail(ErrorCode::kInvalidArgument, "the parameter {} has two values. Give one.", Quoted(name));
  }
}

void Apply(Rule rule, Call& call) {
  switch (rule) {
    case Rule::kOpen:
    case Rule::kSignedIn:
      break;
    case Rule::kUseCatalog:
      call.rights().Require(Privilege::kUseCatalog, {});
      break;
    case Rule::kAdministrator:
      call.rights().RequireAdministrator("choose locations, or manage users and tokens");
      break;
    case Rule::kSelect:
      call.AdmitToTable(Privilege::kSelect);
      break;
    case Rule::kModify:
      call.AdmitToTable(Privilege::kModify);
      break;
    case Rule::kOwn:
      call.AdmitToTable(Privilege::kOwn);
  }
}

}  // namespace

Router::Router(const Site& site)
    : site_(site), gate_(site.lake->registry(), SystemEnvironment()), routes_(AllRoutes()) {
  RequireDescribed(routes_);
}

Response Router::Handle(const Request& request) {
  Response response;
  try {
    response = Dispatch(request);
  } catch (const std::exception& failure) {
    response = ResponseTo(failure);
    if (response.status == kServerError) {
      site_.options.on_failure(std::format("{} {}: {}", request.method,
                                           request.target.substr(0, request.target.find('?')),
                                           failure.what()));
    }
  }
  response.headers.insert(response.headers.end(), {{"Content-Security-Policy", kContentPolicy},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Referrer-Policy", "no-referrer"},
                                                   {"Cache-Control", "no-store"}});
  return response;
}

Response Router::Dispatch(const Request& request) {
  const std::string_view target = request.target;
  const std::size_t query = std::min(target.find('?'), target.size());
  const std::vector<std::string_view> path = Pieces(target.substr(0, query), '/');
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view(request.method);
  bool has_path = false;
  for (const Route& route : routes_) {
    std::optional<Parameters> parameters = Matched(route, path);
    has_path |= parameters.has_value();
    if (!parameters || route.method != method) continue;
    const std::optional<catalog::Identity> identity =
        route.rule == Rule::kOpen ? std::nullopt : std::optional(gate_.SignIn(request));
    AddQuery(std::string(target.substr(std::min(query + 1, target.size()))), *parameters);
    Call call(site_, request, *std::move(parameters));
    if (!identity) return route.handler(call);
    call.ActFor(*identity);
    try {
      Apply(route.rule, call);
      return route.handler(call);
    } catch (const Refusal& refusal) {
      if (refusal.status() == kForbidden) gate_.Record(request, identity->user, refusal.what());
      throw;
    }
  }
  throw Refusal(has_path ? kWrongMethod : kNotFound, ErrorCode::kUnsupportedFeature,
                "the server has no such route. Check its address; /openapi.json lists the routes.");
}

}  // namespace fluvial::server

#pragma once

#include "server/access/gate.h"
#include "server/routes/routes.h"

namespace fluvial::server {

/// Takes each request to its route, by way of the route's rule. Threads may share it.
class Router {
 public:
  /// Throws kBug unless the routes are just those of web/openapi.json.
  explicit Router(const Site& site);

  Response Handle(const Request& request);

 private:
  Response Dispatch(const Request& request);

  const Site& site_;
  Gate gate_;
  std::vector<Route> routes_;
};

}  // namespace fluvial::server

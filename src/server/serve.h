#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "fluvial/error.h"
#include "fluvial/options.h"

// For `fluvial serve` alone. It is not installed, and may change.

namespace fluvial::server {

struct ServerOptions {
  /// A SQLite file, or "postgresql://...".
  std::string catalog{};
  TableOptions tables{};
  /// The catalog's, to Unity Catalog's clients.
  std::string name = "lake";
  std::string host = "127.0.0.1";
  /// 0 leaves it to the system.
  int port = 8080;
  std::optional<std::string> tls_certificate{};
  std::optional<std::string> tls_key{};
  /// Whether it may go without TLS beyond this machine.
  bool allows_http = false;
  std::optional<std::string> sts_role{};

  /// Once it listens. The token is a new administrator's, if the catalog had none.
  std::function<void(const std::string& url, const std::optional<std::string>& token)> on_ready{};
  /// For a failure that is not a client's fault, on any thread.
  std::function<void(std::string_view)> on_failure{};
};

/// Returns once it is stopped, and the requests under way are answered.
FLUVIAL_API void Serve(const ServerOptions& options, const std::stop_token& stop);

}  // namespace fluvial::server

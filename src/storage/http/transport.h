#pragma once

#include <chrono>
#include <string>

#include "storage/http/certificates.h"
#include "storage/http/message.h"
#include "storage/settings.h"

namespace fluvial {

struct TransportOptions {
  explicit TransportOptions(const StorageSettings& settings);

  std::chrono::milliseconds connect_timeout;
  std::chrono::milliseconds stall_timeout;  ///< For which no byte may move.
  std::chrono::milliseconds timeout;        ///< Of a whole exchange. Zero is none.
  bool allows_http;
  bool verifies_certificates;
  TrustedCertificates certificates;
  std::optional<std::string> proxy;
  std::optional<std::string> proxy_excludes;
  std::string user_agent;
};

/// Sets libcurl and OpenSSL up, once, so that they stay usable while the process exits.
void StartNetworkLibraries();

/// One exchange through libcurl, on a connection that the process keeps for the next. Throws
/// TransportError.
HttpResponse Exchange(const HttpRequest& request, const TransportOptions& options);

}  // namespace fluvial

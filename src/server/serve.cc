#include "server/serve.h"

#include <sys/resource.h>

#include "api/internals.h"
#include "base/text.h"
#include "server/access/table_paths.h"
#include "server/router.h"
#include "storage/served/server_client.h"

namespace fluvial::server {
namespace {

constexpr const char* kFirstAdministrator = "admin";

std::optional<TlsFiles> TlsOf(const ServerOptions& options) {
  if (options.tls_certificate && options.tls_key)
    return TlsFiles{*options.tls_certificate, *options.tls_key};
  if (options.tls_certificate || options.tls_key)
    Fail(ErrorCode::kInvalidArgument, "TLS needs --tls-cert and --tls-key. Give both.");
  if (options.allows_http || IsLoopback(options.host)) return std::nullopt;
  Fail(ErrorCode::kInvalidArgument,
       "on {}, tokens and rows would cross the network unencrypted. Give --tls-cert and --tls-key, "
       "or --allow-http behind a proxy that adds TLS.",
       Quoted(options.host));
}

/// Each connection takes one, and the usual soft limit is 1,024.
void AllowAllOpenFiles() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void ServeUntil(ServerOptions options, const std::stop_token& stop) {
  if (IsServerUrl(options.catalog)) {
    Fail(ErrorCode::kInvalidArgument,
         "a server needs the catalog's database, not another server. Give a file such as lake.db, "
         "or postgresql://...");
  }
  options.name = catalog::NamePart(options.name);
  // So that a misspelt option shows now, and not in a client's request.
  std::ignore = StorageSettings(options.tables.storage_options);
  const std::optional<TlsFiles> tls = TlsOf(options);
  AllowAllOpenFiles();
  Listener listener(options.host, options.port, tls);
  const Site site{
      catalog::Lake::Open(options.catalog, Confined(catalog::Lake::StorageWith(options.tables))),
      options, stop};
  Router router(site);
  const auto token = site.lake->registry().Inaugurate(kFirstAdministrator);
  options.on_ready(std::format("{}://{}:{}", tls ? "https" : "http",
                               options.host.contains(':') ? "[" + options.host + "]" : options.host,
                               listener.port()),
                   token ? std::optional(token->secret) : std::nullopt);
  listener.Run([&](const Request& request) { return router.Handle(request); }, stop);
}

}  // namespace

void Serve(const ServerOptions& options, const std::stop_token& stop) {
  AtBoundary([&] { ServeUntil(options, stop); });
}

}  // namespace fluvial::server

#include "arguments.h"
#include "server/serve.h"
#include "session.h"

namespace fluvial::cli {
namespace {

constexpr std::int64_t kMaxPort = 65'535;

struct ServeCatalog {
  TableArguments lake;
  server::ServerOptions options;
  std::optional<std::int64_t> port;

  void AddTo(Command& command) {
    lake.AddCatalogTo(command);
    command.arguments.append_range(std::vector{
        Count("--port", "The port, or 0 for any free one (default: 8080)", port),
        Text("--host", "ADDRESS", "Where to listen (default: 127.0.0.1, this machine alone)",
             options.host),
        Text("--tls-cert", "FILE", "A certificate with its chain, in PEM", options.tls_certificate),
        Text("--tls-key", "FILE", "Its private key, in PEM", options.tls_key),
        Switch("--allow-http", "Go without TLS beyond this machine, behind a proxy that adds it",
               options.allows_http),
        Text("--name", "NAME", "The catalog's name for Unity Catalog's clients (default: lake)",
             options.name),
        Text("--sts-role", "ARN",
             "The role on AWS whose keys those clients get, cut down to one table",
             options.sts_role),
    });
    lake.AddResourcesTo(command);
  }

  void Run(Session& session) {
    if (port > kMaxPort) throw UsageError("give a --port from 0 to 65535.");
    options.port = static_cast<int>(port.value_or(options.port));
    options.catalog = lake.RequireCatalogUri();
    options.tables = lake.options();
    options.on_ready = [&](const std::string& url, const std::optional<std::string>& token) {
      if (token) session.PrintResult("The administrator's token, shown only this once: " + *token);
      session.PrintResult("Serving at " + url);
    };
    options.on_failure = [&](std::string_view text) { session.PrintMessage("error", text); };
    server::Serve(options, session.control().stop);
  }
};

}  // namespace

Command ServeCommand() {
  return CommandOf<ServeCatalog>(
      "serve", "Serve a catalog to a team, with users, grants and a web page",
      R"(The first start prints an administrator's token. Open the address in a browser, or give it as
--catalog with the token in FLUVIAL_TOKEN. Ctrl-C lets the requests under way finish.

Examples:
  fluvial serve --catalog lake.db
  fluvial serve --catalog postgresql://db/lake --host 0.0.0.0 --tls-cert lake.pem --tls-key lake.key)");
}

}  // namespace fluvial::cli

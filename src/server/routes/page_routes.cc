#include "server/routes/routes.h"
#include "server/web_files.h"

namespace fluvial::server {
namespace {

Response WebResponse(std::string_view name) {
  constexpr std::pair<std::string_view, const char*> kTypes[] = {
      {".html", "text/html; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".json", "application/json"},
      {".svg", "image/svg+xml"}};
  const auto text = WebFile(name);
  for (const auto& [suffix, type] : kTypes) {
    if (text && name.ends_with(suffix)) return {.content_type = type, .body = std::string(*text)};
  }
  Fail(ErrorCode::kFileNotFound, "the page has no file {}. Load it again.", Quoted(name));
}

Response GetHealth(Call& call) {
  try {
    call.registry().Newest();
    return Reply({{"status", "ok"}});
  } catch (const Error& error) {
    // The cause is not for strangers.
    call.site().options.on_failure(error.what());
    return {.status = kUnavailable, .body = ToText({{"status", "the database does not answer"}})};
  }
}

}  // namespace

std::vector<Route> PageRoutes() {
  using enum Rule;
  return {
      {"GET", "/", kOpen, [](Call&) { return WebResponse("index.html"); }},
      {"GET", "/web/{file}", kOpen, [](Call& call) { return WebResponse(call.Text("file")); }},
      {"GET", "/openapi.json", kOpen, [](Call&) { return WebResponse("openapi.json"); }},
      {"GET", "/health", kOpen, GetHealth},
  };
}

}  // namespace fluvial::server

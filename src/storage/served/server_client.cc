#include "storage/served/server_client.h"

#include "base/text.h"
#include "base/uri.h"

namespace fluvial {
namespace {

std::string CheckedServerUrl(std::string_view text) {
  while (text.ends_with('/')) text.remove_suffix(1);
  const UriParts parts = SplitUri(text);
  if (parts.authority.empty() || std::ranges::any_of(text, [](char c) {
        return c <= ' ' || std::string_view("?#@%").contains(c);
      })) {
    // Not the text, which may hold a secret.
    Fail(ErrorCode::kInvalidArgument,
         "that is no address of a server. Write it as https://HOST:PORT, and give the token in "
         "FLUVIAL_TOKEN.");
  }
  return FoldCase(parts.scheme) + std::string(text.substr(parts.scheme.size()));
}

std::string RequiredToken(const StorageSettings& settings, const std::string& url) {
  if (auto token = settings.Get(Setting::kCatalogToken)) return *std::move(token);
  Fail(ErrorCode::kNotAuthenticated,
       "the server {} needs a token. Put the one that its administrator gave you in FLUVIAL_TOKEN.",
       url);
}

StorageSettings WithLongSilence(std::map<std::string, std::string> options) {
  if (!StorageSettings(options).Get(Setting::kStallTimeout)) options["read_timeout"] = "6h";
  return StorageSettings(options);
}

/// Null unless the server itself has refused, as opposed to a proxy before it.
nlohmann::ordered_json RefusalOfServer(const HttpResponse& response) {
  const auto body = nlohmann::ordered_json::parse(response.body, nullptr, false);
  const auto has = [&](const char* key) { return body.is_object() && body.contains(key); };
  return has("code") && body["code"].is_number_integer() && has("message") &&
                 body["message"].is_string()
             ? body
             : nullptr;
}

bool IsServerAway(const HttpResponse& response) {
  return IsTransient(response) && RefusalOfServer(response).is_null();
}

[[noreturn]] void FailInDoubt(std::string_view cause) {
  Fail(ErrorCode::kCommitStateUnknown,
       "the server may or may not have made this change. Look at information_schema.history before "
       "making it again. The cause: {}",
       cause);
}

}  // namespace

bool IsServerUrl(std::string_view text) {
  const std::string scheme = FoldCase(SchemeOf(text));
  return scheme == "http" || scheme == "https";
}

ServerClient::ServerClient(std::string_view url, const std::map<std::string, std::string>& options,
                           const std::shared_ptr<Environment>& environment)
    : url_(CheckedServerUrl(url)),
      token_(RequiredToken(StorageSettings(options), url_)),
      quick_(StorageSettings(options), environment),
      slow_(WithLongSilence(options), environment) {}

HttpResponse ServerClient::Send(const ServerRequest& request, int tolerated) {
  using enum ServerRequest::Repeat;
  HttpRequest http{.method = request.method,
                   .url = std::format("{}{}{}{}{}", url_, kServerRoutes, request.route,
                                      request.query.empty() ? "" : "?", QueryString(request.query)),
                   .headers = {{"authorization", "Bearer " + token_}},
                   .body = request.body,
                   .sink = request.sink,
                   .must_not_repeat = request.repeat == kNever};
  HttpClient& client = request.is_slow ? slow_ : quick_;
  const auto attempt = [&] {
    try {
      return client.SendOnce(http);
    } catch (TransportError& error) {
      error.may_pass &= request.repeat != kNever || !error.may_have_arrived;
      throw;
    }
  };
  HttpResponse response;
  try {
    response = client.Retrying(attempt, [&](const HttpResponse& answer) {
      return request.repeat != kNever && IsServerAway(answer);
    });
  } catch (const TransportError& error) {
    if (request.repeat == kFreely || !error.may_have_arrived) throw;
    FailInDoubt(error.what());
  }
  if (response.ok() || response.status == tolerated) return response;
  try {
    FailAs(response);
  } catch (const Error& error) {
    if (request.repeat == kFreely || (!response.is_repeat && !IsServerAway(response))) throw;
    FailInDoubt(error.what());
  }
}

nlohmann::ordered_json ServerClient::JsonOf(const HttpResponse& response) const {
  auto json = nlohmann::ordered_json::parse(response.body, nullptr, false);
  if (!json.is_object()) FailAs(response);
  return json;
}

void ServerClient::FailAs(const HttpResponse& refusal) const {
  if (const auto said = RefusalOfServer(refusal); !said.is_null())
    throw Error(said["code"].get<ErrorCode>(), said["message"].get<std::string>());
  Fail(
      ErrorCode::kStoreUnreachable,
      "{} answers with HTTP {}, and not as a Fluvial server does. Check the address, and any proxy "
      "before the server.",
      url_, refusal.status);
}

nlohmann::ordered_json FileInfoToJson(const FileInfo& file) {
  return {{"name", file.name},
          {"size", file.size},
          {"modified", file.modified_millis},
          {"tag", file.tag}};
}

FileInfo FileInfoOfJson(const nlohmann::ordered_json& json) {
  return {json.at("name"), json.at("size"), json.at("modified"), json.at("tag")};
}

}  // namespace fluvial

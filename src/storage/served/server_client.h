#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include <nlohmann/json.hpp>

#include "storage/http/client.h"
#include "storage/store.h"

namespace fluvial {

/// Where a server has the routes that are Fluvial's own.
inline constexpr std::string_view kServerRoutes = "/api/fluvial/v1";

bool IsServerUrl(std::string_view text);

struct ServerRequest {
  enum class Repeat {
    kFreely,
    /// The server knows it again, but a refusal says nothing of the attempt before.
    kAsCommit,
    kNever,
  };

  std::string method = "GET";
  /// From kServerRoutes on, escaped.
  std::string route;
  std::map<std::string, std::string> query;
  std::string_view body;
  std::span<char> sink;
  Repeat repeat = Repeat::kFreely;
  /// The server may be silent for long while it works.
  bool is_slow = false;
};

/// Calls a catalog's server with the user's token. Threads may share it.
class ServerClient {
 public:
  /// Throws kInvalidArgument or kNotAuthenticated. Makes no request.
  ServerClient(std::string_view url, const std::map<std::string, std::string>& options,
               const std::shared_ptr<Environment>& environment);

  /// Without a slash at its end.
  const std::string& url() const { return url_; }

  /// Throws what the server refuses it with, unless the status is `tolerated`, and
  /// kCommitStateUnknown if a change may or may not have been made.
  HttpResponse Send(const ServerRequest& request, int tolerated = 0);

  nlohmann::ordered_json JsonOf(const HttpResponse& response) const;
  [[noreturn]] void FailAs(const HttpResponse& refusal) const;

 private:
  std::string url_;
  std::string token_;
  HttpClient quick_;
  HttpClient slow_;
};

nlohmann::ordered_json FileInfoToJson(const FileInfo& file);
FileInfo FileInfoOfJson(const nlohmann::ordered_json& json);

}  // namespace fluvial

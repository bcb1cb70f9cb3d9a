#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace fluvial {

/// By their names in lower case.
using HttpHeaders = std::map<std::string, std::string, std::less<>>;

/// What AWS Signature Version 4 needs.
struct AwsSigning {
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string region;
  std::string service;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;  ///< Escaped. No message shows its query, where secrets travel.
  HttpHeaders headers;
  std::string_view body;
  /// If not empty, it takes the body of a successful response, as far as that fits.
  std::span<char> sink;
  std::optional<AwsSigning> aws;
  bool negotiates = false;  ///< SPNEGO, with the user's Kerberos ticket.
  /// For a service on the machine or its link: no proxy, and this limit for the whole exchange.
  std::optional<std::chrono::milliseconds> nearby_timeout;
  /// Arriving twice would do harm, so libcurl may not send it again by itself.
  bool must_not_repeat = false;
};

struct HttpResponse {
  int status = 0;
  HttpHeaders headers;
  std::string body;
  std::int64_t sunk_bytes = 0;  ///< How much went to the request's sink.
  /// The request was sent before, and may have taken effect then.
  bool is_repeat = false;

  bool ok() const { return status / 100 == 2; }

  /// Empty if there is none.
  std::string_view Header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

/// No whole response came. kStoreUnreachable if there was no connection, else kStorageFailure.
class TransportError : public Error {
 public:
  TransportError(ErrorCode code, const std::string& message, bool may_have_arrived, bool may_pass)
      : Error(code, message), may_have_arrived(may_have_arrived), may_pass(may_pass) {}

  bool may_have_arrived;
  bool may_pass;  ///< Unlike an untrusted certificate.
};

/// Escapes all but letters, digits and "-._~", for a name or a value in a query or a form.
std::string EscapeUrlPart(std::string_view text);

/// The same, but slashes stay.
std::string EscapeUrlPath(std::string_view path);

/// "a=1&b=2", escaped.
std::string QueryString(const std::map<std::string, std::string>& parameters);

/// "https://host:port" alone, which is all of a URL that a message may show.
std::string OriginOf(std::string_view url);

/// Milliseconds since 1970 of "Sun, 06 Nov 1994 08:49:37 GMT" or of an ISO 8601 time.
std::optional<std::int64_t> ParseServerTime(std::string_view text);

}  // namespace fluvial

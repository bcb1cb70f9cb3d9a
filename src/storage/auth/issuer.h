#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "storage/http/client.h"

// What is common to asking a service or a file for credentials. All failures are kNotAuthenticated.

namespace fluvial {

/// Tries a few times only, since a store's request is waiting. It throws no TransportError, which a
/// store would take for one of its own request. `issuer` is a name for messages.
HttpResponse AskIssuer(HttpClient& client, const HttpRequest& request, std::string_view issuer,
                       bool (*is_transient)(const HttpResponse&) = IsTransient);

/// "status 403, Code: the first line of the detail", without any of `secrets`, which a service may
/// quote.
std::string DescribeRefusal(int status, std::string_view code, std::string_view detail,
                            const std::vector<std::string>& secrets);

/// An empty object if `text` is no JSON object. A parser's message would quote secrets.
nlohmann::json ParseIssuedJson(std::string_view text);

/// Empty unless the member is a string.
std::string TextMember(const nlohmann::json& object, const char* name);

/// Absent unless the member is a number from 0 to 10^15, so that sums of times cannot overflow.
std::optional<std::int64_t> CountMember(const nlohmann::json& object, const char* name);

/// Absent if there is no such file. `name` is for messages, and stands for the path: a secret may
/// have been given in its place.
std::optional<std::string> ReadCredentialFile(const std::string& path, std::string_view name);

/// The file's text without the space around it. There must be some.
std::string ReadTokenFile(const std::string& path, std::string_view name);

/// Puts the user's home folder in place of a leading "~".
std::string ExpandHome(const std::string& path);

}  // namespace fluvial

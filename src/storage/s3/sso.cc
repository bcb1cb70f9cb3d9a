#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/calendar.h"
#include "base/file_descriptor.h"
#include "base/text.h"
#include "storage/auth/issuer.h"
#include "storage/http/digest.h"
#include "storage/s3/issuers.h"

namespace fluvial {
namespace {

constexpr std::int64_t kRefreshSsoTokenAheadMillis = 5 * 60'000;
constexpr std::int64_t kMaxSsoTokenSeconds = 365 * 86'400;

/// AWS's own tools read the file too, so it is replaced at once, and only its owner may read it.
bool ReplaceSsoCache(const std::string& path, std::string_view text) {
  std::string temporary = path + ".XXXXXX";
  const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) return false;
  try {
    FileDescriptor file(descriptor, temporary);
    file.WriteAll(text);
    file.Close();
    if (std::rename(temporary.c_str(), path.c_str()) != 0) FailWithErrno(errno, "replace", path);
    return true;
  } catch (const Error&) {
    unlink(temporary.c_str());
    return false;
  }
}

class SsoRole {
 public:
  SsoRole(const AwsContext& context, const AwsProfile& profile)
      : client_(context.client), origin_("IAM Identity Center for " + profile.Title()) {
    const auto session_name = profile.Get("sso_session");
    const AwsSection* session =
        session_name ? context.profiles.FindSsoSession(*session_name) : nullptr;
    if (session_name && session == nullptr) {
      Fail(ErrorCode::kNotAuthenticated,
           "{} names the sso-session {}, but the config file has no such section. Add it.",
           profile.Title(), Quoted(*session_name));
    }
    const auto required = [&](const std::string& key) {
      const auto own = profile.Get(key);
      const auto shared = session != nullptr ? session->Get(key) : std::nullopt;
      if (own && shared && own != shared) {
        Fail(ErrorCode::kNotAuthenticated, "{} and its sso-session disagree on {}. Remove one.",
             profile.Title(), key);
      }
      if (!own && !shared) {
        Fail(ErrorCode::kNotAuthenticated, "{} has no {}. Run `aws configure sso`.",
             profile.Title(), key);
      }
      return own ? own.value() : shared.value();
    };
    const std::string region = required("sso_region");
    const std::string start_url = required("sso_start_url");
    role_url_ =
        std::format("{}/federation/credentials?{}",
                    AwsServiceUrl(context, {"sso", "portal.sso", Setting::kAwsSsoEndpoint}, region),
                    QueryString({{"account_id", required("sso_account_id")},
                                 {"role_name", required("sso_role_name")}}));
    if (session != nullptr) {
      refresh_url_ =
          AwsServiceUrl(context, {"sso_oidc", "oidc", Setting::kAwsSsoOidcEndpoint}, region) +
          "/token";
    }
    cache_ = ExpandHome(
        std::format("~/.aws/sso/cache/{}.json", ToHex(Sha1(session_name.value_or(start_url)))));
    remedy_ = std::format("Run `aws sso login --profile {}`.", Quoted(profile.name));
  }

  /// Another sign-in may be another person's.
  std::vector<std::string> Determinants() const {
    return {role_url_, cache_, TextMember(ReadCache(), "accessToken")};
  }

  Lease operator()(const std::string& /*former_origin*/) const {
    const std::string token = AccessToken();
    const HttpResponse response = AskIssuer(
        *client_, {.url = role_url_, .headers = {{"x-amz-sso_bearer_token", token}}}, origin_);
    const nlohmann::json answer = ParseIssuedJson(response.body);
    if (!response.ok()) {
      Fail(ErrorCode::kNotAuthenticated, "{} gives no credentials ({}). {}", origin_,
           DescribeRefusal(response.status, "", TextMember(answer, "message"), {token}), remedy_);
    }
    const auto issued = answer.value("roleCredentials", nlohmann::json::object());
    const auto expiry = CountMember(issued, "expiration");
    return CheckedAwsLease(
        {TextMember(issued, "accessKeyId"), TextMember(issued, "secretAccessKey"),
         TextMember(issued, "sessionToken"), origin_, expiry},
        expiry ? std::nullopt : std::optional<std::string_view>(""));
  }

 private:
  nlohmann::json ReadCache() const {
    return ParseIssuedJson(ReadCredentialFile(cache_, cache_).value_or(""));
  }

  std::string AccessToken() const {
    nlohmann::json cached = ReadCache();
    std::string token = TextMember(cached, "accessToken");
    const auto expiry = ParseServerTime(TextMember(cached, "expiresAt"));
    if (token.empty() || !expiry)
      Fail(ErrorCode::kNotAuthenticated, "nobody is signed in to {}. {}", origin_, remedy_);
    const std::int64_t now = client_->environment().NowMillis();
    if (now < *expiry - kRefreshSsoTokenAheadMillis) return token;
    try {
      return Refresh(std::move(cached), now);
    } catch (const Error&) {
      if (now >= *expiry) throw;
      return token;
    }
  }

  std::string Refresh(nlohmann::json cached, std::int64_t now) const {
    const std::string secret = TextMember(cached, "clientSecret");
    const std::string refresh_token = TextMember(cached, "refreshToken");
    if (refresh_url_.empty() || secret.empty() || refresh_token.empty() ||
        ParseServerTime(TextMember(cached, "registrationExpiresAt")).value_or(0) <= now)
      Fail(ErrorCode::kNotAuthenticated, "the sign-in to {} has expired. {}", origin_, remedy_);
    const std::string body = nlohmann::json{
        {"grantType", "refresh_token"},
        {"clientId", TextMember(cached, "clientId")},
        {"clientSecret", secret},
        {"refreshToken",
         refresh_token}}.dump();
    const HttpResponse response = AskIssuer(*client_,
                                            {.method = "POST",
                                             .url = refresh_url_,
                                             .headers = {{"content-type", "application/json"}},
                                             .body = body},
                                            origin_);
    const nlohmann::json answer = ParseIssuedJson(response.body);
    std::string token = TextMember(answer, "accessToken");
    const auto seconds = CountMember(answer, "expiresIn");
    if (!response.ok() || token.empty() || !seconds) {
      Fail(ErrorCode::kNotAuthenticated,
           "the sign-in to {} has expired and is not renewed ({}). {}", origin_,
           DescribeRefusal(response.status, TextMember(answer, "error"),
                           TextMember(answer, "error_description"), {secret, refresh_token}),
           remedy_);
    }
    const std::int64_t expiry_seconds = now / 1000 + std::min(*seconds, kMaxSsoTokenSeconds);
    cached["accessToken"] = token;
    cached["expiresAt"] = FormatDateTime(expiry_seconds * kMicrosPerSecond, 'T') + "Z";
    if (const std::string next = TextMember(answer, "refreshToken"); !next.empty())
      cached["refreshToken"] = next;
    // The token serves even where the cache is read-only.
    ReplaceSsoCache(cache_, cached.dump());
    return token;
  }

  std::shared_ptr<HttpClient> client_;
  std::string origin_;
  std::string role_url_;
  std::string refresh_url_;  ///< Empty for a profile without an sso-session.
  std::string cache_;
  std::string remedy_;
};

}  // namespace

LeaseSource SsoSource(const AwsContext& context, const AwsProfile& profile) {
  const SsoRole role(context, profile);
  return {role.Determinants(), role};
}

}  // namespace fluvial

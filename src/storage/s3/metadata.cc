#include <arpa/inet.h>

#include <array>

#include "base/text.h"
#include "base/uri.h"
#include "storage/auth/issuer.h"
#include "storage/s3/issuers.h"

// The services beside a container or an EC2 instance that hand out its role's credentials.

namespace fluvial {
namespace {

constexpr std::chrono::seconds kContainerTimeout{2};
constexpr double kDefaultInstanceTimeoutMillis = 1000;
constexpr std::string_view kEcsAgentHost = "169.254.170.2";

Lease LeaseOfMetadata(std::string_view body, const std::string& origin) {
  const nlohmann::json answer = ParseIssuedJson(body);
  return CheckedAwsLease({TextMember(answer, "AccessKeyId"), TextMember(answer, "SecretAccessKey"),
                          TextMember(answer, "Token"), origin},
                         TextMember(answer, "Expiration"));
}

/// Unencrypted, the token and the credentials may pass only to this machine or an agent of AWS's.
bool MayServeContainer(std::string_view url) {
  const UriParts parts = SplitUri(url.substr(0, url.find_first_of("?#")));
  const std::string_view authority = parts.authority;
  if (authority.empty() || authority.find_first_of("@\\") != std::string_view::npos) return false;
  if (parts.scheme != "http") return parts.scheme == "https";
  if (authority.starts_with('[')) {
    const std::string_view host = authority.substr(1, authority.find(']') - 1);
    return host == "::1" || host == "fd00:ec2::23";
  }
  const std::string host(authority.substr(0, authority.find(':')));
  std::array<unsigned char, 4> address{};
  return host == "localhost" || host == kEcsAgentHost || host == "169.254.170.23" ||
         (inet_pton(AF_INET, host.c_str(), address.data()) == 1 && address[0] == 127);
}

std::optional<std::string> ContainerUrl(const StorageSettings& settings) {
  using enum Setting;
  const auto relative = settings.Given(kAwsContainerFullUri)
                            ? settings.Given(kAwsContainerRelativeUri)
                            : settings.Get(kAwsContainerRelativeUri);
  if (relative) {
    if (relative->starts_with('/')) return std::format("http://{}{}", kEcsAgentHost, *relative);
    Fail(ErrorCode::kNotAuthenticated, "{} is no path. Start it with a slash.",
         settings.NameOf(kAwsContainerRelativeUri));
  }
  auto url = settings.Get(kAwsContainerFullUri);
  if (url && !MayServeContainer(*url)) {
    Fail(ErrorCode::kNotAuthenticated,
         "{} names an address that may not hand out credentials. Use https, a loopback address, or "
         "that of ECS's or EKS's agent.",
         settings.NameOf(kAwsContainerFullUri));
  }
  return url;
}

std::string InstanceMetadataUrl(const AwsContext& context) {
  if (auto url = context.settings.Url(Setting::kAwsMetadataEndpoint)) return *url;
  if (auto url = context.profiles.Url("ec2_metadata_service_endpoint")) return *url;
  const std::string mode = FoldCase(context.settings.Get(Setting::kAwsMetadataEndpointMode)
                                        .value_or(context.profiles.chosen()
                                                      .Get("ec2_metadata_service_endpoint_mode")
                                                      .value_or("ipv4")));
  if (mode == "ipv4") return "http://169.254.169.254";
  if (mode == "ipv6") return "http://[fd00:ec2::254]";
  Fail(ErrorCode::kInvalidArgument,
       "ec2_metadata_service_endpoint_mode has a value that cannot be used. Give IPv4 or IPv6.");
}

struct InstanceRole {
  Lease operator()(const std::string& /*former_origin*/) const {
    HttpRequest request{.url = url + "/latest/meta-data/iam/security-credentials/",
                        .nearby_timeout = timeout};
    if (const auto token = SessionToken()) request.headers["x-aws-ec2-metadata-token"] = *token;
    const HttpResponse roles = AskIssuer(*client, request, kOrigin);
    const std::string_view role =
        Trim(std::string_view(roles.body).substr(0, roles.body.find('\n')));
    if (roles.status == 404 || (roles.ok() && role.empty())) FailFor("names no role");
    if (!roles.ok()) FailFor(std::format("answers with status {}", roles.status));
    request.url += PercentEncode(role, [](unsigned char c) {
      return c <= ' ' || c > '~' || std::string_view("/?#%").contains(static_cast<char>(c));
    });
    const HttpResponse issued = AskIssuer(*client, request, kOrigin);
    const std::string code = TextMember(ParseIssuedJson(issued.body), "Code");
    if (!issued.ok() || (!code.empty() && code != "Success")) {
      FailFor(std::format("has none for the role {} ({})", Quoted(role),
                          DescribeRefusal(issued.status, code, "", {})));
    }
    return LeaseOfMetadata(issued.body, kOrigin);
  }

  std::optional<std::string> SessionToken() const {
    const HttpRequest request{.method = "PUT",
                              .url = url + "/latest/api/token",
                              .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}},
                              .nearby_timeout = timeout};
    HttpResponse response;
    try {
      // Once, since off EC2 nothing will ever answer.
      response = client->SendOnce(request);
    } catch (const TransportError& error) {
      if (!error.may_have_arrived) FailFor("does not answer");
      if (allows_version_1) return std::nullopt;
      FailFor("sends no token, as when its hop limit is too low for a container");
    }
    if (IsTransient(response)) response = AskIssuer(*client, request, kOrigin);
    if (response.ok()) return std::string(Trim(response.body));
    if (allows_version_1 && response.status >= 403 && response.status <= 405) return std::nullopt;
    FailFor(std::format("gives no IMDSv2 token (status {})", response.status));
  }

  [[noreturn]] void FailFor(std::string_view reason) const {
    Fail(ErrorCode::kNotAuthenticated, "{} the instance metadata service at {} {}. {}", preamble,
         OriginOf(url), reason, kRemedy);
  }

  static constexpr const char* kOrigin = "the EC2 instance's role";
  static constexpr std::string_view kRemedy =
      "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or for a public bucket the "
      "storage option aws_skip_signature.";

  std::shared_ptr<HttpClient> client;
  std::string url;
  std::chrono::milliseconds timeout;
  bool allows_version_1;
  std::string preamble;
};

}  // namespace

std::optional<LeaseSource> ContainerSource(const AwsContext& context) {
  using enum Setting;
  const StorageSettings& settings = context.settings;
  const auto url = ContainerUrl(settings);
  if (!url) return std::nullopt;
  const auto file = settings.Given(kAwsContainerToken) ? settings.Given(kAwsContainerTokenFile)
                                                       : settings.Get(kAwsContainerTokenFile);
  const auto read_token = [file, name = settings.NameOf(kAwsContainerTokenFile),
                           fixed = settings.Get(kAwsContainerToken).value_or("")] {
    return file ? ReadTokenFile(*file, name) : fixed;
  };
  const auto fetch = [url = *url, read_token, client = context.client](const std::string&) {
    const std::string origin = "the container's role";
    const std::string token = read_token();
    HttpRequest request{.url = url, .nearby_timeout = kContainerTimeout};
    if (!token.empty()) request.headers["authorization"] = token;
    const HttpResponse response = AskIssuer(*client, request, origin);
    if (response.ok()) return LeaseOfMetadata(response.body, origin);
    const nlohmann::json answer = ParseIssuedJson(response.body);
    Fail(ErrorCode::kNotAuthenticated,
         "the container's agent at {} gives no credentials ({}). Check the role of the task or "
         "pod, and its authorization token.",
         OriginOf(url),
         DescribeRefusal(response.status, TextMember(answer, "code"), TextMember(answer, "message"),
                         {token}));
  };
  return LeaseSource({"container", *url, read_token()}, fetch);
}

LeaseSource InstanceSource(const AwsContext& context, const std::string& preamble) {
  using enum Setting;
  const StorageSettings& settings = context.settings;
  if (settings.Flag(kAwsMetadataDisabled).value_or(false)) {
    Fail(ErrorCode::kNotAuthenticated, "{} the instance metadata service is switched off by {}. {}",
         preamble, settings.NameOf(kAwsMetadataDisabled), InstanceRole::kRemedy);
  }
  // In milliseconds, as deltalake has it.
  const double timeout =
      settings.Number(kAwsMetadataTimeout, 1, 600'000).value_or(kDefaultInstanceTimeoutMillis);
  const InstanceRole role{context.client, InstanceMetadataUrl(context),
                          std::chrono::milliseconds(static_cast<std::int64_t>(timeout)),
                          settings.Flag(kAwsMetadataV1Fallback).value_or(false), preamble};
  return {{"instance", role.url, role.allows_version_1 ? "1" : "2"}, role};
}

}  // namespace fluvial

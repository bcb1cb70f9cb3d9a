#include "storage/azure/identity_issuers.h"

#include <azure/core/http/transport.hpp>
#include <azure/identity/client_assertion_credential.hpp>
#include <azure/identity/client_certificate_credential.hpp>
#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/managed_identity_credential.hpp>

#include "base/text.h"
#include "storage/auth/issuer.h"

namespace fluvial {
namespace {

namespace entra = Azure::Identity;
using Azure::Core::Credentials::TokenCredential;

constexpr const char* kEntraStorageScope = "https://storage.azure.com/.default";
constexpr std::chrono::seconds kManagedIdentityProbeTimeout{1};
constexpr std::chrono::seconds kManagedIdentityTimeout{20};
/// The CLI renews a token that has less than this left.
constexpr std::int64_t kLeastLifeOfCliTokenMillis = 5 * 60'000;

/// Carries the requests of azure-identity, whose own transport shares its connections with forked
/// children and does not know the user's certificates and proxy.
class EntraTransport final : public Azure::Core::Http::HttpTransport {
 public:
  using Sender = std::function<HttpResponse(HttpRequest)>;

  explicit EntraTransport(Sender send) : send_(std::move(send)) {}

  std::unique_ptr<Azure::Core::Http::RawResponse> Send(
      Azure::Core::Http::Request& request, const Azure::Core::Context& context) override {
    std::string body;
    if (auto* stream = request.GetBodyStream()) body.assign_range(stream->ReadToEnd(context));
    HttpRequest own{.method = request.GetMethod().ToString(),
                    .url = request.GetUrl().GetAbsoluteUrl(),
                    .body = body};
    for (const auto& [name, value] : request.GetHeaders()) own.headers[FoldCase(name)] = value;
    for (const char* set_by_libcurl : {"host", "content-length", "user-agent"})
      own.headers.erase(set_by_libcurl);
    for (const char* name : {"authorization", "secret", "x-identity-header"}) {
      if (own.headers.contains(name)) secrets_.push_back(own.headers[name]);
    }
    if (const std::size_t at = body.find("client_assertion="); at != std::string::npos) {
      const std::string rest = body.substr(body.find('=', at) + 1);
      secrets_.push_back(rest.substr(0, rest.find('&')));
    }
    try {
      response_ = send_(std::move(own));
    } catch (const Error&) {
      failure_ = std::current_exception();
      throw;
    }
    auto raw = std::make_unique<Azure::Core::Http::RawResponse>(
        1, 1, static_cast<Azure::Core::Http::HttpStatusCode>(response_.status), "");
    // Azure Arc's challenge.
    if (const auto challenge = response_.Header("www-authenticate"); !challenge.empty())
      raw->SetHeader("www-authenticate", std::string(challenge));
    raw->SetBodyStream(std::make_unique<Azure::Core::IO::MemoryBodyStream>(
        reinterpret_cast<const std::uint8_t*>(response_.body.data()), response_.body.size()));
    return raw;
  }

  /// Of the last response, or zero.
  int status() const { return response_.status; }

  /// The library's own message can quote the response, so it serves only where there was none.
  std::string Explain(const std::exception& error, const std::string& secret) {
    if (failure_) std::rethrow_exception(failure_);
    if (status() == 0) return std::string(Trim(error.what()));
    if (response_.ok()) return "its answer holds no token";
    secrets_.push_back(secret);
    const nlohmann::json answer = ParseIssuedJson(response_.body);
    const std::string detail = TextMember(answer, "error_description");
    return DescribeRefusal(status(), TextMember(answer, "error"),
                           detail.empty() ? TextMember(answer, "message") : detail, secrets_);
  }

 private:
  Sender send_;
  HttpResponse response_;
  std::exception_ptr failure_;
  std::vector<std::string> secrets_;
};

template <typename Options>
Options EntraOptions(const std::shared_ptr<EntraTransport>& transport) {
  Options options;
  options.Transport.Transport = transport;
  options.Retry.MaxRetries = 0;
  return options;
}

/// A credential serves once, so that none of its locks is ever inherited by a forked child.
Lease LeaseOfCredential(const TokenCredential& credential, Environment& environment,
                        std::string origin) {
  Azure::Core::Credentials::TokenRequestContext wanted;
  wanted.Scopes = {kEntraStorageScope};
  auto [token, expiry] = credential.GetToken(wanted, Azure::Core::Context());
  if (token.empty()) throw std::runtime_error("the token is empty");
  const auto life = std::chrono::floor<std::chrono::milliseconds>(
      expiry - Azure::DateTime(std::chrono::system_clock::now()));
  return {.token = std::move(token),
          .origin = std::move(origin),
          .expires_millis = environment.NowMillis() + life.count()};
}

entra::ManagedIdentityId IdOfManagedIdentity(const ManagedIdentity& identity) {
  using Id = entra::ManagedIdentityId;
  if (identity.id_kind == Setting::kAzureClientId) return Id::FromUserAssignedClientId(identity.id);
  if (identity.id_kind == Setting::kAzureObjectId) return Id::FromUserAssignedObjectId(identity.id);
  if (!identity.id_kind) return Id::SystemAssigned();
  return Id::FromUserAssignedResourceId(Azure::Core::ResourceIdentifier(identity.id));
}

/// A token may take a while, but a request without the Metadata header is refused at once.
void ProbeForManagedIdentity(HttpClient& client, const std::string& url) {
  try {
    client.SendOnce({.url = url, .nearby_timeout = kManagedIdentityProbeTimeout});
  } catch (const TransportError&) {
    throw NoManagedIdentity(
        std::format("no managed identity answers at {}. Run on Azure, or give other credentials.",
                    OriginOf(url)));
  }
}

std::vector<std::string> AzureCliArguments(const std::optional<std::string>& tenant_id) {
  std::vector<std::string> arguments = {"az",   "account", "get-access-token", "--output",
                                        "json", "--scope", kEntraStorageScope};
  if (tenant_id) arguments.push_back("--tenant=" + *tenant_id);
  return arguments;
}

}  // namespace

Lease EntraApplication::Fetch(HttpClient& client) const {
  const std::string origin = "the application " + Quoted(client_id);
  const auto transport = std::make_shared<EntraTransport>(
      [&](const HttpRequest& request) { return AskIssuer(client, request, "Microsoft Entra"); });
  const auto with_authority = [&]<typename Options>(Options options) {
    options.AuthorityHost = authority + "/";
    return options;
  };
  const std::string secret =
      proof_kind == Setting::kAzureClientSecret ? proof : ReadTokenFile(proof, proof_name);
  try {
    std::unique_ptr<TokenCredential> credential;
    if (proof_kind == Setting::kAzureClientSecret) {
      credential = std::make_unique<entra::ClientSecretCredential>(
          tenant_id, client_id, secret,
          with_authority(EntraOptions<entra::ClientSecretCredentialOptions>(transport)));
    } else if (proof_kind == Setting::kAzureClientCertificate) {
      // OpenSSL would ask the terminal for the password.
      if (secret.contains("ENCRYPTED") || !secret.contains("PRIVATE KEY-----"))
        throw std::runtime_error(
            "the file must be PEM, with a certificate and its unencrypted key");
      StartNetworkLibraries();
      credential = std::make_unique<entra::ClientCertificateCredential>(
          tenant_id, client_id, secret, secret,
          with_authority(EntraOptions<entra::ClientCertificateCredentialOptions>(transport)));
    } else {
      credential = std::make_unique<entra::ClientAssertionCredential>(
          tenant_id, client_id, [&](const Azure::Core::Context&) { return std::string(secret); },
          with_authority(EntraOptions<entra::ClientAssertionCredentialOptions>(transport)));
    }
    return LeaseOfCredential(*credential, client.environment(), origin);
  } catch (const std::exception& error) {
    Fail(ErrorCode::kNotAuthenticated,
         "Microsoft Entra at {} gives no token to {} ({}). Check the tenant, the client id and {}.",
         OriginOf(authority), origin, transport->Explain(error, secret), proof_name);
  }
}

Lease ManagedIdentity::Fetch(HttpClient& client) const {
  bool is_of_virtual_machine = false;
  const auto transport = std::make_shared<EntraTransport>([&](HttpRequest request) {
    const std::size_t query = std::min(request.url.find('?'), request.url.size());
    if (endpoint) request.url.replace(0, query, *endpoint);
    is_of_virtual_machine = !endpoint && request.method == "GET" &&
                            request.url.contains("/metadata/identity/oauth2/token");
    if (is_of_virtual_machine) ProbeForManagedIdentity(client, request.url);
    request.nearby_timeout = kManagedIdentityTimeout;
    return AskIssuer(client, request, kOrigin);
  });
  try {
    auto options = EntraOptions<entra::ManagedIdentityCredentialOptions>(transport);
    options.IdentityId = IdOfManagedIdentity(*this);
    return LeaseOfCredential(entra::ManagedIdentityCredential(options), client.environment(),
                             kOrigin);
  } catch (const std::exception& error) {
    const std::string message = std::format(
        "{}{} gives no token ({}). Assign it to this machine, or give other credentials.", kOrigin,
        id_kind ? " " + Quoted(id) : "", transport->Explain(error, ""));
    // Azure says 400 if none is assigned, and other clouds have their own service at that address.
    if (is_of_virtual_machine && !IsTransient({.status = transport->status()}))
      throw NoManagedIdentity(message);
    throw Error(ErrorCode::kNotAuthenticated, message);
  }
}

AzureCli::AzureCli(const StorageSettings& settings, const std::optional<std::string>& tenant_id)
    : program(AzureCliArguments(tenant_id), settings) {}

// The library's own runner goes through a shell, leaves its pipe open in other threads' children,
// and quotes what it cannot parse.
Lease AzureCli::Fetch(Environment& environment) const {
  const auto [output, failure] = program.Run();
  const nlohmann::json answer = ParseIssuedJson(output);
  Lease lease{.token = TextMember(answer, "accessToken"), .origin = kOrigin};
  if (!failure.empty() || lease.token.empty()) {
    Fail(ErrorCode::kNotAuthenticated, "{} {}. Install it and run `az login`.", kOrigin,
         failure.empty() ? "printed no token" : failure);
  }
  // Before version 2.54 there is only a local time, which is ambiguous once a year.
  const auto seconds = CountMember(answer, "expires_on");
  lease.expires_millis =
      seconds ? *seconds * 1000 : environment.NowMillis() + kLeastLifeOfCliTokenMillis;
  return lease;
}

}  // namespace fluvial

#include "storage/azure/identity.h"

#include <cstdlib>

#include "base/text.h"
#include "storage/auth/issuer.h"
#include "storage/azure/identity_issuers.h"

namespace fluvial {
namespace {

constexpr std::string_view kNoAzureCredentials =
    "found no account key, SAS, connection string or application for Azure in the storage options "
    "or the environment";

/// What may be tried without an option that asks for it.
struct EntraKinds {
  bool secret_or_certificate = false;
  bool workload = false;
  bool managed = false;
  bool cli = false;
};

/// The values are those of Azure's SDKs.
EntraKinds AllowedEntraKinds(const StorageSettings& settings) {
  const std::string choice = FoldCase(settings.Get(Setting::kAzureTokenCredentials).value_or(""));
  if (choice.empty()) return {true, true, true, true};
  if (choice == "prod") return {true, true, true, false};
  if (choice == "dev" || choice == "azureclicredential") return {.cli = true};
  if (choice == "environmentcredential") return {.secret_or_certificate = true};
  if (choice == "workloadidentitycredential") return {.workload = true};
  if (choice == "managedidentitycredential") return {.managed = true};
  Fail(ErrorCode::kInvalidArgument,
       "{} has a value that cannot be used. Choose from prod, dev, EnvironmentCredential, "
       "WorkloadIdentityCredential, ManagedIdentityCredential and AzureCliCredential.",
       settings.NameOf(Setting::kAzureTokenCredentials));
}

std::string VariableOrEmpty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

class EntraChain {
 public:
  EntraChain(const StorageSettings& settings, std::shared_ptr<HttpClient> client)
      : settings_(settings), client_(std::move(client)) {}

  LeaseSource Choose() const {
    using enum Setting;
    for (const Setting proof :
         {kAzureClientSecret, kAzureClientCertificate, kAzureFederatedTokenFile}) {
      if (settings_.Given(proof)) return Application(proof);
    }
    const bool asks_for_cli = settings_.Flag(kAzureUseCli).value_or(false);
    if (asks_for_cli && settings_.Given(kAzureUseCli)) return Cli();
    if (settings_.Given(kAzureIdentityEndpoint)) return Managed();

    const EntraKinds allowed = AllowedEntraKinds(settings_);
    const bool names_managed = settings_.Given(kAzureObjectId) || settings_.Given(kAzureResourceId);
    if (const auto proof = ProofInEnvironment(allowed); proof && !names_managed)
      return Application(*proof);
    if (names_managed || settings_.Given(kAzureClientId)) {
      if (allowed.managed) return Managed();
      Fail(ErrorCode::kNotAuthenticated,
           "the storage options name an identity with no secret, and {} rules out a managed one. "
           "Give azure_client_secret, or unset that.",
           settings_.NameOf(kAzureTokenCredentials));
    }
    if (asks_for_cli) return Cli();

    const bool may_use_cli = allowed.cli && !settings_.Get(kAzureUseCli);
    const ManagedIdentity identity = NamedManagedIdentity();
    if (allowed.managed && (identity.id_kind || identity.endpoint)) return Managed();
    if (allowed.managed || may_use_cli) return Unconfigured(allowed.managed, may_use_cli);
    Fail(ErrorCode::kNotAuthenticated,
         "{}, and {} rules out a managed identity and the Azure CLI. Give credentials, or for a "
         "public container the storage option azure_skip_signature.",
         kNoAzureCredentials, settings_.NameOf(kAzureTokenCredentials));
  }

 private:
  std::optional<Setting> ProofInEnvironment(const EntraKinds& allowed) const {
    using enum Setting;
    // A secret belongs to the client beside it, while a pod's token serves all who trust it.
    const auto its_client = settings_.FromEnvironment(kAzureClientId);
    if (allowed.secret_or_certificate &&
        (!its_client || its_client == settings_.Get(kAzureClientId))) {
      if (settings_.Get(kAzureClientSecret)) return kAzureClientSecret;
      if (settings_.Get(kAzureClientCertificate)) return kAzureClientCertificate;
    }
    if (allowed.workload && settings_.Get(kAzureFederatedTokenFile))
      return kAzureFederatedTokenFile;
    return std::nullopt;
  }

  LeaseSource Application(Setting proof) const {
    const auto required = [&](Setting setting, std::string_view key) {
      if (auto value = settings_.Get(setting)) return *value;
      Fail(ErrorCode::kNotAuthenticated, "{} is set, but no {} to go with it. Give that too.",
           settings_.NameOf(proof), key);
    };
    const EntraApplication application{
        settings_.Url(Setting::kAzureAuthorityHost).value_or("https://login.microsoftonline.com"),
        CheckedTenant(required(Setting::kAzureTenantId, "azure_tenant_id")),
        required(Setting::kAzureClientId, "azure_client_id"),
        proof,
        settings_.Get(proof).value(),
        settings_.NameOf(proof)};
    const std::string secret = proof == Setting::kAzureClientSecret
                                   ? application.proof
                                   : ReadTokenFile(application.proof, application.proof_name);
    return {
        {"application", application.authority, application.tenant_id, application.client_id,
         secret},
        [application, client = client_](const std::string&) { return application.Fetch(*client); }};
  }

  /// It becomes part of an address.
  std::string CheckedTenant(std::string tenant) const {
    if (tenant.starts_with('.') ||
        FoldCase(tenant).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") !=
            std::string::npos) {
      Fail(ErrorCode::kInvalidArgument, "{} is no tenant. Give the directory's id or domain.",
           settings_.NameOf(Setting::kAzureTenantId));
    }
    return tenant;
  }

  ManagedIdentity NamedManagedIdentity() const {
    using enum Setting;
    const auto endpoint = settings_.Url(kAzureIdentityEndpoint);
    for (const auto place : {&StorageSettings::Given, &StorageSettings::FromEnvironment}) {
      for (const Setting kind : {kAzureResourceId, kAzureObjectId, kAzureClientId}) {
        if (const auto id = (settings_.*place)(kind)) return {kind, *id, endpoint};
      }
    }
    return {.endpoint = endpoint};
  }

  LeaseSource Managed() const {
    const ManagedIdentity identity = NamedManagedIdentity();
    std::vector<std::string> determinants = {
        "managed", identity.id_kind ? std::to_string(std::to_underlying(*identity.id_kind)) : "",
        identity.id, identity.endpoint.value_or("")};
    // The library finds the service by these.
    for (const char* name : {"IDENTITY_ENDPOINT", "IDENTITY_HEADER", "IMDS_ENDPOINT",
                             "MSI_ENDPOINT", "MSI_SECRET", "AZURE_POD_IDENTITY_AUTHORITY_HOST"})
      determinants.push_back(VariableOrEmpty(name));
    return {determinants,
            [identity, client = client_](const std::string&) { return identity.Fetch(*client); }};
  }

  AzureCli NamedCli() const {
    return {settings_, settings_.Get(Setting::kAzureTenantId).transform([&](std::string tenant) {
              return CheckedTenant(std::move(tenant));
            })};
  }

  LeaseSource Cli() const {
    const AzureCli cli = NamedCli();
    std::vector<std::string> determinants = cli.program.Determinants();
    // It says who is signed in.
    const std::string folder = VariableOrEmpty("AZURE_CONFIG_DIR");
    const std::string accounts =
        ExpandHome(folder.empty() ? "~/.azure" : folder) + "/azureProfile.json";
    determinants.push_back(ReadCredentialFile(accounts, accounts).value_or(""));
    return {determinants, [cli, client = client_](const std::string&) {
              return cli.Fetch(client->environment());
            }};
  }

  /// The machine's identity if it has one, or else the CLI's. A renewal keeps to the first choice.
  LeaseSource Unconfigured(bool tries_managed, bool tries_cli) const {
    const auto cli = tries_cli ? std::optional(NamedCli()) : std::nullopt;
    const auto fetch = [tries_managed, cli, client = client_](const std::string& former_origin) {
      std::string tried;
      if (tries_managed && former_origin != AzureCli::kOrigin) {
        try {
          return ManagedIdentity().Fetch(*client);
        } catch (const NoManagedIdentity& error) {
          if (!former_origin.empty()) throw;
          if (!cli)
            Fail(ErrorCode::kNotAuthenticated, "{}, and {}", kNoAzureCredentials, error.what());
          tried = std::format(" Before that, {}", error.what());
        }
      }
      try {
        return cli.value().Fetch(client->environment());
      } catch (const Error& error) {
        Fail(ErrorCode::kNotAuthenticated, "{}, and {}{}", kNoAzureCredentials, error.what(),
             tried);
      }
    };
    return {{"unconfigured", tries_managed ? Managed().fingerprint() : "",
             tries_cli ? Cli().fingerprint() : ""},
            fetch};
  }

  const StorageSettings& settings_;
  std::shared_ptr<HttpClient> client_;
};

class ChainedEntraTokens final : public EntraTokenSource {
 public:
  ChainedEntraTokens(StorageSettings settings, std::shared_ptr<Environment> environment)
      : settings_(std::move(settings)), environment_(std::move(environment)) {}

  std::string Current() override { return source_.Get()->Current(*environment_).token; }

 private:
  StorageSettings settings_;
  std::shared_ptr<Environment> environment_;
  LazyLeaseSource source_{[this] {
    return EntraChain(settings_, std::make_shared<HttpClient>(settings_, environment_)).Choose();
  }};
};

}  // namespace

std::unique_ptr<EntraTokenSource> MakeEntraTokenSource(const StorageSettings& settings,
                                                       std::shared_ptr<Environment> environment) {
  return std::make_unique<ChainedEntraTokens>(settings, std::move(environment));
}

}  // namespace fluvial

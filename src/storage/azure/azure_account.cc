#include "storage/azure/azure_account.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "storage/http/digest.h"
#include "storage/http/message.h"

namespace fluvial {
namespace {

using Access = AzureAccount::Access;

/// Microsoft publishes these for every emulator.
constexpr std::string_view kEmulatorAccount = "devstoreaccount1";
constexpr std::string_view kEmulatorKey =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

/// A table's log can name any host, and credentials must reach none but Microsoft's.
constexpr std::string_view kAzureDomains[] = {".core.windows.net", ".core.chinacloudapi.cn",
                                              ".core.usgovcloudapi.net", ".storage.azure.net",
                                              ".fabric.microsoft.com"};

bool IsAzureName(std::string_view text) {
  return !text.empty() &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool IsAzureHost(std::string_view host) {
  return std::ranges::any_of(kAzureDomains, [&](auto domain) { return host.ends_with(domain); });
}

/// The first label of Azure's host, or for an emulator the first part of the path. Else empty.
std::string AccountOfEndpoint(std::string_view endpoint) {
  const UriParts parts = SplitUri(endpoint);
  const std::string host = FoldCase(parts.authority.substr(0, parts.authority.find(':')));
  return IsAzureHost(host) ? host.substr(0, host.find('.'))
                           : FoldCase(parts.path.substr(0, parts.path.find('/')));
}

/// What the options say, or the environment. The parts of one are not mixed with the other's.
struct AzureProfile {
  std::string account;
  std::string endpoint;
  std::string key;
  std::string sas;
  std::string token;
  bool uses_emulator = false;
  bool names_identity = false;

  bool has_secret() const { return !key.empty() || !sas.empty() || !token.empty(); }
};

AzureProfile ParseConnectionString(std::string_view text, const std::string& setting_name) {
  const auto fail = [&] {
    Fail(ErrorCode::kInvalidArgument,
         "{} is no connection string. Give one such as AccountName=NAME;AccountKey=KEY.",
         setting_name);
  };
  std::map<std::string, std::string> fields;
  for (const auto part : std::views::split(text, ';')) {
    const std::string_view field = Trim(std::string_view(part));
    const std::size_t equals = field.find('=');
    if (field.empty()) continue;
    if (equals == std::string_view::npos) fail();
    fields[FoldCase(Trim(field.substr(0, equals)))] = Trim(field.substr(equals + 1));
  }
  AzureProfile profile{.account = fields["accountname"],
                       .endpoint = fields["blobendpoint"],
                       .key = fields["accountkey"],
                       .sas = fields["sharedaccesssignature"],
                       .uses_emulator = FoldCase(fields["usedevelopmentstorage"]) == "true"};
  if (profile.account.empty() && profile.endpoint.empty() && !profile.uses_emulator) fail();
  if (profile.endpoint.empty() && !fields["endpointsuffix"].empty())
    profile.endpoint = std::format("https://{}.blob.{}", profile.account, fields["endpointsuffix"]);
  return profile;
}

AzureProfile ProfileOf(const StorageSettings& settings,
                       std::optional<std::string> (StorageSettings::*half)(Setting) const) {
  const auto get = [&](Setting setting) { return (settings.*half)(setting); };
  AzureProfile profile;
  if (const auto text = get(Setting::kAzureConnectionString)) {
    profile = ParseConnectionString(*text, half == &StorageSettings::Given
                                               ? settings.NameOf(Setting::kAzureConnectionString)
                                               : "AZURE_STORAGE_CONNECTION_STRING");
  }
  profile.account = FoldCase(get(Setting::kAzureAccount).value_or(profile.account));
  profile.endpoint = get(Setting::kAzureEndpoint).value_or(profile.endpoint);
  if (profile.account.empty()) profile.account = AccountOfEndpoint(profile.endpoint);
  profile.key = get(Setting::kAzureAccountKey).value_or(profile.key);
  profile.sas = get(Setting::kAzureSas).value_or(profile.sas);
  profile.token = get(Setting::kAzureBearerToken).value_or("");
  for (const Setting identity :
       {Setting::kAzureClientId, Setting::kAzureObjectId, Setting::kAzureResourceId,
        Setting::kAzureIdentityEndpoint, Setting::kAzureFederatedTokenFile,
        Setting::kAzureClientSecret, Setting::kAzureClientCertificate})
    profile.names_identity |= get(identity).has_value();
  if (get(Setting::kAzureUseCli))
    profile.names_identity |= settings.Flag(Setting::kAzureUseCli) == true;
  return profile;
}

/// People copy it with its "?" and without, escaped and not. A plus is one of base64.
std::string NormalSas(std::string_view sas) {
  std::map<std::string, std::string> parameters;
  for (const auto part : std::views::split(sas.substr(sas.find('?') + 1), '&')) {
    const std::string_view pair(part);
    if (const std::size_t equals = pair.find('='); equals != std::string_view::npos)
      parameters[PercentDecode(pair.substr(0, equals))] = PercentDecode(pair.substr(equals + 1));
  }
  if (!parameters.contains("sig")) {
    Fail(ErrorCode::kInvalidArgument,
         "the SAS token has no signature. Give all of it, such as sv=...&sp=...&sig=..., and quote "
         "it in a shell.");
  }
  return QueryString(parameters);
}

std::string EndpointOfHost(std::string host) {
  const bool is_plain = std::ranges::all_of(std::views::split(host, '.'), [](const auto& label) {
    return IsAzureName(std::string_view(label));
  });
  if (!is_plain || !IsAzureHost(host)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is no host of Azure Storage. Write CONTAINER@ACCOUNT.dfs.core.windows.net, or give "
         "the server's address in azure_storage_endpoint.",
         Quoted(host));
  }
  if (const std::size_t service = host.find(".dfs."); service != std::string::npos)
    host.replace(service + 1, 3, "blob");
  return "https://" + host;
}

void TakeSecret(const AzureProfile& profile, AzureAccount& account) {
  if (!profile.token.empty()) {
    account.access = Access::kToken;
    account.secret = profile.token;
  } else if (!profile.key.empty()) {
    const auto bytes = FromBase64(profile.key);
    if (!bytes) {
      Fail(ErrorCode::kNotAuthenticated,
           "the key of the storage account is not base64. Copy all of it from the account's access "
           "keys.");
    }
    account.access = Access::kKey;
    account.secret = *bytes;
  } else if (!profile.sas.empty()) {
    account.access = Access::kSas;
    account.secret = NormalSas(profile.sas);
  }
}

}  // namespace

AzureAccount::AzureAccount(std::string_view authority, const StorageSettings& settings) {
  const std::size_t at = authority.find('@');
  const std::string host = at == std::string_view::npos ? "" : FoldCase(authority.substr(at + 1));
  container = authority.substr(0, at);
  name = host.substr(0, host.find('.'));
  if (container.empty() || container.contains('.') || container.contains(':')) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is no name of a container. Write az://CONTAINER/PATH or "
         "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH.",
         Quoted(container));
  }
  const AzureProfile given = ProfileOf(settings, &StorageSettings::Given);
  AzureProfile ambient = ProfileOf(settings, &StorageSettings::FromEnvironment);
  if (name.empty()) name = given.account;
  if (name.empty()) name = ambient.account;
  // An endpoint or a key of another account would lead to another table, or to none.
  if (!ambient.account.empty() && ambient.account != name) ambient = {};
  if (!given.account.empty() && given.account != name &&
      (given.has_secret() || !given.endpoint.empty())) {
    Fail(ErrorCode::kInvalidArgument,
         "the location is in the storage account {}, and the storage options are for {}. Give the "
         "options of the first, with its name in azure_storage_account_name.",
         Quoted(name), Quoted(given.account));
  }

  endpoint = given.endpoint.empty() ? ambient.endpoint : given.endpoint;
  const bool uses_emulator = settings.Flag(Setting::kAzureUseEmulator)
                                 .value_or(given.uses_emulator || ambient.uses_emulator);
  if (name.empty() && uses_emulator) name = kEmulatorAccount;
  // At a private address, only a key needs the name.
  const bool has_key = !(given.has_secret() ? given : ambient).key.empty();
  if (endpoint.empty() ? !IsAzureName(name) : name.empty() && has_key) {
    Fail(
        ErrorCode::kInvalidArgument,
        "the storage account of the container {} is not known. Give its name in "
        "azure_storage_account_name, or write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH.",
        Quoted(container));
  }
  if (!endpoint.empty()) {
    endpoint = StorageSettings({{"azure_storage_endpoint", endpoint}})
                   .Url(Setting::kAzureEndpoint)
                   .value_or("");
    if (uses_emulator && SplitUri(endpoint).path.empty()) endpoint += "/" + name;
  } else if (uses_emulator) {
    endpoint =
        settings.Url(Setting::kAzureEmulatorUrl).value_or("http://127.0.0.1:10000") + "/" + name;
  } else {
    const bool is_fabric = settings.Flag(Setting::kAzureUseFabric) == true;
    endpoint = EndpointOfHost(host.contains('.') ? host
                                                 : name + (is_fabric ? ".blob.fabric.microsoft.com"
                                                                     : ".blob.core.windows.net"));
  }

  if (settings.Flag(Setting::kAzureAnonymous) == true) {
    access = Access::kAnonymous;
  } else if (given.has_secret() || given.names_identity) {
    TakeSecret(given, *this);
  } else if (ambient.has_secret()) {
    TakeSecret(ambient, *this);
  } else if (uses_emulator) {
    TakeSecret({.key = std::string(kEmulatorKey)}, *this);
  }
}

}  // namespace fluvial

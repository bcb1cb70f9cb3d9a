#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace fluvial {

/// setting_names.cc has the keys and variables that spell each.
enum class Setting {
  // Every remote store.
  kAllowHttp,
  kAllowInvalidCertificates,
  kCaBundle,
  kCaFolder,
  kConnectTimeout,
  kStallTimeout,
  kTimeout,
  kMaxRetries,
  kRetryTimeout,
  kFirstBackoff,
  kMaxBackoff,
  kBackoffBase,
  kProxyUrl,
  kProxyExcludes,
  kUserAgent,
  kListPageSize,

  // S3.
  kAwsRegion,
  kAwsEndpoint,
  kAwsVirtualHosted,
  kAwsForcePathStyle,
  kAwsAddressingStyle,
  kAwsAnonymous,
  kAwsUnsignedPayload,
  kAwsRequestPayer,
  kAwsEncryption,
  kAwsKmsKeyId,
  kAwsBucketKey,
  kAwsCustomerKey,
  kAwsLockingProvider,
  kAwsDisableBulkDelete,

  // Credentials for S3.
  kAwsAccessKeyId,
  kAwsSecretAccessKey,
  kAwsSessionToken,
  kAwsProfile,
  kAwsConfigFile,
  kAwsCredentialsFile,
  kAwsRoleArn,
  kAwsAssumeRoleArn,
  kAwsRoleSessionName,
  kAwsWebIdentityTokenFile,
  kAwsStsEndpoint,
  kAwsSsoEndpoint,
  kAwsSsoOidcEndpoint,
  kAwsCommonEndpoint,
  kAwsIgnoreEndpoints,
  kAwsContainerRelativeUri,
  kAwsContainerFullUri,
  kAwsContainerToken,
  kAwsContainerTokenFile,
  kAwsMetadataDisabled,
  kAwsMetadataEndpoint,
  kAwsMetadataEndpointMode,
  kAwsMetadataTimeout,
  kAwsMetadataV1Fallback,

  // Azure.
  kAzureAccount,
  kAzureEndpoint,
  kAzureUseEmulator,
  kAzureEmulatorUrl,
  kAzureUseFabric,
  kAzureConnectionString,
  kAzureAccountKey,
  kAzureSas,
  kAzureBearerToken,
  kAzureAnonymous,

  // Microsoft Entra.
  kAzureTenantId,
  kAzureClientId,
  kAzureClientSecret,
  kAzureClientCertificate,
  kAzureFederatedTokenFile,
  kAzureAuthorityHost,
  kAzureIdentityEndpoint,
  kAzureObjectId,
  kAzureResourceId,
  kAzureUseCli,
  kAzureTokenCredentials,

  // HDFS.
  kHdfsEndpoint,
  kHdfsUser,
  kHdfsProxyUser,
  kHdfsDelegationToken,
  kHdfsAuthentication,
  kHadoopConfFolder,
  kHadoopHome,

  // A catalog's server.
  kCatalogToken,
};

/// What a user's storage options say, and failing those the environment as it was when this was
/// made. An empty value is none. Errors name keys, and never show a value that may be a secret.
class StorageSettings {
 public:
  /// Throws kInvalidArgument for a key that no store has. `prefix`, such as "aws_", may stand
  /// before the keys that all stores share.
  explicit StorageSettings(const std::map<std::string, std::string>& options,
                           std::string_view prefix = {});

  std::optional<std::string> Get(Setting setting) const;

  /// The two halves of Get. A credential of several parts must take all from one.
  std::optional<std::string> Given(Setting setting) const;
  std::optional<std::string> FromEnvironment(Setting setting) const;

  /// These throw kInvalidArgument for a value of another kind.
  std::optional<bool> Flag(Setting setting) const;
  std::optional<double> Number(Setting setting, double least, double most) const;
  /// Written as "30s", "500ms" or "1m 30s". A bare number counts seconds.
  std::optional<std::chrono::milliseconds> Duration(Setting setting) const;
  /// An http or https address, without a slash at its end. It has no user, password or query.
  std::optional<std::string> Url(Setting setting) const;

  /// Hadoop's own properties, which are options under their own names: "dfs.nameservices".
  const std::map<std::string, std::string>& hadoop_properties() const { return hadoop_; }

  /// The key or variable that set it, as it was spelt; or else its usual key.
  std::string NameOf(Setting setting) const;

 private:
  struct Entry {
    std::string name;
    std::string value;
  };

  [[noreturn]] void FailAsNo(Setting setting, std::string_view kind) const;

  std::map<Setting, Entry> given_;
  std::map<Setting, Entry> environment_;
  std::map<std::string, std::string> hadoop_;
};

}  // namespace fluvial

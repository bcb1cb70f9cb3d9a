#include "storage/setting_names.h"

namespace fluvial {

// The tables are never destroyed, since other threads may open a table while the process exits.

std::span<const SettingNames> SharedSettingNames() {
  using enum Setting;
  static const auto* const names = new std::vector<SettingNames>{
      {kAllowHttp, {"allow_http", "storage_allow_http"}},
      {kAllowInvalidCertificates, {"allow_invalid_certificates"}},
      {kCaBundle, {"ca_bundle", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}},
      {kCaFolder, {"ca_folder", "SSL_CERT_DIR"}},
      {kConnectTimeout, {"connect_timeout"}},
      {kStallTimeout, {"read_timeout"}},
      {kTimeout, {"timeout"}},
      {kMaxRetries, {"max_retries"}},
      {kRetryTimeout, {"retry_timeout"}},
      {kFirstBackoff, {"backoff_config.init_backoff", "backoff.init_backoff", "init_backoff"}},
      {kMaxBackoff, {"backoff_config.max_backoff", "backoff.max_backoff", "max_backoff"}},
      {kBackoffBase, {"backoff_config.base", "backoff.base", "base"}},
      {kProxyUrl, {"proxy_url"}},
      {kProxyExcludes, {"proxy_excludes"}},
      {kUserAgent, {"user_agent"}},
      {kListPageSize, {"list_page_size"}},
  };
  return *names;
}

std::span<const SettingNames> StoreSettingNames() {
  using enum Setting;
  static const auto* const names = new std::vector<SettingNames>{
      {kAwsRegion, {"aws_region", "region", "aws_default_region", "default_region"}},
      {kAwsEndpoint,
       {"aws_endpoint_url_s3", "aws_endpoint_url", "aws_endpoint", "endpoint_url", "endpoint"}},
      {kAwsVirtualHosted, {"aws_virtual_hosted_style_request", "virtual_hosted_style_request"}},
      {kAwsForcePathStyle, {"aws_s3_force_path_style"}},
      {kAwsAddressingStyle, {"aws_s3_addressing_style"}},
      {kAwsAnonymous, {"aws_skip_signature", "skip_signature"}},
      {kAwsUnsignedPayload, {"aws_unsigned_payload", "unsigned_payload"}},
      {kAwsRequestPayer, {"aws_request_payer", "request_payer"}},
      {kAwsEncryption, {"aws_server_side_encryption", "server_side_encryption"}},
      {kAwsKmsKeyId, {"aws_sse_kms_key_id", "sse_kms_key_id"}},
      {kAwsBucketKey, {"aws_sse_bucket_key_enabled", "sse_bucket_key_enabled"}},
      {kAwsCustomerKey, {"aws_sse_customer_key_base64", "sse_customer_key_base64"}},
      {kAwsLockingProvider, {"aws_s3_locking_provider"}},
      {kAwsDisableBulkDelete, {"aws_disable_bulk_delete", "disable_bulk_delete"}},

      {kAwsAccessKeyId, {"aws_access_key_id", "access_key_id"}},
      {kAwsSecretAccessKey, {"aws_secret_access_key", "secret_access_key"}},
      {kAwsSessionToken,
       {"aws_session_token", "aws_security_token", "aws_token", "session_token", "token"}},
      {kAwsProfile, {"aws_profile", "aws_default_profile"}},
      {kAwsConfigFile, {"aws_config_file"}},
      {kAwsCredentialsFile, {"aws_shared_credentials_file"}},
      {kAwsRoleArn, {"aws_role_arn", "role_arn"}},
      {kAwsAssumeRoleArn, {"aws_iam_role_arn", "aws_s3_assume_role_arn"}},
      {kAwsRoleSessionName,
       {"aws_role_session_name", "aws_iam_role_session_name", "aws_s3_role_session_name",
        "role_session_name"}},
      {kAwsWebIdentityTokenFile, {"aws_web_identity_token_file", "web_identity_token_file"}},
      {kAwsStsEndpoint, {"aws_endpoint_url_sts", "endpoint_url_sts"}},
      {kAwsSsoEndpoint, {"aws_endpoint_url_sso"}},
      {kAwsSsoOidcEndpoint, {"aws_endpoint_url_sso_oidc"}},
      {kAwsCommonEndpoint, {"aws_endpoint_url"}},
      {kAwsIgnoreEndpoints, {"aws_ignore_configured_endpoint_urls"}},
      {kAwsContainerRelativeUri,
       {"aws_container_credentials_relative_uri", "container_credentials_relative_uri"}},
      {kAwsContainerFullUri,
       {"aws_container_credentials_full_uri", "container_credentials_full_uri"}},
      {kAwsContainerToken, {"aws_container_authorization_token"}},
      {kAwsContainerTokenFile,
       {"aws_container_authorization_token_file", "container_authorization_token_file"}},
      {kAwsMetadataDisabled, {"aws_ec2_metadata_disabled"}},
      {kAwsMetadataEndpoint,
       {"aws_ec2_metadata_service_endpoint", "aws_metadata_endpoint", "metadata_endpoint"}},
      {kAwsMetadataEndpointMode, {"aws_ec2_metadata_service_endpoint_mode"}},
      {kAwsMetadataTimeout, {"aws_ec2_metadata_timeout"}},
      {kAwsMetadataV1Fallback, {"aws_imdsv1_fallback", "imdsv1_fallback"}},

      {kAzureAccount, {"azure_storage_account_name", "azure_storage_account", "account_name"}},
      {kAzureEndpoint, {"azure_storage_endpoint", "azure_endpoint", "endpoint"}},
      {kAzureUseEmulator, {"azure_storage_use_emulator", "azure_use_emulator", "use_emulator"}},
      {kAzureEmulatorUrl, {"AZURITE_BLOB_STORAGE_URL"}},
      {kAzureUseFabric, {"azure_use_fabric_endpoint", "use_fabric_endpoint"}},
      {kAzureConnectionString, {"azure_storage_connection_string", "connection_string"}},
      {kAzureAccountKey,
       {"azure_storage_account_key", "azure_storage_access_key", "azure_storage_master_key",
        "azure_storage_key", "account_key", "access_key", "master_key"}},
      {kAzureSas, {"azure_storage_sas_token", "azure_storage_sas_key", "sas_token", "sas_key"}},
      {kAzureBearerToken, {"azure_storage_token", "bearer_token", "token"}},
      {kAzureAnonymous, {"azure_skip_signature", "skip_signature"}},

      {kAzureTenantId,
       {"azure_storage_tenant_id", "azure_storage_authority_id", "azure_tenant_id",
        "azure_authority_id", "tenant_id", "authority_id"}},
      {kAzureClientId, {"azure_storage_client_id", "azure_client_id", "client_id"}},
      {kAzureClientSecret, {"azure_storage_client_secret", "azure_client_secret", "client_secret"}},
      {kAzureClientCertificate, {"azure_client_certificate_path"}},
      {kAzureFederatedTokenFile, {"azure_federated_token_file", "federated_token_file"}},
      {kAzureAuthorityHost,
       {"azure_storage_authority_host", "azure_authority_host", "authority_host"}},
      {kAzureIdentityEndpoint,
       {"azure_msi_endpoint", "azure_identity_endpoint", "IDENTITY_ENDPOINT", "msi_endpoint"}},
      {kAzureObjectId, {"azure_object_id", "object_id"}},
      {kAzureResourceId, {"azure_msi_resource_id", "msi_resource_id"}},
      {kAzureUseCli, {"azure_use_azure_cli", "use_azure_cli"}},
      {kAzureTokenCredentials, {"azure_token_credentials"}},

      {kHdfsEndpoint, {"hdfs_endpoint"}},
      {kHdfsUser, {"hdfs_user", "HADOOP_USER_NAME"}},
      {kHdfsProxyUser, {"hdfs_proxy_user", "HADOOP_PROXY_USER"}},
      {kHdfsDelegationToken, {"hdfs_delegation_token"}},
      {kHdfsAuthentication, {"hdfs_authentication"}},
      {kHadoopConfFolder, {"HADOOP_CONF_DIR"}},
      {kHadoopHome, {"HADOOP_HOME"}},

      {kCatalogToken, {"FLUVIAL_TOKEN"}},
  };
  return *names;
}

std::span<const std::string_view> KeysWithoutEffect() {
  static constexpr std::string_view kKeys[] = {"bucket",
                                               "bucket_name",
                                               "container_name",
                                               "conditional_put",
                                               "copy_if_not_exists",
                                               "checksum_algorithm",
                                               "disable_tagging",
                                               "s3_express",
                                               "s3_allow_unsafe_rename",
                                               "mount_allow_unsafe_rename",
                                               "allow_unsafe_rename",
                                               "default_content_type",
                                               "http1_only",
                                               "http2_keep_alive_interval",
                                               "http2_keep_alive_timeout",
                                               "http2_keep_alive_while_idle",
                                               "http2_max_frame_size",
                                               "pool_idle_timeout",
                                               "pool_max_idle_per_host",
                                               "randomize_addresses",
                                               "s3_pool_idle_timeout_seconds",
                                               "sts_pool_idle_timeout_seconds",
                                               "s3_get_internal_server_error_retries",
                                               "force_credential_load",
                                               "object_store_concurrency_limit",
                                               "endpoint_url_dynamodb",
                                               "delta_dynamo_table_name",
                                               "delta_dynamo_billing_mode",
                                               "delta_dynamo_max_elapsed_request_time"};
  return kKeys;
}

}  // namespace fluvial

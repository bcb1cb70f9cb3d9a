// What locations and options come to. No request is made.

#include <unistd.h>

#include <gmock/gmock.h>

#include "base/uri.h"
#include "storage/azure/azure_account.h"
#include "storage/s3/s3_address.h"
#include "storage/s3/s3_encryption.h"
#include "storage/store.h"
#include "storage/store_router.h"
#include "support/errors.h"

namespace fluvial {
namespace {

using enum ErrorCode;
using Options = std::map<std::string, std::string>;

auto FailsWithoutSecret(ErrorCode code, const std::string& part) {
  return testing::AllOf(Fails(code, part), testing::Not(Fails(code, "SECRET")));
}

std::string S3Url(std::string_view bucket, const Options& options) {
  const S3Address address(bucket, StorageSettings(options));
  return address.UrlIn(address.first_region());
}

AzureAccount AccountAt(std::string_view authority, const Options& options) {
  return {authority, StorageSettings(options)};
}

/// Runs with no variables but those that a test sets.
class Addressing : public testing::Test {
 protected:
  Addressing() {
    for (char** entry = environ; *entry != nullptr; ++entry) saved_.emplace_back(*entry);
    clearenv();
    setenv("HOME", "/nonexistent", 1);
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  }
  ~Addressing() override {
    clearenv();
    for (const std::string& entry : saved_) {
      const std::size_t equals = entry.find('=');
      setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(), 1);
    }
  }

 private:
  std::vector<std::string> saved_;
};

TEST_F(Addressing, AUriIsUnescapedOnceAndMadePlain) {
  EXPECT_EQ(LocationOf("S3://b//a/./x/../t%20%2520/"), "s3://b/a/t %20");
  EXPECT_EQ(LocationOf("s3://b/../.."), "s3://b");
  EXPECT_EQ(LocationOf("hdfs:///t"), "hdfs:///t");
  EXPECT_EQ(LocationOf("webhdfs://nn:9870/a@b"), "webhdfs://nn:9870/a@b");
  EXPECT_EQ(ParentOf("s3://b/t"), "s3://b");
  EXPECT_EQ(ParentOf("s3://b"), "");
  EXPECT_EQ(ResolveLogPath("s3://b/t", "/u/f%20g"), "s3://b/u/f g");
  EXPECT_THAT([] { LocationOf("s3:///t"); }, Fails(kInvalidArgument, "names no bucket"));
  for (const char* uri : {" s3://b/t", "s3://b/t ", "s3://b/t\n", "s3://b/t#1"})
    EXPECT_THAT([&] { LocationOf(uri); }, Fails(kInvalidArgument, " away"));
  for (const char* uri : {"s3://key:SECRET@b/t", "s3://key:SECRET/x@b/t", "az://c/t?sig=SECRET",
                          "webhdfs://me:SECRET@nn/t"})
    EXPECT_THAT([&] { LocationOf(uri); }, FailsWithoutSecret(kInvalidArgument, "storage options"));
}

TEST_F(Addressing, AnOptionInAnyCaseComesBeforeTheEnvironment) {
  setenv("AWS_DEFAULT_REGION", "default", 1);
  setenv("REGION", "no variable of ours", 1);
  EXPECT_EQ(StorageSettings(Options{}).Get(Setting::kAwsRegion), "default");
  setenv("AWS_REGION", "variable", 1);
  EXPECT_EQ(StorageSettings(Options{{"region", ""}}).Get(Setting::kAwsRegion), "variable");
  EXPECT_EQ(StorageSettings(Options{{"Region", "given\n"}}).Get(Setting::kAwsRegion), "given");
}

TEST_F(Addressing, OneStoresLeaveToTrustAnyCertificateIsNotAnothers) {
  setenv("AWS_ALLOW_INVALID_CERTIFICATES", "true", 1);
  EXPECT_EQ(StorageSettings({}, "aws_").Flag(Setting::kAllowInvalidCertificates), true);
  EXPECT_EQ(StorageSettings({}, "azure_").Flag(Setting::kAllowInvalidCertificates), std::nullopt);
}

TEST_F(Addressing, DurationsReadAsDeltalakeWritesThem) {
  for (const auto& [text, millis] : std::map<std::string, int>{{"30s", 30'000},
                                                               {"500ms", 500},
                                                               {"1m 30s", 90'000},
                                                               {"2 minutes", 120'000},
                                                               {"1.5", 1500}}) {
    EXPECT_EQ(StorageSettings(Options{{"timeout", text}}).Duration(Setting::kTimeout),
              std::chrono::milliseconds(millis));
  }
}

TEST_F(Addressing, BadOptionsAreRefusedByNameAndNeverByValue) {
  for (const auto& [key, value] :
       std::vector<std::pair<std::string, std::string>>{{"aws_endpoint_ulr", "SECRET"},
                                                        {"timeout", "SECRET"},
                                                        {"timeout", "-1"},
                                                        {"timeout", "nan"},
                                                        {"max_retries", "-1"},
                                                        {"allow_http", "SECRET"},
                                                        {"aws_region", "SECRET/"},
                                                        {"aws_endpoint_url", "localhost:9000"},
                                                        {"aws_endpoint_url", "http://a:SECRET@h"},
                                                        {"ca_bundle", "/nonexistent/SECRET"}}) {
    EXPECT_THAT(([&] { StoreFor("s3://b/t", SystemEnvironment(), {{key, value}}); }),
                FailsWithoutSecret(kInvalidArgument, key));
  }
  EXPECT_THAT(([] { S3Url("b", {{"SECRET/key+x", "1"}}); }),
              FailsWithoutSecret(kInvalidArgument, "no storage option"));
  EXPECT_THAT(([] { S3Url("b", {{"region", "a"}, {"REGION", "b"}}); }),
              Fails(kInvalidArgument, "disagree"));
}

TEST_F(Addressing, ABucketStandsInTheHostOnlyWhereThatWorks) {
  EXPECT_EQ(S3Url("b", {}), "https://b.s3.us-east-1.amazonaws.com");
  EXPECT_EQ(S3Url("a.b", {{"region", "cn-north-1"}}), "https://s3.cn-north-1.amazonaws.com.cn/a.b");
  EXPECT_EQ(S3Url("b", {{"endpoint", "http://h:9/"}}), "http://h:9/b");
  EXPECT_EQ(S3Url("b", {{"endpoint", "https://h"}, {"aws_s3_addressing_style", "virtual"}}),
            "https://b.h");
  EXPECT_EQ(S3Url("b", {{"endpoint", "https://b.h"}, {"virtual_hosted_style_request", "true"}}),
            "https://b.h");
  EXPECT_THAT([] { S3Url("h:9000", {}); }, Fails(kInvalidArgument, "aws_endpoint_url"));
  EXPECT_THAT([] { S3Url("b--usw2-az1--x-s3", {}); },
              Fails(kUnsupportedFeature, "directory bucket"));
}

TEST_F(Addressing, WhatIsConfiguredAroundTheOptionsCanBeLeftOut) {
  setenv("AWS_ENDPOINT_URL", "http://h", 1);
  EXPECT_EQ(S3Url("b", {{"aws_ignore_configured_endpoint_urls", "true"}}),
            "https://b.s3.us-east-1.amazonaws.com");
  setenv("AWS_PROFILE", "missing", 1);
  EXPECT_EQ(S3Url("b", {{"endpoint", "http://given"}, {"region", "r"}}), "http://given/b");
}

TEST_F(Addressing, OnlyAmazonsOwnS3IsTrustedWithoutProof) {
  const auto is_amazon = [](const char* endpoint) {
    return S3Address("b", StorageSettings(Options{{"endpoint", endpoint}})).is_amazon();
  };
  EXPECT_TRUE(is_amazon(""));
  EXPECT_TRUE(is_amazon("https://s3.eu-west-1.amazonaws.com"));
  EXPECT_FALSE(is_amazon("https://minio-1.eu-west-1.elb.amazonaws.com"));
  EXPECT_FALSE(is_amazon("https://s3.example.com"));
}

TEST_F(Addressing, EncryptionOptionsMustGoTogether) {
  const S3Encryption kms(StorageSettings(
      Options{{"aws_server_side_encryption", "aws:kms"}, {"aws_sse_kms_key_id", "k"}}));
  EXPECT_EQ(kms.on_creation, (HttpHeaders{{"x-amz-server-side-encryption", "aws:kms"},
                                          {"x-amz-server-side-encryption-aws-kms-key-id", "k"}}));
  for (const char* key :
       {"aws_sse_kms_key_id", "aws_sse_customer_key_base64", "aws_server_side_encryption"}) {
    const StorageSettings settings(Options{{key, "SECRET"}});
    EXPECT_THAT([&] { return S3Encryption(settings); },
                FailsWithoutSecret(kInvalidArgument, "do not go together"));
  }
}

TEST_F(Addressing, AnAzureAccountComesFromTheUriTheOptionsOrAConnectionString) {
  EXPECT_EQ(AccountAt("c@a.dfs.core.windows.net", {}).endpoint, "https://a.blob.core.windows.net");
  EXPECT_EQ(AccountAt("w@onelake.dfs.fabric.microsoft.com", {}).endpoint,
            "https://onelake.blob.fabric.microsoft.com");
  EXPECT_EQ(AccountAt("c", {{"account_name", "a"}}).endpoint, "https://a.blob.core.windows.net");
  EXPECT_EQ(AccountAt("c", {{"use_emulator", "1"}}).endpoint,
            "http://127.0.0.1:10000/devstoreaccount1");
  const AzureAccount china =
      AccountAt("c", {{"connection_string",
                       "AccountName=a;AccountKey=eHk=;EndpointSuffix=core.chinacloudapi.cn;"}});
  EXPECT_EQ(china.endpoint, "https://a.blob.core.chinacloudapi.cn");
  EXPECT_EQ(china.secret, "xy");
  EXPECT_THAT([] { AccountAt("c", {}); }, Fails(kInvalidArgument, "azure_storage_account_name"));
  EXPECT_THAT(([] { AccountAt("c", {{"connection_string", "SECRET"}}); }),
              FailsWithoutSecret(kInvalidArgument, "no connection string"));
}

TEST_F(Addressing, ASasTokenIsTakenEscapedOrNot) {
  for (const char* sas : {"?sv=1&sig=a%2Bb%3D", "sig=a+b=&sv=1", "https://h/c?sv=1&sig=a%2bb%3d"})
    EXPECT_EQ(AccountAt("c@a", {{"sas_token", sas}}).secret, "sig=a%2Bb%3D&sv=1");
}

TEST_F(Addressing, AzureCredentialsGoOnlyToTheirOwnAccount) {
  using enum AzureAccount::Access;
  setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=a;AccountKey=eHk=;BlobEndpoint=http://h/a",
         1);
  EXPECT_EQ(AccountAt("c", {}).access, kKey);
  EXPECT_EQ(AccountAt("c", {{"sas_token", "sig=x"}}).access, kSas);
  EXPECT_EQ(AccountAt("c", {{"client_id", "x"}}).access, kEntra);
  const AzureAccount other = AccountAt("c@b.blob.core.windows.net", {});
  EXPECT_EQ(other.access, kEntra);
  EXPECT_EQ(other.endpoint, "https://b.blob.core.windows.net");
  EXPECT_THAT(([] { AccountAt("c@b", {{"account_name", "a"}, {"sas_token", "sig=x"}}); }),
              Fails(kInvalidArgument, "options are for 'a'"));
  for (const char* endpoint : {"https://a.blob.core.windows.net", "http://emulator:1/a"}) {
    const Options unnamed = {
        {"connection_string",
         std::format("BlobEndpoint={};SharedAccessSignature=sig=x", endpoint)}};
    EXPECT_EQ(AccountAt("c", unnamed).name, "a");
    EXPECT_THAT([&] { AccountAt("c@b", unnamed); }, Fails(kInvalidArgument, "options are for 'a'"));
  }
  for (const char* authority : {"c@b.example.com", "c@b.example.com#.core.windows.net"})
    EXPECT_THAT([&] { AccountAt(authority, {}); }, Fails(kInvalidArgument, "no host of Azure"));
}

TEST_F(Addressing, ARemoteLogReachesOnlyItsOwnKindOfStore) {
  RequireReachable("/t", "s3://b/f");
  RequireReachable("s3://b/t", "s3a://other/f");
  RequireReachable("webhdfs://nn:9870/t", "hdfs://nn:8020/f");
  for (const auto& [table, file] :
       std::vector<std::pair<const char*, const char*>>{{"s3://b/t", "/data/f"},
                                                        {"s3://b/t", "az://c/f"},
                                                        {"webhdfs://nn/t", "webhdfs://other/f"}})
    EXPECT_THAT([&] { RequireReachable(table, file); },
                Fails(kUnsupportedFeature, "another store"));
  EXPECT_THAT([] { StoreFor("s3://b/t", SystemEnvironment())->Open("/data/f", 1); },
              Fails(kUnsupportedFeature, "another store"));
}

}  // namespace
}  // namespace fluvial

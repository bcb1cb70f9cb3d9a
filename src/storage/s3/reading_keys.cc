#include "storage/s3/reading_keys.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/uri.h"
#include "storage/s3/credentials.h"
#include "storage/s3/issuers.h"
#include "storage/s3/s3_address.h"

namespace fluvial {
namespace {

/// The least that STS allows.
constexpr const char* kReadingKeySeconds = "900";
constexpr std::size_t kMaxSessionNameBytes = 64;
/// MinIO has no roles, and wants one all the same.
constexpr const char* kUnusedRole = "arn:aws:iam::000000000000:role/fluvial";

std::string ReadingPolicy(const UriParts& folder, const std::string& role) {
  using nlohmann::json;
  const std::string bucket =
      std::format("{}:s3:::{}", role.substr(0, role.find(':', 4)), folder.authority);
  const std::string keys = folder.path.empty() ? "*" : std::format("{}/*", folder.path);
  const json reading = {
      {"Effect", "Allow"}, {"Action", "s3:GetObject"}, {"Resource", bucket + "/" + keys}};
  const json listing = {{"Effect", "Allow"},
                        {"Action", "s3:ListBucket"},
                        {"Resource", bucket},
                        {"Condition", {{"StringLike", {{"s3:prefix", keys}}}}}};
  return json{{"Version", "2012-10-17"}, {"Statement", {reading, listing}}}.dump();
}

std::string SessionNameOf(const std::string& user) {
  std::string name = ("fluvial-" + user).substr(0, kMaxSessionNameBytes);
  for (char& c : name) {
    if (!std::string_view("abcdefghijklmnopqrstuvwxyz0123456789+=,.@-").contains(c)) c = '_';
  }
  return name;
}

}  // namespace

Lease KeysToRead(const std::string& folder, const std::optional<std::string>& role,
                 const std::string& user, std::map<std::string, std::string> options,
                 const std::shared_ptr<Environment>& environment) {
  const UriParts parts = SplitUri(folder);
  if (parts.path.find_first_of("*?$") != std::string_view::npos) {
    Fail(ErrorCode::kUnsupportedFeature,
         "no keys can be limited to {}, since * ? and $ are patterns to S3's policies. Read the "
         "table through the server.",
         Quoted(folder));
  }
  const StorageSettings given(options, "aws_");
  const S3Address address(parts.authority, given);
  if (address.is_amazon() && !role) {
    Fail(ErrorCode::kUnsupportedFeature,
         "the server has no role whose keys it could hand out. Start it with --sts-role.");
  }
  // Other servers than Amazon's have their STS beside the buckets.
  if (!address.is_amazon() && !given.Get(Setting::kAwsStsEndpoint)) {
    options["aws_endpoint_url_sts"] =
        given.Url(Setting::kAwsEndpoint).value_or(OriginOf(address.UrlIn(address.first_region())));
  }
  const StorageSettings settings(options, "aws_");
  AwsCredentials own = MakeAwsCredentialSource(settings, environment)->Current();
  const std::string arn = role.value_or(kUnusedRole);
  return AssumeRole(
      {settings, AwsProfiles(settings), std::make_shared<HttpClient>(settings, environment)},
      {arn, SessionNameOf(user), std::nullopt, kReadingKeySeconds, ReadingPolicy(parts, arn)},
      {std::move(own.key_id), std::move(own.secret), std::move(own.session_token),
       std::move(own.origin)});
}

}  // namespace fluvial

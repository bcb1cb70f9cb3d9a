#include "storage/s3/s3_address.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "storage/s3/credentials.h"

namespace fluvial {
namespace {

constexpr std::string_view kHostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-";

/// Old buckets, and those of some clones, have capitals and underscores.
bool IsMadeOfHostCharactersAnd(std::string_view text, std::string_view more) {
  return !text.empty() && std::ranges::all_of(FoldCase(text), [&](char c) {
    return kHostCharacters.contains(c) || more.contains(c);
  }) && std::ranges::all_of(text, [](char c) { return c > 0; });
}

std::optional<bool> WantsBucketInHost(const StorageSettings& settings,
                                      const AwsProfileDefaults& profile) {
  if (const auto is_virtual = settings.Flag(Setting::kAwsVirtualHosted)) return is_virtual;
  if (settings.Flag(Setting::kAwsForcePathStyle) == true) return false;
  const std::string style = FoldCase(settings.Get(Setting::kAwsAddressingStyle)
                                         .value_or(profile.addressing_style.value_or("auto")));
  if (style == "auto") return std::nullopt;
  if (style == "virtual" || style == "path") return style == "virtual";
  Fail(ErrorCode::kInvalidArgument, "{} is no addressing style of S3. Give path, virtual or auto.",
       Quoted(style));
}

}  // namespace

S3Address::S3Address(std::string_view bucket, const StorageSettings& settings) : bucket_(bucket) {
  if (!IsMadeOfHostCharactersAnd(bucket, "._") || bucket.starts_with('.')) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is no name of a bucket. Write s3://BUCKET/PATH, and give a server's address in "
         "aws_endpoint_url.",
         Quoted(bucket));
  }
  if (bucket.ends_with("--x-s3")) {
    Fail(ErrorCode::kUnsupportedFeature,
         "{} is a directory bucket (S3 Express), which Fluvial cannot use. Use a general purpose "
         "bucket.",
         Quoted(bucket));
  }
  // Options that say all do not depend on AWS's files being sound.
  const bool is_complete =
      settings.Given(Setting::kAwsRegion) && settings.Given(Setting::kAwsEndpoint);
  const AwsProfileDefaults profile =
      is_complete ? AwsProfileDefaults{} : ReadAwsProfileDefaults(settings);
  region_ = settings.Get(Setting::kAwsRegion).value_or(profile.region.value_or("us-east-1"));
  if (!IsRegionName(region_)) {
    Fail(ErrorCode::kInvalidArgument, "the value of {} is no region. Give one such as eu-west-1.",
         settings.NameOf(Setting::kAwsRegion));
  }
  if (settings.Given(Setting::kAwsEndpoint) || settings.Flag(Setting::kAwsIgnoreEndpoints) != true)
    endpoint_ = settings.Url(Setting::kAwsEndpoint).value_or("");
  if (endpoint_.empty() && profile.endpoint_url) {
    endpoint_ = StorageSettings({{"aws_endpoint_url", *profile.endpoint_url}})
                    .Url(Setting::kAwsEndpoint)
                    .value_or("");
  }
  // Amazon's certificate does not cover a name with dots.
  const bool fits_host = bucket.find_first_not_of(kHostCharacters) == std::string_view::npos;
  is_in_host_ = WantsBucketInHost(settings, profile).value_or(endpoint_.empty() && fits_host);
}

bool S3Address::is_amazon() const {
  const std::string_view host = SplitUri(endpoint_).authority;
  // Load balancers and virtual machines have names in amazonaws.com too.
  const bool is_s3 = host.starts_with("s3.") || host.starts_with(bucket_ + ".s3.");
  return endpoint_.empty() || (is_s3 && host.ends_with(".amazonaws.com"));
}

std::string S3Address::UrlIn(std::string_view region) const {
  std::string url = endpoint_;
  if (url.empty())
    url = std::format("https://s3.{}.amazonaws.com{}", region,
                      region.starts_with("cn-") ? ".cn" : "");
  if (!is_in_host_) return url + "/" + bucket_;
  // deltalake wants the bucket in such an endpoint already, and AWS's own tools do not.
  if (endpoint_.empty() || !SplitUri(url).authority.starts_with(bucket_ + "."))
    url.insert(url.find("//") + 2, bucket_ + ".");
  return url;
}

bool IsRegionName(std::string_view text) { return IsMadeOfHostCharactersAnd(text, "_"); }

}  // namespace fluvial

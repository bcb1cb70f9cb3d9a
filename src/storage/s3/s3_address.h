#pragma once

#include <string>
#include <string_view>

#include "storage/settings.h"

namespace fluvial {

/// Where the requests for a bucket go.
class S3Address {
 public:
  /// Throws kInvalidArgument for a name that no bucket has, and kUnsupportedFeature for a
  /// directory bucket.
  S3Address(std::string_view bucket, const StorageSettings& settings);

  const std::string& bucket() const { return bucket_; }

  /// As the settings have it. The store may say that the bucket lies in another.
  const std::string& first_region() const { return region_; }

  /// Whether it is Amazon's own S3.
  bool is_amazon() const;

  /// Without a slash at its end.
  std::string UrlIn(std::string_view region) const;

 private:
  std::string bucket_;
  std::string region_;
  std::string endpoint_;  ///< Empty for Amazon's of the region.
  bool is_in_host_;
};

/// Whether it can stand in a host's name and a signature.
bool IsRegionName(std::string_view text);

}  // namespace fluvial

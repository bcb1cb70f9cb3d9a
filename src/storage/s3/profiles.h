#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "storage/settings.h"

namespace fluvial {

/// Checks an address as StorageSettings::Url does. `name` says where it was given.
std::string CheckedAwsUrl(std::string url, std::string_view name);

/// A section of an INI file. What is indented under "s3 =" has keys such as "s3.endpoint_url".
struct AwsSection {
  /// An empty value is none.
  std::optional<std::string> Get(const std::string& key) const;

  std::map<std::string, std::string> values;
};

struct AwsProfile {
  /// The credentials file comes first.
  std::optional<std::string> Get(const std::string& key) const;

  /// "the profile 'prod'".
  std::string Title() const;

  std::string name;
  AwsSection in_credentials_file;
  AwsSection in_config_file;
};

/// AWS's shared config and credentials files, as AWS's CLI reads them.
class AwsProfiles {
 public:
  /// Throws kNotAuthenticated if a file is malformed, or the profile that was named is in neither.
  explicit AwsProfiles(const StorageSettings& settings);

  /// The one that was named, or else "default", which may be empty.
  const AwsProfile& chosen() const { return chosen_; }

  const AwsProfile* Find(const std::string& name) const;
  const AwsSection* FindSsoSession(const std::string& name) const;

  /// The chosen profile's address for a service such as "s3" or "sso_oidc".
  std::optional<std::string> EndpointOf(const std::string& service) const;

  /// A setting of the chosen profile, which must be an address.
  std::optional<std::string> Url(const std::string& key) const;

  bool ignores_endpoints() const { return ignores_endpoints_; }

  /// Both paths, for messages.
  const std::string& files() const { return files_; }

 private:
  std::map<std::string, AwsProfile> profiles_;
  std::map<std::string, AwsSection> sso_sessions_;
  std::map<std::string, AwsSection> services_;
  AwsProfile chosen_;
  bool ignores_endpoints_;
  std::string files_;
};

}  // namespace fluvial

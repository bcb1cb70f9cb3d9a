#pragma once

#include <memory>
#include <optional>
#include <string>

#include "storage/http/client.h"
#include "storage/settings.h"

namespace fluvial {

struct AwsCredentials {
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string origin;  ///< For messages: "the environment", "the profile 'prod'".
};

/// Threads may share it, and a forked child may go on using it.
class AwsCredentialSource {
 public:
  virtual ~AwsCredentialSource() = default;

  /// Renewed before they expire. Throws kNotAuthenticated, saying where it looked.
  virtual AwsCredentials Current() = 0;

  /// The store says that these have expired. Returns whether Current may now give others.
  virtual bool Forget(const AwsCredentials& expired) = 0;
};

/// The standard chain. It reads and asks nothing before the first call of Current.
std::unique_ptr<AwsCredentialSource> MakeAwsCredentialSource(
    const StorageSettings& settings, std::shared_ptr<Environment> environment);

/// What the chosen profile of AWS's configuration files says of S3.
struct AwsProfileDefaults {
  std::optional<std::string> region;
  std::optional<std::string> endpoint_url;
  std::optional<std::string> addressing_style;
};

AwsProfileDefaults ReadAwsProfileDefaults(const StorageSettings& settings);

}  // namespace fluvial

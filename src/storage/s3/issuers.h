#pragma once

#include <memory>
#include <optional>
#include <string>

#include "storage/auth/lease.h"
#include "storage/http/client.h"
#include "storage/s3/profiles.h"
#include "storage/settings.h"

// Those who hand out AWS's temporary credentials. Making a source asks nothing of them yet.

namespace fluvial {

struct AwsContext {
  const StorageSettings& settings;
  const AwsProfiles& profiles;
  std::shared_ptr<HttpClient> client;
};

struct AwsService {
  std::string name;  ///< As the config file has it: "sso_oidc".
  std::string host;  ///< What stands before the region.
  Setting endpoint;
};

/// The configured address, or else AWS's own. No slash ends it.
std::string AwsServiceUrl(const AwsContext& context, const AwsService& service,
                          const std::string& region);

/// Throws unless the lease is whole. `expiry` is a time as text.
Lease CheckedAwsLease(Lease lease, std::optional<std::string_view> expiry);

struct AwsRole {
  std::string arn;
  std::optional<std::string> session_name;
  std::optional<std::string> external_id;
  std::optional<std::string> duration_seconds;
  /// Takes away all of the role's rights that it does not name.
  std::optional<std::string> session_policy;
};

LeaseSource AssumedRoleSource(const AwsContext& context, const AwsRole& role, LeaseSource caller);

/// Asks at once, and keeps nothing.
Lease AssumeRole(const AwsContext& context, const AwsRole& role, const Lease& caller);

/// `setting` is the name under which the file was given.
LeaseSource WebIdentitySource(const AwsContext& context, const AwsRole& role,
                              const std::string& token_file, const std::string& setting);

/// IAM Identity Center, with the token that `aws sso login` left.
LeaseSource SsoSource(const AwsContext& context, const AwsProfile& profile);

LeaseSource CredentialProcessSource(const AwsContext& context, const AwsProfile& profile);

/// Absent if no address is set.
std::optional<LeaseSource> ContainerSource(const AwsContext& context);

/// A failure says `preamble`, and then why the instance gave nothing.
LeaseSource InstanceSource(const AwsContext& context, const std::string& preamble);

}  // namespace fluvial

#include "storage/s3/credentials.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "storage/auth/issuer.h"
#include "storage/s3/issuers.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxChainedProfiles = 32;

/// Absent if there is no part of a key.
std::optional<LeaseSource> FixedAwsKeys(std::optional<std::string> key_id,
                                        std::optional<std::string> secret,
                                        const std::optional<std::string>& token,
                                        const std::string& origin) {
  if (!key_id && !secret) return std::nullopt;
  if (!key_id || !secret) {
    Fail(ErrorCode::kNotAuthenticated,
         "there is {} but no {} in {}. Give both in one place, or neither.",
         key_id ? "an access key id" : "a secret access key",
         key_id ? "secret access key" : "access key id", origin);
  }
  return LeaseSource(Lease{std::move(*key_id), std::move(*secret), token.value_or(""), origin});
}

std::optional<LeaseSource> AwsKeysInOptions(const StorageSettings& settings) {
  using enum Setting;
  auto keys = FixedAwsKeys(settings.Given(kAwsAccessKeyId), settings.Given(kAwsSecretAccessKey),
                           settings.Given(kAwsSessionToken), "the storage options");
  if (!keys && settings.Given(kAwsSessionToken)) {
    Fail(ErrorCode::kNotAuthenticated,
         "the storage options have a session token but no keys. Give aws_access_key_id and "
         "aws_secret_access_key with it.");
  }
  return keys;
}

/// Chooses the source. Where AWS's SDKs differ in their order, this is that of botocore and the
/// CLI.
class AwsChain {
 public:
  explicit AwsChain(AwsContext context) : context_(std::move(context)) {}

  LeaseSource Choose() {
    const auto role = settings().Get(Setting::kAwsAssumeRoleArn);
    if (!role) return ChooseCaller();
    return AssumedRoleSource(context_, {*role, settings().Get(Setting::kAwsRoleSessionName)},
                             ChooseCaller());
  }

 private:
  const StorageSettings& settings() const { return context_.settings; }

  LeaseSource ChooseCaller() {
    using enum Setting;
    const AwsProfile& profile = context_.profiles.chosen();
    if (auto keys = AwsKeysInOptions(settings())) return *keys;
    if (settings().Given(kAwsWebIdentityTokenFile) || settings().Given(kAwsRoleArn)) {
      if (auto identity = WebIdentity(profile, true)) return *identity;
      Fail(ErrorCode::kNotAuthenticated,
           "{} is for a web identity, and there is no aws_web_identity_token_file. Give one, or "
           "name the role in aws_iam_role_arn to assume it with other credentials.",
           settings().NameOf(kAwsRoleArn));
    }
    if (settings().Given(kAwsContainerFullUri) || settings().Given(kAwsContainerRelativeUri))
      return ContainerSource(context_).value();

    const bool heeds_variables = !settings().Given(kAwsProfile);
    if (auto keys = heeds_variables ? KeysInEnvironment() : std::nullopt) return *keys;
    if (AssumesRole(profile)) return RoleOf(profile);
    if (auto own = OwnSourceOf(profile, heeds_variables)) return *own;
    if (auto container = ContainerSource(context_)) return *container;
    return InstanceSource(
        context_,
        std::format("found no credentials for S3 in the storage options{} or {} of {}, and",
                    heeds_variables ? ", the environment" : "", profile.Title(),
                    context_.profiles.files()));
  }

  std::optional<LeaseSource> KeysInEnvironment() const {
    return FixedAwsKeys(settings().FromEnvironment(Setting::kAwsAccessKeyId),
                        settings().FromEnvironment(Setting::kAwsSecretAccessKey),
                        settings().FromEnvironment(Setting::kAwsSessionToken), "the environment");
  }

  static std::optional<LeaseSource> KeysIn(const AwsSection& section, const AwsProfile& profile) {
    return FixedAwsKeys(
        section.Get("aws_access_key_id"), section.Get("aws_secret_access_key"),
        section.Get("aws_security_token").or_else([&] { return section.Get("aws_session_token"); }),
        profile.Title());
  }

  static bool AssumesRole(const AwsProfile& profile) {
    return profile.Get("role_arn") && !profile.Get("web_identity_token_file");
  }

  static bool HasKeys(const AwsProfile& profile) {
    return profile.Get("aws_access_key_id") || profile.Get("aws_secret_access_key");
  }

  std::optional<LeaseSource> WebIdentity(const AwsProfile& profile, bool heeds_settings) const {
    const auto set = [&](Setting setting) {
      return heeds_settings ? settings().Get(setting) : std::nullopt;
    };
    const auto get = [&](Setting setting, const std::string& key) {
      return set(setting).or_else([&] { return profile.Get(key); });
    };
    const auto file = get(Setting::kAwsWebIdentityTokenFile, "web_identity_token_file");
    if (!file) return std::nullopt;
    const std::string name = set(Setting::kAwsWebIdentityTokenFile)
                                 ? settings().NameOf(Setting::kAwsWebIdentityTokenFile)
                                 : "web_identity_token_file in " + profile.Title();
    const auto role = get(Setting::kAwsRoleArn, "role_arn");
    if (!role) {
      Fail(ErrorCode::kNotAuthenticated,
           "{} is set, but no role to go with it. Set AWS_ROLE_ARN, or the profile's role_arn.",
           name);
    }
    return WebIdentitySource(context_,
                             {*role, get(Setting::kAwsRoleSessionName, "role_session_name")},
                             ExpandHome(*file), name);
  }

  /// What a profile has that needs no other credentials.
  std::optional<LeaseSource> OwnSourceOf(const AwsProfile& profile, bool heeds_variables) const {
    if (auto identity = WebIdentity(profile, heeds_variables)) return identity;
    if (profile.Get("sso_account_id") || profile.Get("sso_role_name"))
      return SsoSource(context_, profile);
    if (auto keys = KeysIn(profile.in_credentials_file, profile)) return keys;
    if (profile.Get("login_session")) RefuseSetting(profile, "login_session");
    if (profile.Get("credential_process")) return CredentialProcessSource(context_, profile);
    return KeysIn(profile.in_config_file, profile);
  }

  LeaseSource RoleOf(const AwsProfile& profile) {
    if (profile.Get("mfa_serial")) RefuseSetting(profile, "mfa_serial");
    const AwsRole role{profile.Get("role_arn").value(), profile.Get("role_session_name"),
                       profile.Get("external_id"), profile.Get("duration_seconds")};
    if (role.duration_seconds && !ParseNumber<unsigned>(*role.duration_seconds)) {
      Fail(ErrorCode::kNotAuthenticated,
           "the duration_seconds of {} is no number. Give one such as 3600.", profile.Title());
    }
    const auto source_profile = profile.Get("source_profile");
    const auto credential_source = profile.Get("credential_source");
    if (source_profile.has_value() == credential_source.has_value()) {
      Fail(ErrorCode::kNotAuthenticated,
           "{} has a role_arn with {} source_profile {} credential_source. Give it one of them.",
           profile.Title(), source_profile ? "both" : "neither", source_profile ? "and" : "nor");
    }
    return AssumedRoleSource(context_, role,
                             source_profile ? SourceProfile(profile, *source_profile)
                                            : NamedSource(profile, credential_source.value()));
  }

  LeaseSource SourceProfile(const AwsProfile& profile, const std::string& name) {
    const AwsProfile* source = context_.profiles.Find(name);
    if (source == nullptr) {
      Fail(ErrorCode::kNotAuthenticated, "the source_profile {} of {} is not in {}. Add it.",
           Quoted(name), profile.Title(), context_.profiles.files());
    }
    // A profile may assume its role with its own keys.
    const bool is_own_source = name == profile.name && HasKeys(profile);
    visited_.push_back(Quoted(profile.name));
    if (!is_own_source &&
        (std::ranges::contains(visited_, Quoted(name)) || visited_.size() > kMaxChainedProfiles)) {
      Fail(ErrorCode::kNotAuthenticated,
           "source_profile leads in a circle or too far: {}, {}. End it at a profile with "
           "credentials.",
           Join(visited_), Quoted(name));
    }
    if (AssumesRole(*source) && !HasKeys(*source)) return RoleOf(*source);
    if (auto own = OwnSourceOf(*source, false)) return *own;
    Fail(ErrorCode::kNotAuthenticated, "the source_profile {} of {} has no credentials. Add some.",
         Quoted(name), profile.Title());
  }

  LeaseSource NamedSource(const AwsProfile& profile, const std::string& name) const {
    const std::string subject =
        std::format("the credential_source of {} is {}", profile.Title(), Quoted(name));
    if (EqualsIgnoringCase(name, "Ec2InstanceMetadata"))
      return InstanceSource(context_, subject + ", but");
    const bool is_environment = EqualsIgnoringCase(name, "Environment");
    if (!is_environment && !EqualsIgnoringCase(name, "EcsContainer")) {
      Fail(ErrorCode::kNotAuthenticated,
           "{}. Choose from Environment, EcsContainer and Ec2InstanceMetadata.", subject);
    }
    if (auto source = is_environment ? KeysInEnvironment() : ContainerSource(context_))
      return *source;
    Fail(ErrorCode::kNotAuthenticated, "{}, which has no credentials. Set {}.", subject,
         is_environment ? "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                        : "AWS_CONTAINER_CREDENTIALS_FULL_URI");
  }

  [[noreturn]] static void RefuseSetting(const AwsProfile& profile, std::string_view key) {
    Fail(ErrorCode::kNotAuthenticated,
         "{} has {}, which Fluvial does not support. Use another profile, whose credential_process "
         "is `aws configure export-credentials --profile {}`.",
         profile.Title(), key, Quoted(profile.name));
  }

  AwsContext context_;
  std::vector<std::string> visited_;
};

class ChainedAwsCredentials final : public AwsCredentialSource {
 public:
  ChainedAwsCredentials(StorageSettings settings, std::shared_ptr<Environment> environment)
      : settings_(std::move(settings)), environment_(std::move(environment)) {}

  AwsCredentials Current() override {
    Lease lease = source_.Get()->Current(*environment_);
    return {std::move(lease.key_id), std::move(lease.secret), std::move(lease.token),
            std::move(lease.origin)};
  }

  bool Forget(const AwsCredentials& expired) override {
    const Lease refused{expired.key_id, expired.secret, expired.session_token};
    if (const auto source = source_.Get(); !source->is_fixed()) {
      source->Forget(refused);
      return true;
    }
    // Tools for signing in write new keys to the credentials file. One that is empty for the moment
    // must not lead to the machine's role.
    LeaseSource again = Choose();
    if (!again.is_fixed()) return false;
    return source_.Replace(std::move(again))->fingerprint() != LeaseSource(refused).fingerprint();
  }

 private:
  LeaseSource Choose() const {
    // Keys in the options need no file, so a broken one must not stand in their way.
    if (auto keys = AwsKeysInOptions(settings_); keys && !settings_.Get(Setting::kAwsAssumeRoleArn))
      return *keys;
    const AwsProfiles profiles(settings_);
    return AwsChain({settings_, profiles, std::make_shared<HttpClient>(settings_, environment_)})
        .Choose();
  }

  StorageSettings settings_;
  std::shared_ptr<Environment> environment_;
  LazyLeaseSource source_{[this] { return Choose(); }};
};

}  // namespace

std::unique_ptr<AwsCredentialSource> MakeAwsCredentialSource(
    const StorageSettings& settings, std::shared_ptr<Environment> environment) {
  return std::make_unique<ChainedAwsCredentials>(settings, std::move(environment));
}

AwsProfileDefaults ReadAwsProfileDefaults(const StorageSettings& settings) {
  const AwsProfiles profiles(settings);
  return {profiles.chosen().Get("region"), profiles.EndpointOf("s3"),
          profiles.chosen().Get("s3.addressing_style")};
}

}  // namespace fluvial

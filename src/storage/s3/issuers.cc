#include "storage/s3/issuers.h"

#include "base/text.h"
#include "storage/auth/issuer.h"
#include "storage/auth/program.h"

namespace fluvial {
namespace {

std::string_view AwsPartitionDomain(std::string_view region) {
  constexpr std::pair<std::string_view, std::string_view> kDomains[] = {
      {"cn-", "amazonaws.com.cn"},    {"eusc-", "amazonaws.eu"},
      {"us-iso-", "c2s.ic.gov"},      {"us-isob-", "sc2s.sgov.gov"},
      {"us-isof-", "csp.hci.ic.gov"}, {"eu-isoe-", "cloud.adc-e.uk"}};
  for (const auto& [prefix, domain] : kDomains) {
    if (region.starts_with(prefix)) return domain;
  }
  return "amazonaws.com";
}

}  // namespace

std::string AwsServiceUrl(const AwsContext& context, const AwsService& service,
                          const std::string& region) {
  const StorageSettings& settings = context.settings;
  if (settings.Given(service.endpoint)) return settings.Url(service.endpoint).value();
  if (!context.profiles.ignores_endpoints()) {
    if (auto url = settings.Url(service.endpoint)) return *url;
    // As an option, the same name means the store alone.
    if (auto url = settings.FromEnvironment(Setting::kAwsCommonEndpoint))
      return CheckedAwsUrl(*url, "the environment variable AWS_ENDPOINT_URL");
    if (auto url = context.profiles.EndpointOf(service.name)) return *url;
  }
  if (region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    Fail(ErrorCode::kInvalidArgument, "{} is no region of AWS. Give one such as eu-west-1.",
         Quoted(region));
  }
  return std::format("https://{}.{}.{}", service.host, region, AwsPartitionDomain(region));
}

Lease CheckedAwsLease(Lease lease, std::optional<std::string_view> expiry) {
  if (expiry) lease.expires_millis = ParseServerTime(*expiry);
  const char* missing = nullptr;
  if (expiry && !lease.expires_millis) missing = "valid time of expiry";
  if (lease.secret.empty()) missing = "secret key";
  if (lease.key_id.empty()) missing = "access key";
  if (missing != nullptr) {
    Fail(ErrorCode::kNotAuthenticated,
         "the answer for {} has no {}. Check that it comes from a source of AWS credentials.",
         lease.origin, missing);
  }
  return lease;
}

LeaseSource CredentialProcessSource(const AwsContext& context, const AwsProfile& profile) {
  const std::string origin = "the credential_process of " + profile.Title();
  auto words = SplitCommand(profile.Get("credential_process").value_or(""));
  if (!words || words->empty())
    Fail(ErrorCode::kNotAuthenticated, "{} has a quote that is not closed. Close it.", origin);
  const CredentialProgram program(std::move(*words), context.settings);
  const auto fetch = [=](const std::string&) {
    const auto [output, failure] = program.Run();
    if (!failure.empty())
      Fail(ErrorCode::kNotAuthenticated, "{} {}. Run it yourself to see why.", origin, failure);
    const nlohmann::json answer = ParseIssuedJson(output);
    if (CountMember(answer, "Version") != 1) {
      Fail(ErrorCode::kNotAuthenticated,
           "{} printed no JSON object with \"Version\": 1. Have it print that alone.", origin);
    }
    const std::string expiry = TextMember(answer, "Expiration");
    const bool expires = answer.contains("Expiration") && !answer["Expiration"].is_null();
    return CheckedAwsLease(
        {TextMember(answer, "AccessKeyId"), TextMember(answer, "SecretAccessKey"),
         TextMember(answer, "SessionToken"), origin},
        expires ? std::optional<std::string_view>(expiry) : std::nullopt);
  };
  return {program.Determinants(), fetch};
}

}  // namespace fluvial

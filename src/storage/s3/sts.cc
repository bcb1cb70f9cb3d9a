#include "base/text.h"
#include "storage/auth/issuer.h"
#include "storage/http/xml.h"
#include "storage/s3/issuers.h"

namespace fluvial {
namespace {

/// One role at one Security Token Service.
class StsCall {
 public:
  StsCall(const AwsContext& context, const AwsRole& role, std::string action)
      : client_(context.client),
        action_(std::move(action)),
        origin_("the role " + Quoted(role.arn)),
        region_(context.settings.Get(Setting::kAwsRegion)
                    .value_or(context.profiles.chosen().Get("region").value_or("us-east-1"))),
        url_(AwsServiceUrl(context, {"sts", "sts", Setting::kAwsStsEndpoint}, region_) + "/"),
        form_{{"Action", action_}, {"Version", "2011-06-15"}, {"RoleArn", role.arn}} {
    if (role.session_name) form_["RoleSessionName"] = *role.session_name;
    if (role.external_id) form_["ExternalId"] = *role.external_id;
    if (role.duration_seconds) form_["DurationSeconds"] = *role.duration_seconds;
    if (role.session_policy) form_["Policy"] = *role.session_policy;
  }

  std::vector<std::string> Determinants(const std::string& caller) const {
    return {url_, QueryString(form_), caller};
  }

  /// The caller has keys, or else a web identity's token.
  Lease Send(const Lease& caller) const {
    auto form = form_;
    form.try_emplace("RoleSessionName",
                     std::format("fluvial-{}", client_->environment().NowMillis()));
    HttpRequest request{.method = "POST",
                        .url = url_,
                        .headers = {{"content-type", "application/x-www-form-urlencoded"}}};
    if (caller.key_id.empty()) {
      form["WebIdentityToken"] = caller.token;
    } else {
      request.aws = {caller.key_id, caller.secret, caller.token, region_, "sts"};
    }
    const std::string body = QueryString(form);
    request.body = body;
    const HttpResponse response = AskIssuer(*client_, request, "STS for " + origin_, IsStsBusy);
    const pugi::xml_document document = ParseXml(response.body);
    if (!response.ok()) {
      const pugi::xml_node error = ErrorOf(document);
      Fail(ErrorCode::kNotAuthenticated,
           "STS at {} does not give {} to {} ({}). Check those credentials, the role's trust "
           "policy and aws_endpoint_url_sts.",
           OriginOf(url_), origin_, caller.origin,
           DescribeRefusal(response.status, error.child_value("Code"), error.child_value("Message"),
                           {caller.secret, caller.token}));
    }
    const pugi::xml_node issued =
        document.document_element().child((action_ + "Result").c_str()).child("Credentials");
    const auto text = [&](const char* name) { return std::string(Trim(issued.child_value(name))); };
    return CheckedAwsLease(
        {text("AccessKeyId"), text("SecretAccessKey"), text("SessionToken"), origin_},
        text("Expiration"));
  }

 private:
  static pugi::xml_node ErrorOf(const pugi::xml_document& document) {
    const pugi::xml_node bare = document.child("Error");
    return bare.empty() ? document.document_element().child("Error") : bare;
  }

  /// STS says these with status 400.
  static bool IsStsBusy(const HttpResponse& response) {
    if (response.status != 400) return IsTransient(response);
    const pugi::xml_document document = ParseXml(response.body);
    const std::string_view code = ErrorOf(document).child_value("Code");
    return code == "Throttling" || code == "IDPCommunicationError";
  }

  std::shared_ptr<HttpClient> client_;
  std::string action_;
  std::string origin_;
  std::string region_;
  std::string url_;
  std::map<std::string, std::string> form_;
};

}  // namespace

LeaseSource AssumedRoleSource(const AwsContext& context, const AwsRole& role, LeaseSource caller) {
  const StsCall call(context, role, "AssumeRole");
  const auto determinants = call.Determinants(caller.fingerprint());
  return {determinants,
          [call, caller = std::move(caller), client = context.client](const std::string&) {
            return call.Send(caller.Current(client->environment()));
          }};
}

Lease AssumeRole(const AwsContext& context, const AwsRole& role, const Lease& caller) {
  return StsCall(context, role, "AssumeRole").Send(caller);
}

LeaseSource WebIdentitySource(const AwsContext& context, const AwsRole& role,
                              const std::string& token_file, const std::string& setting) {
  const StsCall call(context, role, "AssumeRoleWithWebIdentity");
  // The file is read for each renewal, since its token is replaced before it expires.
  return {call.Determinants(ReadTokenFile(token_file, setting)), [=](const std::string&) {
            return call.Send({.token = ReadTokenFile(token_file, setting),
                              .origin = "the web identity of " + setting});
          }};
}

}  // namespace fluvial

#include "storage/s3/s3_bucket.h"

#include <algorithm>

#include "base/text.h"
#include "base/uri.h"
#include "storage/http/digest.h"
#include "storage/http/xml.h"
#include "storage/process_lock.h"
#include "storage/s3/credentials.h"
#include "storage/s3/s3_address.h"
#include "storage/s3/s3_encryption.h"
#include "storage/s3/s3_upload.h"

namespace fluvial {
namespace {

constexpr std::size_t kS3MaxBatchDeletes = 1000;
/// The signature of a larger body covers its MD5, and saves a second pass over it.
constexpr std::size_t kS3MaxSignedBytes = 1 << 20;

bool SaysS3TokenExpired(const ServiceError& error) {
  return error.IsOneOf({"ExpiredToken", "TokenRefreshRequired"});
}

/// Of a refusal that names the bucket's region. Else empty.
std::string RegionNamedBy(const HttpResponse& response) {
  if (response.status != 301 && response.status != 307 && response.status != 400) return {};
  std::string region(response.Header("x-amz-bucket-region"));
  if (region.empty()) region = ParseXml(response.body).child("Error").child_value("Region");
  return IsRegionName(region) ? region : "";
}

std::string DecodeListedKey(std::string key) {
  std::ranges::replace(key, '+', ' ');
  return PercentDecode(key);
}

class S3Bucket final : public Bucket {
 public:
  S3Bucket(const std::string& root, const StorageSettings& settings,
           const std::shared_ptr<Environment>& environment)
      : Bucket(root, settings, environment),
        address_(SplitUri(root).authority, settings),
        encryption_(settings),
        region_(address_.first_region()),
        leaves_unsigned_(settings.Flag(Setting::kAwsUnsignedPayload)),
        requester_pays_(
            EqualsIgnoringCase(settings.Get(Setting::kAwsRequestPayer).value_or(""), "requester") ||
            settings.Flag(Setting::kAwsRequestPayer) == true),
        deletes_singly_(settings.Flag(Setting::kAwsDisableBulkDelete) == true) {
    if (settings.Flag(Setting::kAwsAnonymous) != true)
      credentials_ = MakeAwsCredentialSource(settings, environment);
    if (EqualsIgnoringCase(settings.Get(Setting::kAwsLockingProvider).value_or(""), "dynamodb"))
      locking_option_ = settings.NameOf(Setting::kAwsLockingProvider);
  }

  ObjectPage ListPage(const ObjectQuery& query) override {
    const ObjectAction action{"list", query.prefix};
    // XML cannot hold every character of a key.
    ObjectRequest request{
        .query = {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", query.prefix}},
        .answers_xml = true};
    if (!query.is_deep) request.query["delimiter"] = "/";
    if (!query.start_after.empty()) request.query["start-after"] = query.start_after;
    if (!query.page_token.empty()) request.query["continuation-token"] = query.page_token;
    if (const auto size = page_size()) request.query["max-keys"] = std::to_string(*size);
    const pugi::xml_document document = ParseXml(Call(action, request, {404}).body);
    const pugi::xml_node result = document.child("ListBucketResult");
    ObjectPage page;
    if (result.child("IsTruncated").text().as_bool()) {
      page.next_token = result.child_value("NextContinuationToken");
      if (page.next_token.empty()) FailAsForeign(action);
    }
    if (!result) FailAsForeign(action);
    const bool is_encoded = std::string_view(result.child_value("EncodingType")) == "url";
    for (const pugi::xml_node object : result.children("Contents")) {
      const std::string key = object.child_value("Key");
      const auto size = ParseNumber<std::int64_t>(object.child_value("Size"));
      const auto modified = ParseServerTime(object.child_value("LastModified"));
      if (!size || !modified) FailAsForeign(action);
      page.objects.push_back({is_encoded ? DecodeListedKey(key) : key, *size, *modified,
                              TagOfEtag(object.child_value("ETag"))});
    }
    return page;
  }

  std::size_t max_batch_deletes() const override { return kS3MaxBatchDeletes; }

  std::vector<std::string> DeleteBatch(std::span<const std::string> keys) override {
    if (deletes_singly_) return {keys.begin(), keys.end()};
    std::string body = "<Delete><Quiet>true</Quiet>";
    for (const std::string& key : keys)
      body += std::format("<Object><Key>{}</Key></Object>", EscapeXml(key));
    body += "</Delete>";
    const pugi::xml_document document =
        ParseXml(Call({"delete", keys[0]},
                      {.method = "POST",
                       .query = {{"delete", ""}},
                       .headers = {{"content-type", "application/xml"}},
                       .body = body,
                       .answers_xml = true},
                      {400, 403, 405, 501})
                     .body);
    const pugi::xml_node result = document.child("DeleteResult");
    if (!result) return {keys.begin(), keys.end()};
    std::vector<std::string> left;
    for (const pugi::xml_node error : result.children("Error")) {
      left.emplace_back(error.child_value("Key"));
      if (!std::ranges::contains(keys, left.back())) return {keys.begin(), keys.end()};
    }
    return left;
  }

  std::unique_ptr<PartUpload> StartUpload(const std::string& key) override {
    return StartS3Upload(*this, key);
  }

  void RequireWritable() const override {
    if (locking_option_.empty()) return;
    Fail(ErrorCode::kUnsupportedFeature,
         "cannot write to {}: {} says that its writers take turns through DynamoDB, and they could "
         "replace a commit that was made by a conditional write. Move every writer to conditional "
         "writes, then drop that setting.",
         LocationOfKey(""), locking_option_);
  }

  std::string UnprovenAddress() override {
    return address_.is_amazon() ? "" : address_.UrlIn(address_.first_region());
  }

 private:
  void Prepare(ObjectRequest& request) const override {
    HttpHeaders& headers = request.headers;
    const bool creates = request.query.contains("uploads") ||
                         (request.method == "PUT" && !request.query.contains("uploadId"));
    if (creates) {
      headers.insert(encryption_.on_creation.begin(), encryption_.on_creation.end());
      headers["content-type"] = "application/octet-stream";
    }
    if (!request.key.empty() && request.method != "DELETE")
      headers.insert(encryption_.on_access.begin(), encryption_.on_access.end());
    if (requester_pays_) headers["x-amz-request-payer"] = "requester";
    if (request.method == "PUT" || request.query.contains("delete"))
      headers["content-md5"] = ToBase64(Md5(request.body));
    if (credentials_) {
      headers["x-amz-content-sha256"] =
          leaves_unsigned_.value_or(request.body.size() > kS3MaxSignedBytes)
              ? "UNSIGNED-PAYLOAD"
              : ToHex(Sha256(request.body));
    }
  }

  HttpResponse Attempt(const ObjectRequest& request) override {
    std::string region = Region();
    AwsCredentials credentials = credentials_ ? credentials_->Current() : AwsCredentials{};
    HttpResponse response = SendSigned(request, region, credentials);
    // These refusals need no pause. But what libcurl had sent before them may have taken effect.
    const auto send_again = [&] {
      const bool is_repeat = response.is_repeat;
      try {
        if (credentials_) credentials = credentials_->Current();
        response = SendSigned(request, region, credentials);
      } catch (const Error& error) {
        if (is_repeat) throw TransportError(error.code(), error.what(), true, true);
        throw;
      }
      response.is_repeat |= is_repeat;
    };
    if (const std::string named = RegionNamedBy(response); !named.empty() && named != region) {
      region = named;
      send_again();
      const auto lock = LockProcessState();
      region_ = region;
    }
    if (response.ok() || !credentials_) return response;
    // Amazon's answer to HEAD has only the status.
    const bool may_have_expired = SaysS3TokenExpired(ServiceError(response)) ||
                                  (request.method == "HEAD" && response.status == 400);
    if (may_have_expired && credentials_->Forget(credentials)) send_again();
    const auto lock = LockProcessState();
    refused_origin_ = credentials.origin;
    return response;
  }

  HttpResponse SendSigned(const ObjectRequest& request, const std::string& region,
                          const AwsCredentials& credentials) {
    HttpRequest sent{
        .method = request.method,
        .url = std::format("{}/{}{}{}", address_.UrlIn(region), EscapeUrlPath(request.key),
                           request.query.empty() ? "" : "?", QueryString(request.query)),
        .headers = request.headers,
        .body = request.body,
        .sink = request.sink};
    if (credentials_)
      sent.aws = {credentials.key_id, credentials.secret, credentials.session_token, region, "s3"};
    return http().SendOnce(sent);
  }

  /// A 409 is a race with another request for that key, and decides nothing.
  bool MayPass(const HttpResponse& response) const override {
    return response.status == 409 ||
           ServiceError(response).IsOneOf({"RequestTimeout", "IncompleteBody", "BadDigest"});
  }

  bool SaysTaken(const HttpResponse& response) const override { return response.status == 412; }

  Refusal Explain(const HttpResponse& response) const override {
    ServiceError error(response);
    if (error.code == "NoSuchBucket") {
      return {ErrorCode::kBucketNotFound,
              std::format("the bucket {} does not exist at {}. Check its name and the endpoint, or "
                          "create it.",
                          Quoted(address_.bucket()), OriginOf(address_.UrlIn(Region())))};
    }
    if (error.code == "RequestTimeTooSkewed") {
      return {ErrorCode::kNotAuthenticated,
              "this machine's clock is too far from the store's (RequestTimeTooSkewed). Set it."};
    }
    if (const char* fault = CredentialFault(error)) {
      return {ErrorCode::kNotAuthenticated,
              std::format("the store does not accept the credentials from {}: {} ({}). Give "
                          "current ones for this store.",
                          RefusedOrigin(), fault, error.code)};
    }
    if (error.code == "AccessDenied") {
      return {ErrorCode::kPermissionDenied,
              credentials_
                  ? std::format("permission denied to the credentials from {} ({}). Check their "
                                "policy and the bucket's.",
                                RefusedOrigin(), error.Describe())
                  : "permission denied to anonymous requests. Give credentials."};
    }
    if (error.IsOneOf({"XMinioStorageFull", "QuotaExceeded", "XMinioAdminBucketQuotaExceeded"}))
      return ExplainStatus({.status = 507}, error.Describe());
    if (error.code == "NoSuchUpload") return ExplainStatus({.status = 500}, error.Describe());
    // Its message can quote the header, with the key's name.
    if (error.code.starts_with("Authorization")) error.message.clear();
    return ExplainStatus(response, error.Describe());
  }

  static const char* CredentialFault(const ServiceError& error) {
    if (error.code == "InvalidAccessKeyId") return "it knows no such access key";
    if (error.code == "SignatureDoesNotMatch") return "the secret key is wrong";
    if (SaysS3TokenExpired(error)) return "they have expired";
    if (error.IsOneOf({"InvalidToken", "InvalidTokenId"})) return "the session token is wrong";
    return nullptr;
  }

  std::string Region() const {
    const auto lock = LockProcessState();
    return region_;
  }

  std::string RefusedOrigin() const {
    const auto lock = LockProcessState();
    return refused_origin_;
  }

  S3Address address_;
  S3Encryption encryption_;
  std::unique_ptr<AwsCredentialSource> credentials_;  ///< None for anonymous requests.
  std::string region_;
  std::string refused_origin_ = "nowhere";
  std::optional<bool> leaves_unsigned_;
  bool requester_pays_;
  bool deletes_singly_;
  std::string locking_option_;
};

}  // namespace

std::shared_ptr<Bucket> MakeS3Bucket(const std::string& root, const StorageSettings& settings,
                                     const std::shared_ptr<Environment>& environment) {
  return std::make_shared<S3Bucket>(root, settings, environment);
}

}  // namespace fluvial

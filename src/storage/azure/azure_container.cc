#include "storage/azure/azure_container.h"

#include "base/text.h"
#include "base/uri.h"
#include "storage/azure/azure_batch.h"
#include "storage/azure/azure_signer.h"
#include "storage/http/digest.h"
#include "storage/http/xml.h"

namespace fluvial {
namespace {

/// The first that lists from a name on.
constexpr const char* kAzureApiVersion = "2026-02-06";
/// For servers that refuse that one, and for OneLake, which has listed nothing from a name on.
constexpr const char* kOldAzureApiVersion = "2021-08-06";
constexpr std::size_t kAzureMaxBatchDeletes = 256;

class BlockUpload final : public PartUpload {
 public:
  BlockUpload(Bucket& container, std::string key)
      : container_(container), key_(std::move(key)), id_(container.environment().NewUuid()) {}

  std::string SendPart(int number, std::string_view bytes) override {
    // Two writers of one checkpoint must not replace each other's blocks.
    const std::string block = ToBase64(std::format("{}{:06}", id_, number));
    container_.Call({"write", key_}, {.method = "PUT",
                                      .key = key_,
                                      .query = {{"comp", "block"}, {"blockid", block}},
                                      .body = bytes});
    return std::format("<Latest>{}</Latest>", block);
  }

  void Complete(std::span<const std::string> parts, std::int64_t) override {
    const std::string body = std::format(
        R"(<?xml version="1.0" encoding="utf-8"?><BlockList>{}</BlockList>)", Join(parts, ""));
    container_.Call({"write", key_},
                    {.method = "PUT", .key = key_, .query = {{"comp", "blocklist"}}, .body = body});
  }

  /// Azure has no such call. It drops unused blocks after a week.
  void Abort() override {}

 private:
  Bucket& container_;
  std::string key_;
  std::string id_;
};

bool RefusesApiVersion(const HttpResponse& response) {
  return response.status == 400 && ServiceError(response).code == "InvalidHeaderValue";
}

class AzureContainer final : public Bucket {
 public:
  AzureContainer(const std::string& root, const StorageSettings& settings,
                 const std::shared_ptr<Environment>& environment)
      : Bucket(root, settings, environment),
        signer_(AzureAccount(SplitUri(root).authority, settings), settings, environment),
        is_old_(SplitUri(signer_.account().endpoint).authority.ends_with(".fabric.microsoft.com")) {
  }

  ObjectPage ListPage(const ObjectQuery& query) override {
    const ObjectAction action{"list", query.prefix};
    ObjectRequest request{.query = {{"restype", "container"}, {"comp", "list"}},
                          .answers_xml = true};
    if (!query.prefix.empty()) request.query["prefix"] = query.prefix;
    // With a hierarchical namespace, startFrom takes a whole path only in a flat listing.
    if (!query.is_deep && query.start_after.empty()) request.query["delimiter"] = "/";
    if (!query.page_token.empty()) {
      request.query["marker"] = query.page_token;
    } else if (!query.start_after.empty()) {
      request.query["startFrom"] = query.start_after;
    }
    if (const auto size = page_size()) request.query["maxresults"] = std::to_string(*size);
    const pugi::xml_document document = ParseXml(Call(action, request, {404}).body);
    const pugi::xml_node result = document.child("EnumerationResults");
    if (!result) FailAsForeign(action);
    ObjectPage page{.next_token = result.child_value("NextMarker")};
    for (const pugi::xml_node blob : result.child("Blobs").children("Blob")) {
      const pugi::xml_node name = blob.child("Name");
      const pugi::xml_node properties = blob.child("Properties");
      if (std::string_view(properties.child_value("ResourceType")) == "directory") continue;
      const auto size = ParseNumber<std::int64_t>(properties.child_value("Content-Length"));
      const auto modified = ParseServerTime(properties.child_value("Last-Modified"));
      if (!size || !modified) FailAsForeign(action);
      page.objects.push_back({name.attribute("Encoded").as_bool()
                                  ? PercentDecode(name.child_value())
                                  : name.child_value(),
                              *size, *modified, TagOfEtag(properties.child_value("Etag"))});
    }
    return page;
  }

  std::size_t max_batch_deletes() const override { return kAzureMaxBatchDeletes; }

  /// Some accounts and signatures allow no batches.
  std::vector<std::string> DeleteBatch(std::span<const std::string> keys) override {
    const std::string boundary = "batch_" + environment().NewUuid();
    const std::string body = BatchOfDeletes(keys, signer_, boundary);
    return KeysLeftByBatch(
        keys, Call({"delete", keys[0]},
                   {.method = "POST",
                    .query = {{"restype", "container"}, {"comp", "batch"}},
                    .headers = {{"content-type", "multipart/mixed; boundary=" + boundary}},
                    .body = body},
                   {400, 401, 403, 404, 405, 409, 501})
                  .body);
  }

  std::unique_ptr<PartUpload> StartUpload(const std::string& key) override {
    return std::make_unique<BlockUpload>(*this, key);
  }

  std::string UnprovenAddress() override { return {}; }

 private:
  void Prepare(ObjectRequest& request) const override {
    if (request.method != "PUT") return;
    // Such a blob would be stored under another name, perhaps in another table.
    if (request.key.contains('\\') || request.key.contains("./") || request.key.ends_with('.')) {
      Fail(ErrorCode::kInvalidArgument,
           "cannot write {}: Azure takes a backslash for a slash, and drops a dot at the end of a "
           "name. Choose a name without them.",
           LocationOfKey(request.key));
    }
    request.headers["content-md5"] = ToBase64(Md5(request.body));
    request.headers["content-type"] = "application/octet-stream";
    if (request.query.empty()) request.headers["x-ms-blob-type"] = "BlockBlob";
  }

  HttpResponse Attempt(const ObjectRequest& request) override {
    const bool is_old = is_old_;
    ObjectRequest versioned = request;
    versioned.headers["x-ms-version"] = is_old ? kOldAzureApiVersion : kAzureApiVersion;
    if (is_old) versioned.query.erase("startFrom");
    HttpResponse response = http().SendOnce(signer_.Sign(versioned));
    if (is_old || !RefusesApiVersion(response)) return response;
    is_old_ = true;
    return Attempt(request);
  }

  bool MayPass(const HttpResponse& response) const override {
    const ServiceError error(response);
    // The other conflicts are races with another request, and decide nothing.
    const bool is_lasting = error.IsOneOf(
        {"BlobAlreadyExists", "BlobArchived", "BlobImmutableDueToPolicy", "DirectoryIsNotEmpty",
         "FeatureNotYetSupportedForHierarchicalNamespaceAccounts", "InvalidBlobType",
         "PathConflict", "PublicAccessNotPermitted", "SnapshotsPresent"});
    return (response.status == 409 && !is_lasting) || error.code == "Md5Mismatch";
  }

  bool SaysTaken(const HttpResponse& response) const override {
    return ServiceError(response).IsOneOf({"BlobAlreadyExists", "ConditionNotMet"});
  }

  Refusal Explain(const HttpResponse& response) const override {
    const ServiceError error(response);
    const AzureAccount& account = signer_.account();
    if (error.IsOneOf({"ContainerNotFound", "FilesystemNotFound"})) {
      return {ErrorCode::kBucketNotFound,
              std::format("the container {} does not exist in the storage account {}. Check both "
                          "names, or create it.",
                          Quoted(account.container), Quoted(account.name))};
    }
    // Azure answers a wrong key with AuthenticationFailed, and its emulator with the other.
    const bool is_wrong_key = account.access == AzureAccount::Access::kKey &&
                              error.code == "AuthorizationFailure" &&
                              error.message.contains("authenticate");
    if (is_wrong_key || response.status == 401 || error.code == "AuthenticationFailed") {
      return {ErrorCode::kNotAuthenticated,
              std::format("the storage account {} does not accept {} (HTTP {} {}). Give current "
                          "credentials for this account, and check this machine's clock.",
                          Quoted(account.name), AccessName(), response.status, error.code)};
    }
    if (response.status == 403 || error.IsOneOf({"PublicAccessNotPermitted", "ResourceNotFound"})) {
      return {ErrorCode::kPermissionDenied,
              std::format("permission denied to {} ({}). Check its rights, and the account's "
                          "firewall.",
                          AccessName(), error.Describe())};
    }
    return ExplainStatus(response, error.Describe());
  }

  std::string_view AccessName() const {
    using enum AzureAccount::Access;
    const AzureAccount::Access access = signer_.account().access;
    if (access == kAnonymous) return "an anonymous request";
    if (access == kKey) return "the account key";
    return access == kSas ? "the SAS token" : "the Entra identity";
  }

  AzureSigner signer_;
  std::atomic<bool> is_old_;
};

}  // namespace

std::shared_ptr<Bucket> MakeAzureContainer(const std::string& root, const StorageSettings& settings,
                                           const std::shared_ptr<Environment>& environment) {
  return std::make_shared<AzureContainer>(root, settings, environment);
}

}  // namespace fluvial

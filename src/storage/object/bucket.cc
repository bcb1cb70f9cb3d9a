#include "storage/object/bucket.h"

#include <algorithm>

#include "base/text.h"
#include "storage/http/xml.h"

namespace fluvial {
namespace {

/// S3 sends its status before it has done the work of some calls, and a failure after it.
bool IsUnfinishedXml(std::string_view body) {
  const pugi::xml_document document = ParseXml(body);
  if (document.document_element()) return !document.child("Error").empty();
  return Trim(body).empty() || Trim(body).starts_with("<?xml");
}

std::string LastPartOfKey(const std::string& key) { return key.substr(key.rfind('/') + 1); }

}  // namespace

Bucket::Bucket(std::string root, const StorageSettings& settings,
               std::shared_ptr<Environment> environment)
    : root_(std::move(root)), http_(settings, std::move(environment)) {
  if (const auto size = settings.Number(Setting::kListPageSize, 1, 5000))
    page_size_ = static_cast<int>(*size);
}

HttpResponse Bucket::Send(const ObjectAction& action, ObjectRequest request) {
  Prepare(request);
  try {
    return http_.Retrying(
        [&] {
          HttpResponse response = Attempt(request);
          if (response.ok() && request.answers_xml && IsUnfinishedXml(response.body))
            response.status = 500;
          return response;
        },
        [&](const HttpResponse& response) {
          return IsTransient(response) || (!response.ok() && MayPass(response));
        });
  } catch (const TransportError& error) {
    throw TransportError(error.code(), MessageOf(action, error.what()), error.may_have_arrived,
                         false);
  }
}

HttpResponse Bucket::Call(const ObjectAction& action, const ObjectRequest& request,
                          std::initializer_list<int> tolerated) {
  HttpResponse response = Send(action, request);
  if (response.ok()) return response;
  const Refusal refusal = Explain(response);
  if (refusal.code == ErrorCode::kBucketNotFound ||
      !std::ranges::contains(tolerated, response.status))
    FailWith(action, refusal);
  return response;
}

std::optional<FileInfo> Bucket::Head(const std::string& key) {
  const ObjectAction action{"inspect", key};
  const HttpResponse response = Call(action, {.method = "HEAD", .key = key}, {404});
  if (!response.ok()) return std::nullopt;
  const auto size = ParseNumber<std::int64_t>(response.Header("content-length"));
  const auto modified = ParseServerTime(response.Header("last-modified"));
  if (!size || !modified) FailAsForeign(action);
  return FileInfo{LastPartOfKey(key), *size, *modified, TagOfEtag(response.Header("etag"))};
}

void Bucket::Put(const std::string& key, std::string_view bytes) {
  const ObjectAction action{"write", key};
  if (Call(action, {.method = "PUT", .key = key, .body = bytes}).Header("etag").empty())
    FailAsForeign(action);
}

std::optional<FileInfo> Bucket::PutIfAbsent(const std::string& key, std::string_view bytes) {
  const ObjectAction action{"create", key};
  HttpResponse response;
  try {
    response = Send(
        action, {.method = "PUT", .key = key, .headers = {{"if-none-match", "*"}}, .body = bytes});
  } catch (const TransportError& error) {
    if (error.may_have_arrived) throw UncertainWrite(error.what());
    throw;
  }
  // The file may be what an earlier try of this call made. Only the caller can tell by its bytes.
  if (SaysTaken(response)) return std::nullopt;
  if (!response.ok()) {
    const Refusal refusal = Explain(response);
    if (response.is_repeat || IsTransient(response) || MayPass(response))
      throw UncertainWrite(MessageOf(action, refusal.reason_and_remedy));
    FailWith(action, refusal);
  }
  if (response.Header("etag").empty()) {
    throw UncertainWrite(
        MessageOf(action, "the answer has no ETag. Check that the endpoint is the store's."));
  }
  // S3 does not tell when the object was made.
  const auto time = ParseServerTime(
      response.Header(response.headers.contains("last-modified") ? "last-modified" : "date"));
  return FileInfo{LastPartOfKey(key), std::ssize(bytes), time.value_or(environment().NowMillis()),
                  TagOfEtag(response.Header("etag"))};
}

void Bucket::Delete(const std::string& key) {
  Call({"delete", key}, {.method = "DELETE", .key = key}, {404});
}

std::string Bucket::LocationOfKey(std::string_view key) const {
  if (key.ends_with('/')) key.remove_suffix(1);
  return key.empty() ? root_ : std::format("{}/{}", root_, key);
}

Bucket::Refusal Bucket::ExplainStatus(const HttpResponse& response, std::string_view said) {
  switch (response.status) {
    case 401:
      return {ErrorCode::kNotAuthenticated,
              std::format("the store does not accept the credentials ({}). Check them.", said)};
    case 403:
      return {ErrorCode::kPermissionDenied,
              std::format("permission denied ({}). Check the credentials and their rights.", said)};
    case 404:
      return {ErrorCode::kFileNotFound, "no such file. Check the path."};
    case 507:
      return {ErrorCode::kStorageFull,
              std::format("the store is full ({}). Free some space and try again.", said)};
    default:
      return {ErrorCode::kStorageFailure,
              std::format("the store answers {}. {}", said,
                          IsTransient(response) || response.status == 409
                              ? "Try again later."
                              : "Check the endpoint and the storage options.")};
  }
}

std::string Bucket::MessageOf(const ObjectAction& action,
                              std::string_view reason_and_remedy) const {
  return std::format("cannot {} {}: {}", action.verb, LocationOfKey(action.key), reason_and_remedy);
}

void Bucket::FailWith(const ObjectAction& action, const Refusal& refusal) const {
  throw Error(refusal.code, MessageOf(action, refusal.reason_and_remedy));
}

void Bucket::FailAsForeign(const ObjectAction& action) const {
  FailWith(action, {ErrorCode::kStorageFailure,
                    "the answer is not that of such a store. Check the endpoint and its port."});
}

std::string TagOfEtag(std::string_view etag) {
  std::string tag(etag.substr(etag.starts_with("W/") ? 2 : 0));
  std::erase(tag, '"');
  return tag;
}

ServiceError::ServiceError(const HttpResponse& response) : status(response.status) {
  const pugi::xml_document document = ParseXml(response.body);
  code = document.child("Error").child_value("Code");
  // The answer to HEAD has no body.
  for (const char* header : {"x-ms-error-code", "x-minio-error-code"}) {
    if (code.empty()) code = response.Header(header);
  }
  // The other elements and lines can repeat the request, with its tokens.
  message = document.child("Error").child_value("Message");
  message.resize(std::min(message.find('\n'), message.size()));
}

std::string ServiceError::Describe() const {
  constexpr std::size_t kMaxCharacters = 300;
  std::string said = std::format("HTTP {}{}{}{}{}", status, code.empty() ? "" : " ", code,
                                 message.empty() ? "" : ": ", message);
  std::erase_if(said, [](unsigned char c) { return c < ' ' || c > '~'; });
  said.resize(std::min(said.size(), kMaxCharacters));
  if (said.ends_with('.')) said.pop_back();
  return said;
}

bool ServiceError::IsOneOf(std::initializer_list<std::string_view> codes) const {
  return std::ranges::contains(codes, code);
}

}  // namespace fluvial

#include "storage/hdfs/reply.h"

#include <algorithm>
#include <array>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "storage/http/client.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxHdfsReasonCharacters = 400;

struct HdfsSign {
  std::string_view exception;  ///< Empty for any.
  std::string_view words;      ///< In the first line of its message.
  HdfsTrouble trouble;
};

/// The first that fits counts. HttpFS and data nodes pass some exceptions on without their class.
constexpr auto kHdfsSigns = std::to_array<HdfsSign>({
    {"FileNotFoundException", "", HdfsTrouble::kMissing},
    {"ParentNotDirectoryException", "", HdfsTrouble::kMissing},
    {"AccessControlException", " (is not a directory)", HdfsTrouble::kMissing},
    {"AccessControlException", "", HdfsTrouble::kDenied},
    {"SnapshotAccessControlException", "", HdfsTrouble::kDenied},
    {"AuthorizationException", "", HdfsTrouble::kDenied},
    {"FileAlreadyExistsException", "", HdfsTrouble::kExists},
    {"PathIsNotEmptyDirectoryException", "", HdfsTrouble::kNotEmpty},
    {"DSQuotaExceededException", "", HdfsTrouble::kOverQuota},
    {"NSQuotaExceededException", "", HdfsTrouble::kOverQuota},
    {"QuotaByStorageTypeExceededException", "", HdfsTrouble::kOverQuota},
    {"QuotaExceededException", "", HdfsTrouble::kOverQuota},
    {"MaxDirectoryItemsExceededException", "", HdfsTrouble::kOverLimit},
    {"PathComponentTooLongException", "", HdfsTrouble::kOverLimit},
    {"InvalidPathException", "", HdfsTrouble::kBadName},
    {"IllegalArgumentException", "is not a valid DFS filename", HdfsTrouble::kBadName},
    {"UnsupportedOperationException", "", HdfsTrouble::kUnsupported},
    {"StandbyException", "", HdfsTrouble::kStandby},
    {"ObserverRetryOnActiveException", "", HdfsTrouble::kStandby},
    {"", "StandbyException", HdfsTrouble::kStandby},
    {"", "is not supported in state ", HdfsTrouble::kStandby},
    {"", "is not allowed to impersonate", HdfsTrouble::kDenied},
    {"", "directory item limit of", HdfsTrouble::kOverLimit},
    {"", "path component name limit of", HdfsTrouble::kOverLimit},
    {"", "Request is a replay", HdfsTrouble::kPassing},
    {"", "RetriableException", HdfsTrouble::kPassing},
    {"InvalidToken", "", HdfsTrouble::kUnauthenticated},
    {"NegativeArraySizeException", "", HdfsTrouble::kUnauthenticated},  // From decoding a token.
    {"SecurityException", "", HdfsTrouble::kUnauthenticated},
    {"AuthenticationException", "", HdfsTrouble::kUnauthenticated},
    {"IOException", " out of the range [", HdfsTrouble::kBeyondEnd},
    {"EOFException", "Cannot seek after EOF", HdfsTrouble::kBeyondEnd},
    {"IllegalArgumentException", "", HdfsTrouble::kOther},
});

bool IsPassingInHdfs(const HttpResponse& response) {
  constexpr int kConflict = 409;
  // A data node says "continue" unasked, and may say no more.
  return IsTransient(response) || response.status == kConflict || response.status / 100 == 1;
}

HdfsTrouble TroubleOfHdfsException(const HttpResponse& response, std::string_view exception,
                                   std::string_view message) {
  for (const HdfsSign& sign : kHdfsSigns) {
    if ((sign.exception.empty() || sign.exception == exception) && message.contains(sign.words))
      return sign.trouble;
  }
  if (response.status == 401) return HdfsTrouble::kUnauthenticated;
  // Any other IOException, which is a 403: safe mode, a lease, a broken pipeline, a node starting.
  if (response.status == 403 || IsPassingInHdfs(response)) return HdfsTrouble::kPassing;
  return HdfsTrouble::kOther;
}

/// For an answer from a filter or a gateway before WebHDFS, or from another server altogether.
HdfsTrouble TroubleOfHdfsStatus(const HttpResponse& response) {
  if (IsPassingInHdfs(response) || response.body.contains("Request is a replay"))
    return HdfsTrouble::kPassing;
  if (response.status == 401 || response.body.contains("GSSException"))
    return HdfsTrouble::kUnauthenticated;
  return response.status == 403 ? HdfsTrouble::kDenied : HdfsTrouble::kNotWebHdfs;
}

std::string WithoutHdfsTokens(std::string text, std::string_view token) {
  constexpr std::string_view kMask = "***";
  constexpr std::string_view kParameter = "delegation=";
  for (std::size_t at = 0; !token.empty() && (at = text.find(token, at)) != std::string::npos;
       at += kMask.size())
    text.replace(at, token.size(), kMask);
  for (std::size_t at = 0; (at = text.find(kParameter, at)) != std::string::npos;) {
    at += kParameter.size();
    text.replace(at, text.find_first_of("& ", at) - at, kMask);
  }
  return text;
}

std::string HdfsReasonOf(std::string_view line, std::string_view token) {
  std::string reason(
      Trim(Utf8Prefix(WithoutHdfsTokens(std::string(line), token), kMaxHdfsReasonCharacters)));
  std::ranges::replace_if(reason, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  while (reason.ends_with('.')) reason.pop_back();
  return reason;
}

std::pair<ErrorCode, std::string_view> HdfsCodeAndRemedy(HdfsTrouble trouble) {
  switch (trouble) {
    case HdfsTrouble::kMissing:
      return {ErrorCode::kFileNotFound, "Check the path."};
    case HdfsTrouble::kDenied:
      return {ErrorCode::kPermissionDenied, "Check its permissions, and the user (hdfs_user)."};
    case HdfsTrouble::kUnauthenticated:
      return {ErrorCode::kNotAuthenticated,
              "Get a Kerberos ticket with kinit, or give a valid hdfs_delegation_token, and check "
              "hdfs_authentication."};
    case HdfsTrouble::kOverQuota:
      return {ErrorCode::kStorageFull, "Free some space, or have the quota raised."};
    case HdfsTrouble::kOverLimit:
      return {ErrorCode::kLimitExceeded, "Stay within the limit, or have it raised."};
    case HdfsTrouble::kBadName:
      return {ErrorCode::kInvalidArgument, "Use a path that HDFS allows: it may have no colon."};
    case HdfsTrouble::kStandby:
      return {ErrorCode::kStorageFailure,
              "Name all the name nodes, by their name service or in hdfs_endpoint, and see that "
              "one is active."};
    case HdfsTrouble::kNotWebHdfs:
      return {ErrorCode::kStoreUnreachable,
              "Give the web port of a name node (usually 9870) or of HttpFS, not the RPC port."};
    default:
      return {ErrorCode::kStorageFailure, "Check the cluster and try again."};
  }
}

HdfsEntry HdfsEntryOf(const nlohmann::json& status) {
  const auto type = status.at("type").get<std::string>();
  HdfsEntry entry{.info = {.name = status.value("pathSuffix", ""),
                           .size = status.at("length").get<std::int64_t>(),
                           .modified_millis = status.at("modificationTime").get<std::int64_t>()}};
  if (type != "FILE")
    entry.kind = type == "DIRECTORY" ? HdfsEntry::Kind::kFolder : HdfsEntry::Kind::kLink;
  const auto number = status.value("fileId", std::int64_t{0});
  entry.has_number = number > 0;
  // A rename changes none of these.
  entry.info.tag =
      std::format("{:x}-{:x}-{:x}", number, entry.info.size, entry.info.modified_millis);
  return entry;
}

auto ReadHdfsJson(const HdfsReply& reply, const auto& read) {
  reply.RequireOk();
  try {
    return read(nlohmann::json::parse(reply.http.body));
  } catch (const nlohmann::json::exception&) {
    Fail(ErrorCode::kStorageFailure, "{}: the answer is not that of WebHDFS. {}", reply.subject,
         HdfsCodeAndRemedy(HdfsTrouble::kNotWebHdfs).second);
  }
}

}  // namespace

HdfsReply::HdfsReply(HttpResponse response, std::string subject, std::string_view origin,
                     std::string_view token)
    : http(std::move(response)), subject(std::move(subject)) {
  if (http.ok()) return;
  const auto body = nlohmann::json::parse(http.body, nullptr, false);
  const auto field = [&](const char* name) -> std::string {
    const auto pointer = nlohmann::json::json_pointer("/RemoteException") / name;
    return body.contains(pointer) && body.at(pointer).is_string() ? body.at(pointer) : "";
  };
  const std::string exception = field("exception");
  if (exception.empty()) {
    // Such a page may quote the request, so none of it is shown.
    trouble = TroubleOfHdfsStatus(http);
    reason = trouble == HdfsTrouble::kUnauthenticated
                 ? std::format("{} got no credentials that it accepts", origin)
                 : std::format("{} answers with the status {}", origin, http.status);
    return;
  }
  // A Java stack may follow.
  std::string message = field("message");
  message.resize(std::min(message.find("\n\tat "), message.size()));
  trouble = TroubleOfHdfsException(http, exception, message);
  // Some messages, such as "-1", say nothing alone.
  if (!message.contains(' ')) message.insert(0, exception + " ");
  reason = HdfsReasonOf(message, token);
}

Error HdfsReply::ToError() const {
  const auto [code, remedy] = HdfsCodeAndRemedy(trouble);
  return {code, std::format("{}: {}. {}", subject, reason, remedy)};
}

void HdfsReply::RequireOk() const {
  if (!ok()) throw ToError();
}

bool HdfsReply::Boolean() const {
  return ReadHdfsJson(*this,
                      [](const nlohmann::json& body) { return body.at("boolean").get<bool>(); });
}

HdfsEntry HdfsReply::Entry() const {
  return ReadHdfsJson(
      *this, [](const nlohmann::json& body) { return HdfsEntryOf(body.at("FileStatus")); });
}

HdfsPage HdfsReply::Page() const {
  return ReadHdfsJson(*this, [](const nlohmann::json& body) {
    const nlohmann::json& listing = body.at("DirectoryListing");
    HdfsPage page{.is_last = listing.at("remainingEntries").get<std::int64_t>() == 0};
    for (const auto& status : listing.at("partialListing").at("FileStatuses").at("FileStatus"))
      page.entries.push_back(HdfsEntryOf(status));
    return page;
  });
}

}  // namespace fluvial

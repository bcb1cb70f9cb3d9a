#include "storage/hdfs/web_hdfs.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "base/uri.h"
#include "storage/hdfs/name_nodes.h"
#include "storage/process_lock.h"

namespace fluvial {
namespace {

constexpr int kBriefHdfsAttempts = 5;
/// An issued token, a cookie and a user's name may each be refused before Kerberos has its turn.
constexpr int kMaxHdfsProofs = 4;
constexpr unsigned kHdfsFileMode = 0666;

/// No data node has ever been reached, so the network is likelier at fault than this one.
class DataNodesOutOfReach : public TransportError {
 public:
  using TransportError::TransportError;
};

bool MovesHdfsData(const HdfsCall& call) {
  return call.operation == "OPEN" || call.operation == "CREATE" || call.operation == "APPEND";
}

/// Octal, or what is allowed: "u=rwx,g=rx,o=".
std::optional<unsigned> ParseHadoopUmask(std::string_view text) {
  unsigned mask = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, mask, 8).ptr == end) return mask;
  unsigned allowed = 0;
  for (const std::string& clause : HadoopItems(text)) {
    const std::size_t equals = clause.find('=');
    if (equals == std::string::npos || clause.find_first_not_of("ugoa") != equals ||
        clause.find_first_not_of("rwx", equals + 1) != std::string::npos)
      return std::nullopt;
    const auto if_has = [&](char letter, unsigned bits) {
      return clause.contains(letter) ? bits : 0;
    };
    allowed |= (if_has('u', 0100) | if_has('g', 010) | if_has('o', 01) | if_has('a', 0111)) *
               (if_has('r', 4) | if_has('w', 2) | if_has('x', 1));
  }
  return ~allowed;
}

/// WebHDFS itself applies no umask. The unmasked mode is for folders that have a default ACL.
std::map<std::string, std::string> HdfsModeParameters(const HadoopConfiguration& hadoop) {
  const auto mask = ParseHadoopUmask(hadoop.Get("fs.permissions.umask-mode").value_or("022"));
  if (!mask) {
    Fail(ErrorCode::kInvalidArgument,
         "Hadoop's property fs.permissions.umask-mode is no umask. Write it like 027.");
  }
  return {{"permission", std::format("{:o}", kHdfsFileMode & ~*mask)},
          {"unmaskedpermission", std::format("{:o}", kHdfsFileMode)}};
}

/// A name node respells the path in a redirect: it composes accents, which makes another name, and
/// leaves a plus that some data nodes take for a space. So from the first part that needs escaping
/// the path is ours again. What comes before that may be a gateway's.
std::string WithOwnHdfsSpelling(std::string_view location, std::string_view path) {
  const std::string escaped = EscapeUrlPath(path);
  if (!escaped.contains('%')) return std::string(location);
  const std::string ending = escaped.substr(escaped.rfind('/', escaped.find('%')));
  const std::size_t query = std::min(location.find('?'), location.size());
  std::string_view start = location.substr(0, query);
  for (auto parts = std::ranges::count(ending, '/'); parts > 0; --parts)
    start = start.substr(0, start.rfind('/'));
  if (SplitUri(start).path.empty()) return std::string(location);
  return std::format("{}{}{}", start, ending, location.substr(query));
}

}  // namespace

HdfsCall HdfsRangeCall(const std::string& subject, const std::string& path, std::int64_t offset,
                       std::int64_t length) {
  return {.subject = subject,
          .operation = "OPEN",
          .path = path,
          .parameters = {{"offset", std::to_string(offset)}, {"length", std::to_string(length)}}};
}

std::string HdfsPathOf(std::string_view location) {
  if (location.contains('\0') || !IsValidUtf8(location)) {
    Fail(ErrorCode::kFileNotFound, "no file in HDFS can have the name {}.", Quoted(location));
  }
  std::string path;
  for (const auto range : std::views::split(SplitUri(location).path, '/')) {
    if (const std::string_view part(range); part == "..") {
      if (!path.empty()) path.resize(path.rfind('/'));
    } else if (!part.empty() && part != ".") {
      path.append("/").append(part);
    }
  }
  return path.empty() ? "/" : path;
}

WebHdfs::WebHdfs(std::string_view location, const StorageSettings& settings,
                 const HadoopConfiguration& hadoop, std::shared_ptr<Environment> environment)
    : nodes_(NameNodesOf(location, settings, hadoop)),
      identity_(settings, hadoop),
      mode_parameters_(HdfsModeParameters(hadoop)),
      http_(settings, std::move(environment)) {}

HdfsReply WebHdfs::AskNameNode(const std::string& node, const HdfsCall& call, HdfsProof& proof) {
  std::map<std::string, std::string> parameters = call.parameters;
  if (MovesHdfsData(call)) {
    const auto lock = LockProcessState();
    if (!shunned_host_.empty()) parameters["excludedatanodes"] = std::exchange(shunned_host_, "");
  }
  for (int attempt = 1;; ++attempt) {
    proof = identity_.ProofFor(node, MovesHdfsData(call));
    auto query = proof.parameters;
    query.insert(parameters.begin(), parameters.end());
    HttpRequest request{
        .method = std::string(call.method),
        .url = std::format("{}/webhdfs/v1{}?op={}&{}", node, EscapeUrlPath(call.path),
                           call.operation, QueryString(query)),
        .sink = call.sink};
    if (request.url.ends_with('&')) request.url.pop_back();
    // A name node may be set to refuse changes without it, against forgery from web pages.
    if (call.method != "GET") request.headers["x-xsrf-header"] = "true";
    proof.AddTo(request);
    HdfsReply reply(http_.SendOnce(request), call.subject, OriginOf(node), proof.token);
    if (reply.trouble != HdfsTrouble::kUnauthenticated) {
      identity_.Learn(node, proof, reply.http);
      return reply;
    }
    // With a repeat, the refusal does not speak for the first sending.
    if (!identity_.Reconsider(node, proof, reply.http) || attempt == kMaxHdfsProofs) return reply;
    if (reply.http.is_repeat) {
      reply.trouble = HdfsTrouble::kPassing;
      return reply;
    }
  }
}

HdfsReply WebHdfs::FollowRedirect(const std::string& node, const HdfsCall& call,
                                  const HdfsProof& proof, std::string_view location) {
  const std::string origin = OriginOf(location);
  if (!location.starts_with("https://") &&
      (node.starts_with("https:") || !location.starts_with("http://"))) {
    Fail(ErrorCode::kStoreUnreachable,
         "{}: {} redirects to an address that is not https. Set dfs.http.policy alike on all "
         "nodes, or correct the gateway.",
         call.subject, OriginOf(node));
  }
  HttpRequest request{.method = std::string(call.method),
                      .url = WithOwnHdfsSpelling(location, call.path),
                      .body = call.body,
                      .sink = call.sink,
                      .must_not_repeat = call.operation == "APPEND"};
  if (call.method != "GET")
    request.headers = {{"content-type", "application/octet-stream"}, {"x-xsrf-header", "true"}};
  // HttpFS redirects to itself. A data node goes by the URL alone.
  const bool is_same_server = origin == OriginOf(node);
  const HdfsProof used = is_same_server ? identity_.ProofFor(node, true) : proof;
  if (is_same_server) used.AddTo(request);
  try {
    HdfsReply reply(http_.SendOnce(request), call.subject, origin, HdfsTokenIn(location));
    has_reached_data_node_ = true;
    reply.was_redirected = true;
    if (reply.trouble == HdfsTrouble::kUnauthenticated &&
        identity_.Reconsider(node, used, reply.http))
      reply.trouble = HdfsTrouble::kPassing;
    return reply;
  } catch (const TransportError& error) {
    if (error.may_have_arrived || !error.may_pass || is_same_server) throw;
    const std::string_view authority = SplitUri(origin).authority;
    {
      const auto lock = LockProcessState();
      shunned_host_ = authority.substr(0, authority.rfind(':'));
    }
    if (has_reached_data_node_) throw;
    throw DataNodesOutOfReach(
        error.code(),
        std::format("{} That is a data node: if this machine cannot reach them, go through HttpFS.",
                    error.what()),
        false, true);
  }
}

HdfsReply WebHdfs::SendOnce(const HdfsCall& call) {
  constexpr int kTemporaryRedirect = 307;
  std::optional<HdfsReply> refusal;
  std::optional<TransportError> failure;
  bool may_have_arrived = false;
  const std::size_t first = active_;
  for (std::size_t turn = 0; turn < nodes_.size(); ++turn) {
    const std::size_t index = (first + turn) % nodes_.size();
    HdfsProof proof;
    std::optional<HdfsReply> reply;
    try {
      reply = AskNameNode(nodes_[index], call, proof);
    } catch (const TransportError& error) {
      may_have_arrived |= error.may_have_arrived;
      if (!failure || error.may_pass) failure = error;
      continue;
    }
    reply->http.is_repeat |= may_have_arrived;
    if (reply->may_pass()) {
      may_have_arrived = reply->http.is_repeat || reply->trouble == HdfsTrouble::kPassing;
      if (!refusal || reply->trouble == HdfsTrouble::kPassing) refusal = std::move(reply);
      continue;
    }
    active_ = index;
    if (MovesHdfsData(call) && reply->http.status == kTemporaryRedirect) {
      HdfsReply moved = FollowRedirect(nodes_[index], call, proof, reply->http.Header("location"));
      // A standby redirects a CREATE too, and the data node may then ask only that standby.
      if (moved.trouble == HdfsTrouble::kStandby) active_ = (index + 1) % nodes_.size();
      return moved;
    }
    if (reply->ok() && MovesHdfsData(call) && call.method != "GET") {
      reply->trouble = HdfsTrouble::kNotWebHdfs;
      reply->reason = std::format("{} does not ask for the bytes", OriginOf(nodes_[index]));
    }
    return *std::move(reply);
  }
  // That a node is on standby says least.
  if (refusal && (!failure || refusal->trouble == HdfsTrouble::kPassing)) {
    refusal->http.is_repeat = may_have_arrived;
    return *std::move(refusal);
  }
  if (!failure) Fail(ErrorCode::kBug, "{}: there is no name node.", call.subject);
  throw TransportError(failure->code(), failure->what(), may_have_arrived, failure->may_pass);
}

HdfsReply WebHdfs::Retrying(std::string_view subject, const std::function<HdfsReply()>& attempt,
                            HdfsEffort effort) {
  std::optional<HdfsReply> last;
  int attempts = 0;
  const auto may_go_on = [&] {
    return effort == HdfsEffort::kFull || attempts < kBriefHdfsAttempts;
  };
  const auto once = [&] {
    ++attempts;
    try {
      last = attempt();
      return std::move(last->http);
    } catch (DataNodesOutOfReach& error) {
      effort = HdfsEffort::kBrief;
      error.may_pass = may_go_on();
      throw;
    } catch (TransportError& error) {
      error.may_pass &= may_go_on();
      throw;
    }
  };
  try {
    HttpResponse response =
        http_.Retrying(once, [&](const HttpResponse&) { return last->may_pass() && may_go_on(); });
    last.value().http = std::move(response);
    return std::move(last).value();
  } catch (const TransportError& error) {
    const std::string_view message = error.what();
    if (message.starts_with(subject)) throw;
    throw TransportError(error.code(), std::format("{}: {}", subject, message),
                         error.may_have_arrived, error.may_pass);
  }
}

std::optional<HdfsEntry> WebHdfs::Inspect(const std::string& subject, const std::string& path,
                                          HdfsEffort effort) {
  const HdfsReply reply =
      Send({.subject = subject, .operation = "GETFILESTATUS", .path = path}, effort);
  if (reply.trouble == HdfsTrouble::kMissing) return std::nullopt;
  return reply.Entry();
}

}  // namespace fluvial

#include "storage/hdfs/identity.h"

#include "base/environment.h"
#include "base/text.h"
#include "base/uri.h"
#include "storage/process_lock.h"

namespace fluvial {
namespace {

/// As "hadoop.auth=VALUE". Empty if the response sets none, or clears it.
std::string HadoopCookieIn(const HttpResponse& response) {
  constexpr std::string_view kName = "hadoop.auth=";
  const std::string_view header = response.Header("set-cookie");
  const std::size_t start = header.rfind(kName);
  if (start == std::string_view::npos) return "";
  const std::string_view cookie = header.substr(start, header.find(';', start) - start);
  return cookie.size() > kName.size() + 2 ? std::string(cookie) : "";
}

}  // namespace

std::string HdfsTokenIn(std::string_view url) {
  constexpr std::string_view kName = "delegation=";
  const std::size_t query = url.find('?');
  if (query == std::string_view::npos) return "";
  for (const std::string& pair : HadoopItems(url.substr(query + 1), '&')) {
    if (pair.starts_with(kName)) return PercentDecode(pair.substr(kName.size()));
  }
  return "";
}

void HdfsProof::AddTo(HttpRequest& request) const {
  request.negotiates = negotiates;
  if (!cookie.empty()) request.headers["cookie"] = cookie;
}

HdfsIdentity::HdfsIdentity(const StorageSettings& settings, const HadoopConfiguration& hadoop)
    : user_(settings.Get(Setting::kHdfsUser).value_or(SystemUserName())),
      proxy_user_(settings.Get(Setting::kHdfsProxyUser)),
      given_token_(Trim(settings.Get(Setting::kHdfsDelegationToken).value_or(""))) {
  const auto chosen = settings.Get(Setting::kHdfsAuthentication);
  const std::string kind =
      FoldCase(chosen ? *chosen : hadoop.Get("hadoop.security.authentication").value_or(""));
  if (chosen && kind != "simple" && kind != "kerberos") {
    Fail(ErrorCode::kInvalidArgument, "{} names no way to authenticate. Choose simple or kerberos.",
         settings.NameOf(Setting::kHdfsAuthentication));
  }
  uses_kerberos_ = kind == "kerberos";
  may_use_kerberos_ = given_token_.empty() && (!chosen || uses_kerberos_);
}

HdfsProof HdfsIdentity::ProofFor(const std::string& node, bool moves_data) const {
  const auto lock = LockProcessState();
  HdfsProof proof{.token = given_token_.empty() && moves_data ? issued_token_ : given_token_};
  if (!proof.token.empty()) {
    // A token names its user, and whom that acts for.
    proof.parameters["delegation"] = proof.token;
    return proof;
  }
  if (proxy_user_) proof.parameters["doas"] = *proxy_user_;
  if (!uses_kerberos_) {
    proof.parameters["user.name"] = user_;
  } else if (const auto cookie = cookies_.find(node); cookie != cookies_.end()) {
    proof.cookie = cookie->second;
  } else {
    proof.negotiates = true;
  }
  return proof;
}

void HdfsIdentity::Learn(const std::string& node, const HdfsProof& proof,
                         const HttpResponse& response) {
  if (!proof.negotiates && proof.cookie.empty()) return;
  std::string cookie = HadoopCookieIn(response);
  std::string token = HdfsTokenIn(response.Header("location"));
  const auto lock = LockProcessState();
  if (!cookie.empty()) cookies_[node] = std::move(cookie);
  if (!token.empty()) issued_token_ = std::move(token);
}

bool HdfsIdentity::Reconsider(const std::string& node, const HdfsProof& proof,
                              const HttpResponse& response) {
  if (!may_use_kerberos_ || proof.negotiates) return false;
  const auto lock = LockProcessState();
  if (!proof.token.empty()) {
    issued_token_.clear();
  } else if (!proof.cookie.empty()) {
    cookies_.erase(node);
  } else if (FoldCase(response.Header("www-authenticate")).contains("negotiate")) {
    uses_kerberos_ = true;
  } else {
    return false;
  }
  return true;
}

}  // namespace fluvial

#pragma once

#include <map>
#include <optional>
#include <string>

#include "storage/hdfs/configuration.h"
#include "storage/http/message.h"
#include "storage/settings.h"

namespace fluvial {

/// How one request says whose it is.
struct HdfsProof {
  std::map<std::string, std::string> parameters;
  std::string token;  ///< Also among the parameters.
  std::string cookie;
  bool negotiates = false;

  void AddTo(HttpRequest& request) const;
};

/// Who we are to a cluster. Kerberos is used as seldom as can be: a name node's cookie stands in
/// for it, and so does the delegation token of a redirect, since the name node would otherwise
/// make and keep a new one for every read. Threads may share it.
class HdfsIdentity {
 public:
  /// Throws kInvalidArgument.
  HdfsIdentity(const StorageSettings& settings, const HadoopConfiguration& hadoop);

  HdfsProof ProofFor(const std::string& node, bool moves_data) const;

  /// Keeps the cookie and the token of an answer to `proof`.
  void Learn(const std::string& node, const HdfsProof& proof, const HttpResponse& response);

  /// After `proof` was refused: whether the next will be another.
  bool Reconsider(const std::string& node, const HdfsProof& proof, const HttpResponse& response);

 private:
  std::string user_;
  std::optional<std::string> proxy_user_;
  std::string given_token_;
  bool may_use_kerberos_ = true;

  // Under LockProcessState.
  bool uses_kerberos_ = false;
  std::map<std::string, std::string> cookies_;
  std::string issued_token_;
};

/// The delegation token in a URL's query, or nothing.
std::string HdfsTokenIn(std::string_view url);

}  // namespace fluvial

#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/hdfs/identity.h"
#include "storage/hdfs/reply.h"
#include "storage/http/client.h"

namespace fluvial {

/// One operation of WebHDFS.
struct HdfsCall {
  std::string subject;  ///< How its errors start: "cannot read LOCATION".
  std::string_view method = "GET";
  std::string_view operation;
  std::string path;
  std::map<std::string, std::string> parameters;
  std::string_view body;
  std::span<char> sink;
};

HdfsCall HdfsRangeCall(const std::string& subject, const std::string& path, std::int64_t offset,
                       std::int64_t length);

/// Tidying up after a failure gets few tries, since the cluster may be gone.
enum class HdfsEffort { kFull, kBrief };

/// The absolute path in `location`, without empty, "." and ".." parts.
std::string HdfsPathOf(std::string_view location);

/// Carries calls to the name node that is active, and on to the data node that it names. Threads
/// may share it.
class WebHdfs {
 public:
  WebHdfs(std::string_view location, const StorageSettings& settings,
          const HadoopConfiguration& hadoop, std::shared_ptr<Environment> environment);

  /// Gives each name node one chance. Throws TransportError.
  HdfsReply SendOnce(const HdfsCall& call);

  /// Calls `attempt` again while its trouble may pass. Errors start with `subject`.
  HdfsReply Retrying(std::string_view subject, const std::function<HdfsReply()>& attempt,
                     HdfsEffort effort = HdfsEffort::kFull);

  /// For a call that does no harm if it arrives twice.
  HdfsReply Send(const HdfsCall& call, HdfsEffort effort = HdfsEffort::kFull) {
    return Retrying(call.subject, [&] { return SendOnce(call); }, effort);
  }

  /// Absent if nothing has that path.
  std::optional<HdfsEntry> Inspect(const std::string& subject, const std::string& path,
                                   HdfsEffort effort = HdfsEffort::kFull);

  /// Those of a CREATE that give a file the mode that Hadoop's own client would.
  const std::map<std::string, std::string>& mode_parameters() const { return mode_parameters_; }

  Environment& environment() const { return http_.environment(); }

 private:
  HdfsReply AskNameNode(const std::string& node, const HdfsCall& call, HdfsProof& proof);
  HdfsReply FollowRedirect(const std::string& node, const HdfsCall& call, const HdfsProof& proof,
                           std::string_view location);

  std::vector<std::string> nodes_;
  HdfsIdentity identity_;
  std::map<std::string, std::string> mode_parameters_;
  HttpClient http_;
  std::atomic<std::size_t> active_ = 0;
  std::atomic<bool> has_reached_data_node_ = false;
  std::string shunned_host_;  ///< For the next redirect alone. Under LockProcessState.
};

}  // namespace fluvial

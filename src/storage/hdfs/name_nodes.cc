#include "storage/hdfs/name_nodes.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"

namespace fluvial {
namespace {

constexpr int kHdfsRpcPort = 8020;
constexpr int kHdfsHttpPort = 9870;
constexpr int kHdfsHttpsPort = 9871;
constexpr const char* kHdfsRpcProperty = "dfs.namenode.rpc-address";

struct HdfsAddress {
  std::string host;
  std::optional<int> port;

  bool IsSameRpcAs(const HdfsAddress& other) const {
    return EqualsIgnoringCase(host, other.host) &&
           port.value_or(kHdfsRpcPort) == other.port.value_or(kHdfsRpcPort);
  }

  std::string Url(bool is_secure) const {
    return std::format("http{}://{}:{}", is_secure ? "s" : "", host,
                       port.value_or(is_secure ? kHdfsHttpsPort : kHdfsHttpPort));
  }
};

/// The error does not show `text`, which may hold a password.
HdfsAddress ParseHdfsAddress(std::string_view text, std::string_view source) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  HdfsAddress address{.host = std::string(text.substr(0, colon))};
  if (colon != std::string_view::npos)
    address.port = ParseNumber<std::uint16_t>(text.substr(colon + 1)).value_or(0);
  const bool is_bracketed = address.host.starts_with('[') && address.host.ends_with(']');
  const std::string_view marks = is_bracketed ? "[]:." : "-._";
  const auto is_allowed = [&](char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || marks.contains(c);
  };
  if (address.host.empty() || address.port == 0 || !std::ranges::all_of(address.host, is_allowed)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} has no valid address of a name node. Write HOST or HOST:PORT, with no user or "
         "password.",
         source);
  }
  return address;
}

std::vector<std::string> GivenHdfsEndpoints(std::string_view list, const std::string& option,
                                            bool must_be_secure) {
  std::vector<std::string> urls;
  for (std::string& item : HadoopItems(list)) {
    while (item.ends_with('/')) item.pop_back();
    // People paste the address of the API, which each request adds.
    if (constexpr std::string_view kApi = "/webhdfs/v1"; item.ends_with(kApi))
      item.resize(item.size() - kApi.size());
    const UriParts parts = SplitUri(item);
    const bool is_secure = parts.scheme == "https";
    if ((!is_secure && parts.scheme != "http") || item.find_first_of("?# ") != std::string::npos) {
      urls.clear();
      break;
    }
    if (must_be_secure && !is_secure) {
      Fail(ErrorCode::kInvalidArgument,
           "swebhdfs:// is encrypted, but {} has an http address. Give https addresses.", option);
    }
    ParseHdfsAddress(parts.authority, option);
    urls.push_back(std::move(item));
  }
  if (urls.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is no list of web addresses. Write it like http://first:9870,http://second:9870.",
         option);
  }
  return urls;
}

/// A name node is known by the ending of its properties' names: "", ".service" or ".service.id".
class NameNodeFinder {
 public:
  NameNodeFinder(const HadoopConfiguration& hadoop, std::string_view scheme)
      : hadoop_(hadoop),
        is_secure_(scheme == "swebhdfs" ||
                   (scheme == "hdfs" &&
                    EqualsIgnoringCase(hadoop.Get("dfs.http.policy").value_or(""), "HTTPS_ONLY"))),
        web_property_(is_secure_ ? "dfs.namenode.https-address" : "dfs.namenode.http-address") {}

  /// Empty if there is no such name service.
  std::vector<std::string> OfService(const std::string& service) const {
    std::vector<std::string> urls;
    for (const std::string& ending : MembersOf(service))
      urls.push_back(UrlOf(ending, AddressIn(kHdfsRpcProperty + ending)));
    return urls;
  }

  /// Empty if the configuration is not known to speak of this name node.
  std::vector<std::string> OfRpcAddress(const HdfsAddress& rpc,
                                        const std::optional<HdfsAddress>& usual) const {
    for (const std::string& ending : hadoop_.EndingsOf(kHdfsRpcProperty)) {
      if ((!ending.empty() && !ending.starts_with('.')) || ending.contains("auxiliary-ports"))
        continue;
      const auto address = AddressIn(kHdfsRpcProperty + ending);
      if (!address || !address->IsSameRpcAs(rpc)) continue;
      for (const std::string& service : hadoop_.EndingsOf("dfs.ha.namenodes.")) {
        if (std::ranges::contains(MembersOf(service), ending)) return OfService(service);
      }
      return {UrlOf(ending, rpc)};
    }
    const auto web = AddressIn(web_property_);
    const bool is_meant =
        hadoop_.IsOption(web_property_) ||
        (usual ? usual->IsSameRpcAs(rpc)
               : web && EqualsIgnoringCase(web->host, rpc.host) && !hadoop_.Get(kHdfsRpcProperty));
    if (!is_meant) return {};
    return {UrlOf("", rpc)};
  }

  bool is_secure() const { return is_secure_; }

 private:
  std::vector<std::string> MembersOf(const std::string& service) const {
    std::vector<std::string> endings;
    for (const std::string& id : hadoop_.List("dfs.ha.namenodes." + service))
      endings.push_back(std::format(".{}.{}", service, id));
    if (const std::string alone = "." + service;
        endings.empty() &&
        (hadoop_.Get(kHdfsRpcProperty + alone) || hadoop_.Get(web_property_ + alone)))
      endings.push_back(alone);
    return endings;
  }

  std::optional<HdfsAddress> AddressIn(const std::string& property) const {
    return hadoop_.Get(property).transform([&](const std::string& value) {
      return ParseHdfsAddress(value, "Hadoop's property " + property);
    });
  }

  std::string UrlOf(const std::string& ending, const std::optional<HdfsAddress>& rpc) const {
    auto web = AddressIn(web_property_ + ending);
    if (!web) {
      // Name nodes share the port of the general property, but not its host.
      web = AddressIn(web_property_);
      if (web) web->host.clear();
    }
    // A cluster's files leave out what has its default. Options leave out anything.
    if (!web && !hadoop_.folder().empty() && !hadoop_.IsOption(kHdfsRpcProperty + ending))
      web.emplace();
    if (web && (web->host.empty() || web->host == "0.0.0.0" || web->host == "[::]"))
      web->host = rpc ? rpc->host : "";
    if (!web || web->host.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "the web address of a name node is not known, and Fluvial reaches HDFS over WebHDFS. "
           "Set Hadoop's property {}{} to its HOST:PORT, or the storage option hdfs_endpoint.",
           web_property_, ending);
    }
    return web->Url(is_secure_);
  }

  const HadoopConfiguration& hadoop_;
  bool is_secure_;
  std::string web_property_;
};

}  // namespace

std::vector<std::string> NameNodesOf(std::string_view location, const StorageSettings& settings,
                                     const HadoopConfiguration& hadoop) {
  UriParts parts = SplitUri(location);
  std::string scheme = FoldCase(parts.scheme);
  if (!parts.authority.empty()) ParseHdfsAddress(parts.authority, "the location");
  // A variable must not turn a location that names its web address to another cluster.
  if (const auto list = scheme == "hdfs" ? settings.Get(Setting::kHdfsEndpoint)
                                         : settings.Given(Setting::kHdfsEndpoint))
    return GivenHdfsEndpoints(*list, settings.NameOf(Setting::kHdfsEndpoint), scheme == "swebhdfs");

  const std::string default_uri = hadoop.Get("fs.defaultFS")
                                      .or_else([&] { return hadoop.Get("fs.default.name"); })
                                      .value_or("");
  const UriParts usual = SplitUri(default_uri);
  if (parts.authority.empty()) {
    if (usual.authority.empty() ||
        (usual.scheme != "hdfs" && usual.scheme != "webhdfs" && usual.scheme != "swebhdfs")) {
      Fail(ErrorCode::kInvalidArgument,
           "{} names no cluster, and Hadoop's property fs.defaultFS names no HDFS. Write the name "
           "node into the location, or set HADOOP_CONF_DIR or the storage option hdfs_endpoint.",
           location);
    }
    if (scheme != "hdfs" && usual.scheme != "hdfs" && scheme != usual.scheme) {
      Fail(ErrorCode::kInvalidArgument,
           "{} names no cluster, and that of fs.defaultFS is a {}://. Use that scheme.", location,
           usual.scheme);
    }
    parts.authority = usual.authority;
    if (scheme == "hdfs") scheme = usual.scheme;
  }
  const bool is_rpc =
      scheme == "hdfs" || (SplitUri(location).authority.empty() && usual.scheme == "hdfs");

  const NameNodeFinder finder(hadoop, scheme);
  const HdfsAddress address = ParseHdfsAddress(parts.authority, "fs.defaultFS");
  // Hadoop lets a name service be written with the default port.
  if (!address.port || (is_rpc && address.port == kHdfsRpcPort)) {
    if (auto urls = finder.OfService(address.host); !urls.empty()) return urls;
  }
  if (!is_rpc) return {address.Url(finder.is_secure())};

  std::optional<HdfsAddress> usual_address;
  if (usual.scheme == "hdfs" && !usual.authority.empty())
    usual_address = ParseHdfsAddress(usual.authority, "fs.defaultFS");
  if (auto urls = finder.OfRpcAddress(address, usual_address); !urls.empty()) return urls;
  Fail(ErrorCode::kInvalidArgument,
       "the web address of hdfs://{} is not known, and Fluvial reaches HDFS over WebHDFS. {}, or "
       "give the storage option hdfs_endpoint, or use a location like webhdfs://{}:{}/PATH.",
       parts.authority,
       hadoop.folder().empty() ? "Set HADOOP_CONF_DIR to the folder of its hdfs-site.xml"
                               : "Add it to the configuration in " + hadoop.folder(),
       address.host, kHdfsHttpPort);
}

}  // namespace fluvial

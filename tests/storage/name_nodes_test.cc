#include "storage/hdfs/name_nodes.h"

#include <fstream>

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/scratch_folder.h"

namespace fluvial {
namespace {

using testing::ElementsAre;
using HadoopProperties = std::map<std::string, std::string>;

class NameNodes : public testing::Test {
 protected:
  NameNodes() { WriteSite("core-site.xml", {}); }

  void WriteSite(std::string_view name, const HadoopProperties& properties,
                 std::string_view more = "") const {
    std::ofstream file(std::format("{}/{}", scratch_.path(), name));
    file << "<?xml version='1.0'?><configuration>" << more;
    for (const auto& [key, value] : properties)
      file << std::format("<property><name>{}</name><value> {} </value></property>", key, value);
    file << "</configuration>";
  }

  std::vector<std::string> Of(std::string_view location, HadoopProperties options = {}) const {
    options["hadoop_conf_dir"] = scratch_.path();
    const StorageSettings settings(options);
    return NameNodesOf(location, settings, HadoopConfiguration(settings));
  }

  void ExpectRefusal(std::string_view location, const HadoopProperties& options,
                     const std::string& words) const {
    EXPECT_THAT([&] { Of(location, options); }, Fails(ErrorCode::kInvalidArgument, words));
  }

  ScratchFolder scratch_;
  HadoopProperties lake_ = {{"dfs.ha.namenodes.lake", "a, b"},
                            {"dfs.namenode.rpc-address.auxiliary-ports", "9000,9001"},
                            {"dfs.namenode.rpc-address.lake.a", "one.invalid:8020"},
                            {"dfs.namenode.rpc-address.lake.b", "two.invalid:8020"},
                            {"dfs.namenode.http-address.lake.a", "web.invalid:1"},
                            {"dfs.namenode.http-address.lake.b", "0.0.0.0:2"},
                            {"dfs.namenode.https-address", "0.0.0.0:3"}};
};

TEST_F(NameNodes, AWebLocationIsItsOwnAddress) {
  EXPECT_THAT(Of("webhdfs://one.invalid/t"), ElementsAre("http://one.invalid:9870"));
  EXPECT_THAT(Of("swebhdfs://one.invalid/t"), ElementsAre("https://one.invalid:9871"));
  EXPECT_THAT(Of("WebHDFS://[::1]:14000/t"), ElementsAre("http://[::1]:14000"));
}

TEST_F(NameNodes, TheEndpointOptionComesFirst) {
  WriteSite("hdfs-site.xml", lake_);
  EXPECT_THAT(Of("hdfs://lake/t", {{"hdfs_endpoint", "http://x.invalid:1/, https://y.invalid/gw"}}),
              ElementsAre("http://x.invalid:1", "https://y.invalid/gw"));
  ExpectRefusal("hdfs://lake/t", {{"hdfs_endpoint", "x.invalid:9870"}}, "no list of web addresses");
  ExpectRefusal("swebhdfs://lake/t", {{"hdfs_endpoint", "http://x.invalid"}}, "Give https");
}

TEST_F(NameNodes, AServiceGivesAllItsNodesHoweverItIsNamed) {
  WriteSite("hdfs-site.xml", lake_);
  WriteSite("core-site.xml", {{"fs.defaultFS", "hdfs://lake"}});
  for (const char* location : {"hdfs://lake/t", "hdfs://lake:8020/t", "hdfs:///t", "webhdfs:///t",
                               "webhdfs://lake/t", "hdfs://two.invalid/t"}) {
    EXPECT_THAT(Of(location), ElementsAre("http://web.invalid:1", "http://two.invalid:2"))
        << location;
  }
}

TEST_F(NameNodes, ThePolicyOrTheSchemeChoosesHttps) {
  const auto secure = ElementsAre("https://one.invalid:3", "https://two.invalid:3");
  EXPECT_THAT(Of("swebhdfs://lake/t", lake_), secure);
  lake_["dfs.http.policy"] = "HTTPS_ONLY";
  EXPECT_THAT(Of("hdfs://lake/t", lake_), secure);
}

TEST_F(NameNodes, FilesMayLeaveTheDefaultPortOutButOptionsMayNot) {
  WriteSite("core-site.xml", {{"fs.defaultFS", "hdfs://one.invalid:9000"}});
  EXPECT_THAT(Of("hdfs://one.invalid:9000/t"), ElementsAre("http://one.invalid:9870"));
  lake_.erase("dfs.namenode.http-address.lake.b");
  ExpectRefusal("hdfs://lake/t", lake_, "dfs.namenode.http-address.lake.b");
}

TEST_F(NameNodes, AnotherClustersConfigurationIsNotUsed) {
  WriteSite("core-site.xml", {{"fs.defaultFS", "hdfs://one.invalid:9000"},
                              {"dfs.namenode.http-address", "one.invalid:1"}});
  for (const char* location : {"hdfs://two.invalid:9000/t", "hdfs://one.invalid:9001/t"})
    ExpectRefusal(location, {}, "is not known");
  ExpectRefusal("hdfs:///t", {{"fs.defaultFS", "viewfs://all"}}, "names no HDFS");
}

TEST_F(NameNodes, OptionsOverrideFilesAndFillTheirVariables) {
  WriteSite("more.xml", {{"dfs.namenode.http-address", "${dfs.host}:${env.FLUVIAL_UNSET:-7}"}});
  WriteSite("hdfs-site.xml", {{"fs.defaultFS", "hdfs://${dfs.host}"}, {"dfs.host", "one.invalid"}},
            "<xi:include href='more.xml'/><xi:include href='none.xml'><xi:fallback/></xi:include>");
  EXPECT_THAT(Of("hdfs:///t"), ElementsAre("http://one.invalid:7"));
  EXPECT_THAT(Of("hdfs:///t", {{"dfs.host", "two.invalid"}}), ElementsAre("http://two.invalid:7"));
  ExpectRefusal("hdfs:///t", {{"dfs.host", "${nothing}"}}, "has no value");
  ExpectRefusal("hdfs:///t", {{"dfs.host", "${dfs.host}"}}, "leads back to itself");
}

TEST_F(NameNodes, BrokenFilesAreNamed) {
  WriteSite("hdfs-site.xml", {}, "<property>");
  ExpectRefusal("hdfs://lake/t", {}, "hdfs-site.xml: it is not well-formed");
  WriteSite("hdfs-site.xml", {}, "<xi:include href='hdfs-site.xml'/>");
  ExpectRefusal("hdfs://lake/t", {}, "includes do not end");
}

}  // namespace
}  // namespace fluvial

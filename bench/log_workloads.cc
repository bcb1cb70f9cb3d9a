#include <filesystem>
#include <format>
#include <fstream>

#include <simdjson.h>

#include "workloads.h"

namespace fluvial::bench {
namespace {

constexpr std::int64_t kCommits = 100;

constexpr std::string_view kDefinition =
    R"({"protocol":{"minReaderVersion":1,"minWriterVersion":2}})"
    "\n"
    R"({"metaData":{"id":"bench","format":{"provider":"parquet","options":{}},"schemaString":)"
    R"("{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}},)"
    R"({\"name\":\"token\",\"type\":\"string\",\"nullable\":true,\"metadata\":{}},)"
    R"({\"name\":\"bucket\",\"type\":\"integer\",\"nullable\":true,\"metadata\":{}}]}",)"
    R"("partitionColumns":["bucket"],"configuration":{}}})"
    "\n";

std::string AddLine(std::int64_t file) {
  return std::format(
      R"({{"add":{{"path":"bucket={0}/part-00000-{1:08x}-416b-4344-ad97-2a38342ee2fc.c000.snappy.parquet",)"
      R"("partitionValues":{{"bucket":"{0}"}},"size":841454,"modificationTime":1700000000000,)"
      R"("dataChange":true,"stats":"{{\"numRecords\":1000,\"minValues\":{{\"id\":{2},\"token\":\"aab\"}},)"
      R"(\"maxValues\":{{\"id\":{3},\"token\":\"zzy\"}},\"nullCount\":{{\"id\":0,\"token\":0}}}}"}}}})"
      "\n",
      file % 1000, file, file * 1000, file * 1000 + 999);
}

std::string CommitPath(const Arguments& arguments, std::int64_t version) {
  return std::format("{}/_delta_log/{:020}.json", arguments.path, version);
}

}  // namespace

Outcome MakeLog(const Arguments& arguments) {
  std::filesystem::create_directories(arguments.path + "/_delta_log");
  for (std::int64_t version = 0, file = 0; version < kCommits; ++version) {
    std::ofstream commit(CommitPath(arguments, version));
    if (version == 0) commit << kDefinition;
    for (; file < arguments.count * (version + 1) / kCommits; ++file) commit << AddLine(file);
  }
  return {.count = arguments.count};
}

/// On one thread: reads and parses every line, and keeps nothing.
Outcome ParseLogWithSimdjson(const Arguments& arguments) {
  std::int64_t files = 0;
  const double seconds = SecondsOf([&] {
    simdjson::dom::parser parser;
    for (std::int64_t version = 0; version < kCommits; ++version) {
      simdjson::dom::document_stream lines = parser.load_many(CommitPath(arguments, version));
      for (auto line : lines) files += line["add"].error() == simdjson::SUCCESS ? 1 : 0;
    }
  });
  return {seconds, files};
}

}  // namespace fluvial::bench

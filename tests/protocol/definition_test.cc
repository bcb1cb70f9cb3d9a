#include <gmock/gmock.h>

#include "protocol/features.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"
#include "support/errors.h"

namespace fluvial {
namespace {

using enum ErrorCode;

std::string ProtocolFor(const Properties& requested, const Protocol& current = {}) {
  Properties properties = ValidateProperties(requested);
  return ToText(
      RequiredProtocol(current, Type::Struct({{"id", {TypeKind::kLong}}}), properties).ToJson());
}

TEST(Protocols, AreTheLowestThatThePropertiesNeed) {
  EXPECT_EQ(ProtocolFor({{"delta.enableDeletionVectors", "false"}}),
            R"({"minReaderVersion":1,"minWriterVersion":2})");
  EXPECT_EQ(ProtocolFor({{"delta.enableChangeDataFeed", "true"}}),
            R"({"minReaderVersion":1,"minWriterVersion":4})");
  EXPECT_EQ(ProtocolFor({{"delta.columnMapping.mode", "id"}}),
            R"({"minReaderVersion":2,"minWriterVersion":5})");
  EXPECT_EQ(
      ProtocolFor({{"delta.enableInCommitTimestamps", "true"}}),
      R"({"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["appendOnly","inCommitTimestamp","invariants"]})");
  EXPECT_EQ(
      ProtocolFor({{"delta.columnMapping.mode", "name"}, {"delta.enableDeletionVectors", "true"}}),
      R"({"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["columnMapping","deletionVectors"],)"
      R"("writerFeatures":["appendOnly","columnMapping","deletionVectors","invariants"]})");
}

TEST(Protocols, KeepWhatOldVersionNumbersImplied) {
  EXPECT_EQ(
      ProtocolFor({{"delta.feature.v2checkpoint", "supported"}}, {2, 5}),
      R"({"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["columnMapping","v2Checkpoint"],"writerFeatures":)"
      R"(["appendOnly","changeDataFeed","checkConstraints","columnMapping","generatedColumns","invariants","v2Checkpoint"]})");
  EXPECT_EQ(ProtocolFor({{"delta.minWriterVersion", "2"}}, {2, 5}),
            R"({"minReaderVersion":2,"minWriterVersion":5})");
  EXPECT_THAT([] { ProtocolFor({{"delta.feature.icebergCompatV2", "supported"}}); },
              Fails(kUnsupportedFeature, "icebergCompatV2"));
}

TEST(TableProperties, AreCheckedAndSpelledAsDeltaDoes) {
  EXPECT_EQ(ValidateProperties({{"DELTA.APPENDONLY", "True"}, {"Owner", "Sales"}}),
            (Properties{{"delta.appendOnly", "true"}, {"Owner", "Sales"}}));
  for (const auto& [key, value] : Properties{{"delta.checkpointInterval", "0"},
                                             {"delta.appendOnly", "yes"},
                                             {"delta.chekpointInterval", "5"},
                                             {"delta.logRetentionDuration", "interval 1 month"},
                                             {"delta.targetFileSize", "big"},
                                             {"delta.isolationLevel", "WriteSerializable"},
                                             {"delta.columnMapping.maxColumnId", "9"},
                                             {"delta.constraints.c", "id > 0"}}) {
    EXPECT_THAT(([&] { ValidateProperties({{key, value}}); }), Fails(kInvalidArgument, key));
  }
}

TEST(TableProperties, HaveUnits) {
  const Properties properties = {
      {"a", "INTERVAL 1 week 2 Hours"}, {"b", "30 days"}, {"c", "100MB"}, {"d", "4096"}};
  EXPECT_EQ(MillisProperty(properties, "a"), 612'000'000);
  EXPECT_EQ(MillisProperty(properties, "b"), 2'592'000'000);
  EXPECT_EQ(BytesProperty(properties, "c"), 104'857'600);
  EXPECT_EQ(BytesProperty(properties, "d"), 4096);
  EXPECT_EQ(ParseColumnList("a, `b.c`.d,`x``y z`"),
            (std::vector<std::vector<std::string>>{{"a"}, {"b.c", "d"}, {"x`y z"}}));
}

TEST(SchemaJson, ComesBackWithTheMetadataThatWeDoNotUnderstand) {
  const std::string json =
      R"j({"type":"struct","fields":[{"name":"a \"b\"","type":{"type":"map","keyType":"decimal(6,2)","valueType":)j"
      R"({"type":"array","elementType":"variant","containsNull":false},"valueContainsNull":true},"nullable":false,)"
      R"("metadata":{"future":{"z":[1,null],"a":"é"}}}]})";
  EXPECT_EQ(SchemaToJson(ParseSchema(json)), json);
}

TEST(SchemaJson, RefusesUnknownTypesAndEndlessNesting) {
  const auto with_type = [](const std::string& type) {
    return
        [type] { ParseSchema(R"({"type":"struct","fields":[{"name":"a","type":)" + type + "}]}"); };
  };
  EXPECT_THAT(with_type(R"("geometry")"), Fails(kUnsupportedFeature, "geometry"));
  EXPECT_THAT(with_type(R"j("decimal(39,0)")j"), Fails(kUnsupportedFeature));
  EXPECT_THAT(with_type(std::string(1'000'000, '[')), Fails(kCorruptLog, "nested"));
}

}  // namespace
}  // namespace fluvial

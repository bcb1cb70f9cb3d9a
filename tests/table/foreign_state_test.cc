// What other writers, restores and damage leave behind.

#include <filesystem>

#include <arrow/array.h>
#include <arrow/compute/api.h>

#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using testing::HasSubstr;

using ForeignState = TableTest;

TEST_F(ForeignState, ACommitDoesNotBuildOnAVersionThatWasRolledBack) {
  table_.Write(IdRows({0}));
  table_.Write(IdRows({1}));
  Transaction slow = table_.Begin();
  slow.Write(IdRows({2}));
  std::filesystem::remove(LogFile(1));
  std::filesystem::remove(LogFile(1, ".crc"));
  Open().Write(IdRows({10}));
  EXPECT_THAT([&] { std::move(slow).Commit(); }, Fails(kTableReplaced));
  EXPECT_EQ(ReadIds(), (Ids{0, 10}));
}

TEST_F(ForeignState, ATableIsNotCreatedOfFilesThatWereDeletedMeanwhile) {
  Transaction creating = table_.Begin();
  creating.Write(IdRows({1}));
  std::filesystem::remove_all(path_);
  EXPECT_THAT([&] { std::move(creating).Commit(); }, Fails(kTableReplaced));
  EXPECT_FALSE(Open().Exists());
}

TEST_F(ForeignState, ARepeatedWriteSyncsTheCommitThatItFinds) {
  const TransactionOptions job{.app_version = AppVersion{"job", 1}};
  table_.Write(IdRows({1}), {}, job);
  store_->TakeRequests();
  EXPECT_FALSE(table_.Write(IdRows({1}), {}, job).committed);
  EXPECT_TRUE(std::ranges::any_of(store_->TakeRequests(), [](const Request& request) {
    return request.Is("sync", "_delta_log");
  }));
}

TEST_F(ForeignState, PhysicalNamesThatWereNeverInEffectDoNotComeToLife) {
  table_.Write(IdRows({1}));
  EditCommit(0, "metaData", [](Json& metadata) {
    Json schema = Json::parse(metadata["schemaString"].get<std::string>());
    schema["fields"][0]["metadata"] = {{"delta.columnMapping.id", 1},
                                       {"delta.columnMapping.physicalName", "col-1"}};
    metadata["schemaString"] = schema.dump();
    metadata["configuration"]["delta.columnMapping.mode"] = "name";
  });
  Open().Write(IdRows({2}, "a"), {.schema_mode = SchemaMode::kMerge});
  EXPECT_TRUE(Actions(1, "protocol").empty());
  Open().Write(IdRows({3}), {.properties = {{"delta.columnMapping.mode", "name"}}});
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3}));
}

TEST_F(ForeignState, ACheckpointIsOpenedOnceForAllThreads) {
  table_.Write(IdRows({1}));
  table_.Checkpoint();
  store_->TakeRequests();
  Open({.threads = 4}).Latest();
  EXPECT_EQ(std::ranges::count_if(
                store_->TakeRequests(),
                [](const Request& request) { return request.Is("open", ".checkpoint.parquet"); }),
            1);
}

TEST_F(ForeignState, AFileWithoutPartitionValuesIsDamage) {
  table_.Write(IdRows({1}, "a"), kByP);
  EditCommit(0, "add", [](Json& add) { add.erase("partitionValues"); });
  EXPECT_THAT([&] { ReadIds(); }, Fails(kCorruptLog, "partitionValues"));
}

TEST_F(ForeignState, AnotherFileInADataFilesPlaceIsNotReadAsNulls) {
  table_.Write(IdRows({1, 2}));
  const std::string file = path_ + "/" + DataFilesOnDisk().at(0);
  const auto swap_in = [&](const char* rows) {
    const Table other(scratch_ / "other");
    other.Write(Rows({arrow::field("x", arrow::int64())}, rows), {.mode = WriteMode::kOverwrite});
    WriteText(file,
              ReadText(other.location() + "/" + ColumnTexts(other.Latest().Files(), "path").at(0)));
  };
  swap_in("[[1], [2], [3]]");
  EXPECT_THAT([&] { ReadIds(); }, Fails(kCorruptData, file, "3 rows instead of 2"));
  swap_in("[[1], [2]]");
  EXPECT_THAT([&] { ReadIds("id = 1"); }, Fails(kCorruptData, file, "lacks the column 'id'"));
}

TEST_F(ForeignState, FeaturesListedAtAnOldVersionSurviveOurChecksum) {
  table_.Write(IdRows({1}));
  EditCommit(0, "protocol",
             [](Json& protocol) { protocol["writerFeatures"] = Json::array({"appendOnly"}); });
  Open().Write(IdRows({2}));
  Open().Checkpoint();
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
}

TEST_F(ForeignState, AUserDefinedTypeSurvivesANewColumn) {
  table_.Write(IdRows({1}));
  const Json udt = {{"type", "udt"}, {"class", "org.example.Id"}, {"sqlType", "long"}};
  EditCommit(0, "metaData", [&](Json& metadata) {
    Json schema = Json::parse(metadata["schemaString"].get<std::string>());
    schema["fields"][0]["type"] = udt;
    metadata["schemaString"] = schema.dump();
  });
  Open().Write(IdRows({2}, "a"), {.schema_mode = SchemaMode::kMerge});
  EXPECT_THAT(Actions(1, "metaData").at(0)["schemaString"].get<std::string>(),
              HasSubstr(udt.dump()));
}

TEST_F(ForeignState, AVersionThatNoTableReachesIsIgnored) {
  table_.Write(IdRows({1}));
  WriteText(LogFile(INT64_MAX), "{}");
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(ForeignState, TheHistoryShowsFileTimesOnceInCommitTimestampsAreOff) {
  environment_->shift_millis = -86'400'000LL * 4000;
  table_.Write(IdRows({1}), {.properties = {{"delta.enableInCommitTimestamps", "true"}}});
  const std::string stamped = ColumnTexts(table_.History(), "timestamp").back();
  table_.Write(IdRows({2}), {.properties = {{"delta.enableInCommitTimestamps", "false"}}});
  EXPECT_GT(ColumnTexts(table_.History(), "timestamp").back(), stamped);
}

TEST_F(ForeignState, APartitionValueThatOthersCannotReadIsRefused) {
  const arrow::FieldVector fields = {arrow::field("id", arrow::int64()),
                                     arrow::field("p", arrow::date32())};
  EXPECT_THAT([&] { table_.Write(Rows(fields, "[[1, 3000000]]"), kByP); },
              Fails(kInvalidValue, "9999"));
}

TEST_F(ForeignState, RepeatedLongStringsAreReadInSmallBatches) {
  const ArrayPtr words = ArrayOf(arrow::utf8(), Json::array({std::string(20'000, 'x')}).dump());
  const ArrayPtr codes = Unwrap(arrow::MakeArrayFromScalar(arrow::Int8Scalar(0), 2500));
  const ArrayPtr column = Unwrap(arrow::DictionaryArray::FromArrays(codes, words));
  table_.Write(Internals::MakeStream(arrow::RecordBatch::Make(
      arrow::schema({arrow::field("s", column->type())}), 2500, {column})));
  EXPECT_LT(Internals::TakeSource(table_.Latest().Scan())->Next()->num_rows(), 1000);
}

TEST_F(ForeignState, RunsOfStringViewsAreStrings) {
  const ArrayPtr runs = Unwrap(arrow::RunEndEncodedArray::Make(
      3, ArrayOf(arrow::int32(), "[2, 3]"), ArrayOf(arrow::utf8_view(), R"(["a", "b"])")));
  table_.Write(Internals::MakeStream(
      arrow::RecordBatch::Make(arrow::schema({arrow::field("s", runs->type())}), 3, {runs})));
  EXPECT_THAT(ColumnTexts(table_.Latest().Scan(), "s"), ElementsAre("a", "a", "b"));
}

TEST_F(ForeignState, AFeatureBringsTheOneThatItNeeds) {
  table_.Write(IdRows({1}), {.properties = {{"delta.feature.variantShredding", "supported"}}});
  EXPECT_EQ(Actions(0, "protocol").at(0)["readerFeatures"],
            Json::array({"variantShredding", "variantType"}));
}

}  // namespace
}  // namespace fluvial

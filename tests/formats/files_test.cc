#include <filesystem>
#include <fstream>
#include <sstream>

#include <arrow/table.h>
#include <gmock/gmock.h>

#include "formats/read/read_files.h"
#include "formats/write/write_file.h"
#include "protocol/arrow_types.h"
#include "support/arrays.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace fluvial::formats {
namespace {

class Files : public testing::Test {
 protected:
  std::string Put(std::string_view name, std::string_view content) const {
    std::ofstream(folder_ / name) << content;
    return folder_ / name;
  }

  static std::shared_ptr<arrow::Table> ReadAll(BatchSource& source) {
    arrow::RecordBatchVector batches;
    while (const BatchPtr batch = source.Next()) {
      Check(batch->ValidateFull());
      batches.push_back(batch);
    }
    return Unwrap(arrow::Table::FromRecordBatches(source.schema(), batches));
  }

  static std::unique_ptr<BatchSource> Open(const std::string& path, const Schema* table = nullptr,
                                           const ReadFileOptions& options = {}) {
    return ReadRowsFromFiles({&path, 1}, options, table);
  }

  void ExpectRoundTrip(std::string_view name, const BatchPtr& batch) const {
    WriteRowsToFile(*SourceOfBatches(batch->schema(), {batch}), folder_ / name, {});
    const Schema table = FromArrowSchema(*batch->schema());
    const auto read = ReadAll(*Open(folder_ / name, &table));
    EXPECT_TRUE(read->Equals(*Unwrap(arrow::Table::FromRecordBatches({batch}))))
        << name << "\n"
        << read->ToString();
  }

  ScratchFolder folder_;
};

TEST_F(Files, KeepRequiredFieldsUnderNullStructs) {
  const auto inner = arrow::struct_({arrow::field("n", arrow::int32(), false)});
  const auto outer = arrow::struct_(
      {arrow::field("s", arrow::utf8(), false), arrow::field("inner", inner, false)});
  const auto list = arrow::list(arrow::field("element", inner));
  const BatchPtr batch =
      BatchOf({arrow::field("outer", outer), arrow::field("list", list)},
              R"([[["cut", [0]], []], [null, [null, [2]]], [["x", [1]], null]])");
  for (const char* name : {"a.parquet", "a.arrow", "a.csv", "a.json"}) {
    ExpectRoundTrip(name, batch->Slice(1));
  }
}

TEST_F(Files, TakeAnyArrowEncodingForText) {
  const auto type = arrow::dictionary(arrow::int8(), arrow::utf8());
  const BatchPtr batch = BatchOf({arrow::field("a", type), arrow::field("b", arrow::uint8())},
                                 R"([["x", 200], [null, 1]])");
  WriteRowsToFile(*SourceOfBatches(batch->schema(), {batch}), folder_ / "a.csv", {});
  std::stringstream text;
  text << std::ifstream(folder_ / "a.csv").rdbuf();
  EXPECT_EQ(text.str(), "a,b\nx,200\n,1\n");
}

TEST_F(Files, AreNotWrittenOnceStopped) {
  const BatchPtr batch = BatchOf({arrow::field("a", arrow::int64())}, "[[1]]");
  std::stop_source stop;
  const Control control{stop.get_token(), [&](const Progress&) { stop.request_stop(); }};
  EXPECT_THAT(
      [&] {
        WriteRowsToFile(*SourceOfBatches(batch->schema(), {batch}), folder_ / "a.parquet",
                        {.control = control});
      },
      Fails(ErrorCode::kCancelled));
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

TEST_F(Files, MustNotChangeBetweenThePasses) {
  const auto source = Open(Put("a.csv", "a,b\n1,2\n"));
  Put("a.csv", "a,b\n1,2\n3,4\n");
  EXPECT_THAT([&] { source->Next(); }, Fails(ErrorCode::kInvalidInput, "changed while"));
}

TEST_F(Files, AreReadOnceIfTheTableSettlesTheirTypes) {
  const Schema table = Type::Struct({{"a", {TypeKind::kLong}}, {"b", {TypeKind::kDouble}}});
  std::set<std::string> activities;
  const ReadFileOptions options{.control{
      .on_progress = [&](const Progress& progress) { activities.emplace(progress.activity); }}};
  const std::string path = Put("a.csv", "a,b\n1,2.125\n");
  ReadAll(*Open(path, &table, options));
  EXPECT_THAT(activities, testing::ElementsAre("importing"));
  ReadAll(*Open(path, nullptr, options));
  EXPECT_THAT(activities, testing::ElementsAre("analyzing", "importing"));
}

TEST_F(Files, TellKindsOfFailureApartByCode) {
  const Schema table = Type::Struct({{"n", {TypeKind::kByte}, false}, {"d", {TypeKind::kDate}}});
  const auto reading = [&](std::string_view rows) {
    return
        [&, path = Put("a.csv", std::format("n,d\n{}\n", rows))] { ReadAll(*Open(path, &table)); };
  };
  EXPECT_THAT(reading("1"), Fails(ErrorCode::kInvalidInput, "line 2"));
  EXPECT_THAT(reading("128,"), Fails(ErrorCode::kInvalidValue, "line 2", "'n'"));
  EXPECT_THAT(reading(",2024-01-01"), Fails(ErrorCode::kConstraintViolated, "line 2", "'n'"));
  EXPECT_THAT(reading("1,03/04/2024"), Fails(ErrorCode::kAmbiguousInput, "--date-order"));
}

}  // namespace
}  // namespace fluvial::formats

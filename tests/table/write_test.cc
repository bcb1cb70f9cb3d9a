#include <filesystem>
#include <numeric>

#include <arrow/builder.h>

#include "base/hash.h"
#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;
using arrow::field;

/// Batches of `id`, counting from 0, `p`, which is the id modulo a number, and incompressible
/// `noise`.
class Numbers final : public BatchSource {
 public:
  Numbers(std::int64_t count, std::int64_t partitions, std::int64_t batch_rows)
      : count_(count), partitions_(partitions), batch_rows_(batch_rows) {}

  static Stream Of(std::int64_t count, std::int64_t partitions = 1,
                   std::int64_t batch_rows = 10'000) {
    return Internals::MakeStream(std::make_unique<Numbers>(count, partitions, batch_rows));
  }

  ArrowSchemaPtr schema() const override {
    return arrow::schema(
        {field("id", arrow::int64()), field("p", arrow::int64()), field("noise", arrow::int64())});
  }

  BatchPtr Next() override {
    const std::int64_t rows = std::min(batch_rows_, count_ - next_);
    if (rows == 0) return nullptr;
    const auto column = [&](const auto& value) {
      std::vector<std::int64_t> values(rows);
      for (std::int64_t i = 0; i < rows; ++i) values[i] = value(next_ + i);
      return std::make_shared<arrow::Int64Array>(rows,
                                                 arrow::Buffer::FromVector(std::move(values)));
    };
    BatchPtr batch = arrow::RecordBatch::Make(
        schema(), rows,
        arrow::ArrayVector{
            column([](std::int64_t id) { return id; }),
            column([&](std::int64_t id) { return id % partitions_; }),
            column([](std::uint64_t id) { return static_cast<std::int64_t>(Scrambled(id)); })});
    next_ += rows;
    return batch;
  }

 private:
  std::int64_t count_;
  std::int64_t partitions_;
  std::int64_t batch_rows_;
  std::int64_t next_ = 0;
};

Ids Counting(std::int64_t count, std::int64_t first = 0, std::int64_t step = 1) {
  Ids ids(count);
  for (std::int64_t i = 0; i < count; ++i) ids[i] = first + i * step;
  return ids;
}

Ids IdsInOrder(Stream rows) {
  const auto ids = std::static_pointer_cast<arrow::Int64Array>(Collect(std::move(rows))->column(0));
  return {ids->raw_values(), ids->raw_values() + ids->length()};
}

using Write = TableTest;

TEST_F(Write, AnEmptyStreamCreatesAnEmptyTableWithTheLowestProtocol) {
  table_.Write(IdRows({}));
  EXPECT_EQ(Actions(0, "protocol")[0],
            Json::parse(R"({"minReaderVersion":1,"minWriterVersion":2})"));
  EXPECT_EQ(ReadIds(), Ids{});
}

TEST_F(Write, FilesComeNearTheTargetSizeAndRowsKeepTheirOrder) {
  constexpr std::int64_t kTarget = 400'000;
  for (const int threads : {1, 4}) {
    const Version version = Open({.threads = threads})
                                .Write(Numbers::Of(300'000), {.mode = WriteMode::kOverwrite,
                                                              .target_file_bytes = kTarget})
                                .version;
    const std::vector<Json> files = Actions(version, "add");
    ASSERT_GT(files.size(), 5);
    for (const Json& file : std::span(files).first(files.size() - 1)) {
      EXPECT_NEAR(file["size"].get<double>(), kTarget, kTarget * 0.25);
      EXPECT_EQ(file["size"],
                std::filesystem::file_size(path_ + "/" + file["path"].get<std::string>()));
    }
    EXPECT_TRUE(
        IdsInOrder(Open({.threads = threads, .memory_budget_bytes = 1 << 20}).Latest().Scan()) ==
        Counting(300'000));
  }
}

TEST_F(Write, ALargeFileIsScannedInPartsWithNoRowLostOrDoubled) {
  table_.Write(Numbers::Of(2'500'000, 1, 500'000));
  ASSERT_EQ(DataFilesOnDisk().size(), 1);
  store_->TakeRequests();
  EXPECT_TRUE(IdsInOrder(table_.Latest().Scan({.columns = Texts{"id"}})) == Counting(2'500'000));
  EXPECT_GT(
      std::ranges::count_if(store_->TakeRequests(),
                            [](const Request& request) { return request.Is("open", ".parquet"); }),
      1);
  EditCommit(0, "add", [](Json& add) { add["size"] = 1000; });
  EXPECT_EQ(Collect(Open().Latest().Scan({.columns = Texts{}}))->num_rows(), 2'500'000);
}

TEST_F(Write, ThousandsOfPartitionsGetOneFileEachWithFewOpenAtOnce) {
  constexpr std::int64_t kPartitions = 2000;
  const std::int64_t memory_before = arrow::default_memory_pool()->bytes_allocated();
  std::int64_t most_memory = 0;
  const auto watch = [&](const Progress&) {
    most_memory = std::max(most_memory, arrow::default_memory_pool()->bytes_allocated());
  };
  Open({.threads = 2, .memory_budget_bytes = 4 << 20})
      .Write(Numbers::Of(kPartitions * 300, kPartitions),
             {.partition_by = Texts{"p"}, .control = {.on_progress = watch}});
  EXPECT_EQ(DataFilesOnDisk().size(), kPartitions);
  EXPECT_LE(store_->most_files_open(), 41);
  EXPECT_LT(most_memory - memory_before, 5 << 20);  // The rows take twice that.
  EXPECT_EQ(IdsInOrder(table_.Latest().Scan({.filter = "p = 1234"})),
            Counting(300, 1234, kPartitions));
  EXPECT_TRUE(ReadIds() == Counting(kPartitions * 300));
}

TEST_F(Write, MoreLargePartitionsThanOpenFilesLoseNothing) {
  Open({.memory_budget_bytes = 1 << 20}).Write(Numbers::Of(600'000, 40), kByP);
  EXPECT_GT(DataFilesOnDisk().size(), 40);
  EXPECT_LE(store_->most_files_open(), 41);
  EXPECT_EQ(IdsInOrder(table_.Latest().Scan({.filter = "p = 39"})), Counting(15'000, 39, 40));
  EXPECT_TRUE(ReadIds() == Counting(600'000));
}

TEST_F(Write, BatchesOfOneRowMakeOneFile) {
  table_.Write(Numbers::Of(3000, 1, 1));
  EXPECT_EQ(DataFilesOnDisk().size(), 1);
  EXPECT_EQ(IdsInOrder(table_.Latest().Scan()), Counting(3000));
}

TEST_F(Write, WhatAProgressCallbackThrowsComesBackAndLeavesNothing) {
  const auto give_up = [](const Progress& progress) {
    if (progress.bytes_done > 500'000) throw std::domain_error("enough");
  };
  EXPECT_THROW(table_.Write(Numbers::Of(300'000),
                            {.target_file_bytes = 100'000, .control = {.on_progress = give_up}}),
               std::domain_error);
  EXPECT_FALSE(std::filesystem::exists(path_));
}

TEST_F(Write, ReplaceWhereKeepsTheRowsForWhichThePredicateIsNotTrue) {
  const arrow::FieldVector fields = {field("id", arrow::int64()), field("x", arrow::int32())};
  table_.Write(Rows(fields, "[[1, 1], [2, 7], [3, null]]"));
  table_.Write(Rows(fields, "[[4, 9]]"));
  table_.Write(Rows(fields, "[[5, 0], [6, 100]]"));
  const CommitResult result =
      table_.Write(Rows(fields, "[[7, 6]]"), ReplaceWhere("x > 5 AND x < 50"));
  EXPECT_EQ(ReadIds(), (Ids{1, 3, 5, 6, 7}));
  EXPECT_EQ(result.metrics.at("numRemovedFiles"), 2);
  EXPECT_EQ(result.metrics.at("numDeletedRows"), 2);
  EXPECT_EQ(result.metrics.at("numCopiedRows"), 2);
}

TEST_F(Write, ReplaceWhereRefusesRowsOutsideItsPredicate) {
  table_.Write(IdRows({1}, "a"), kByP);
  EXPECT_THAT([&] { table_.Write(IdRows({2}, "b"), ReplaceWhere("p = 'a'")); },
              Fails(kConstraintViolated, "'p' = 'b'", "replace-where"));
  EXPECT_THAT([&] { table_.Write(IdRows({2}), ReplaceWhere("p = 'a'")); },
              Fails(kConstraintViolated, "'p' = NULL"));
  EXPECT_THAT([&] { table_.Write(IdRows({2}, ""), ReplaceWhere("p = ''")); },
              Fails(kConstraintViolated, "'p' = NULL"));
  EXPECT_THAT([&] { table_.Write(IdRows({2}, "a"), ReplaceWhere("q = 'a'")); },
              Fails(kColumnNotFound, "'q'"));
  EXPECT_EQ(table_.Latest().version(), 0);
  EXPECT_EQ(DataFilesOnDisk().size(), 1);
}

TEST_F(Write, ReplacingWholePartitionsReadsNoDataAndSparesTheNullOne) {
  for (const char* p : {"a", "b", ""})
    table_.Write(IdRows({std::ssize(DataFilesOnDisk())}, p), kByP);
  store_->before = FailRequests("open", ".parquet");
  table_.Write(IdRows({7}, "c"), ReplaceWhere("p <> 'a'"));
  store_->before = nullptr;
  EXPECT_EQ(ReadIds(), (Ids{0, 2, 7}));
}

TEST_F(Write, ADynamicOverwriteReplacesOnlyThePartitionsItWritesHoweverTheyAreSpelled) {
  const arrow::FieldVector fields = {field("id", arrow::int64()),
                                     field("p", arrow::decimal128(6, 2))};
  table_.Write(Rows(fields, R"([[1, "3.10"], [2, "4.00"], [3, null]])"), kByP);
  EditCommit(0, "add", [](Json& add) {
    if (add["partitionValues"]["p"] == "3.10") add["partitionValues"]["p"] = "3.1";
  });
  const WriteOptions dynamic{.mode = WriteMode::kOverwritePartitions};
  table_.Write(Rows(fields, R"([[4, "3.10"], [5, null], [6, "9.00"]])"), dynamic);
  EXPECT_EQ(ReadIds(), (Ids{2, 4, 5, 6}));
  EXPECT_FALSE(table_.Write(Rows(fields, "[]"), dynamic).committed);
}

TEST_F(Write, OptionsThatContradictEachOtherOrTheTableAreRefused) {
  table_.Write(IdRows({1}, "a"), kByP);
  const auto refused = [&](const WriteOptions& options, ErrorCode code, const char* text) {
    EXPECT_THAT([&] { table_.Write(IdRows({2}, "a"), options); }, Fails(code, text));
  };
  refused({.replace_where = "p = 'a'"}, kInvalidArgument, "overwrite");
  refused({.schema_mode = SchemaMode::kOverwrite}, kInvalidArgument, "all rows");
  refused({.mode = WriteMode::kOverwrite,
           .schema_mode = SchemaMode::kOverwrite,
           .replace_where = "id = 2"},
          kInvalidArgument, "all rows");
  refused({.mode = WriteMode::kOverwrite, .partition_by = Texts{"id"}}, kSchemaMismatch,
          "partitioned by 'p'");
  refused({.target_file_bytes = 0}, kInvalidArgument, "target file size");
  EXPECT_TRUE(table_.Write(IdRows({2}, "a"), {.partition_by = Texts{"P"}}).committed);
}

using Partitions = TableTest;

TEST_F(Partitions, AValueIsEscapedOnceForItsFolderAndAgainForTheLog) {
  table_.Write(IdRows({1}, "5%/a+b"), kByP);
  EXPECT_THAT(DataFilesOnDisk()[0], testing::StartsWith("p=5%25%2Fa+b/"));
  EXPECT_THAT(Actions(0, "add")[0]["path"].get<std::string>(),
              testing::StartsWith("p=5%2525%252Fa+b/"));
  EXPECT_EQ(Actions(0, "add")[0]["partitionValues"]["p"], "5%/a+b");
  EXPECT_EQ(ColumnTexts(Open().Latest().Scan(), "p"), Texts{"5%/a+b"});
}

TEST_F(Partitions, AwkwardValuesStayInsideTheTableAndReadBack) {
  const Texts values = {"../../x",
                        " ",
                        "__HIVE_DEFAULT_PARTITION__",
                        "a\nb",
                        std::string("n\0l", 3),
                        "北京 🌊",
                        std::string(300, 'x') + "1",
                        std::string(300, 'x') + "2",
                        "?#;=\\"};
  for (const std::string& value : values) table_.Write(IdRows({1}, value), kByP);
  EXPECT_EQ(DataFilesOnDisk().size(), values.size());
  EXPECT_EQ(ColumnTexts(Open().Latest().Scan(), "p"), values);
}

TEST_F(Partitions, AnEmptyValueIsNull) {
  table_.Write(Rows({field("id", arrow::int64()), field("p", arrow::utf8())},
                    R"([[1, ""], [2, null], [3, "a"]])"),
               kByP);
  EXPECT_EQ(ReadIds("p IS NULL"), (Ids{1, 2}));
  EXPECT_EQ(Actions(0, "add")[0]["partitionValues"], Json::parse(R"({"p":null})"));
  EXPECT_THAT(DataFilesOnDisk()[0], testing::StartsWith("p=__HIVE_DEFAULT_PARTITION__/"));
}

TEST_F(Partitions, NotNullRefusesAnEmptyValueToo) {
  table_.Write(Rows({field("id", arrow::int64()), field("p", arrow::utf8(), false)}, "[]"), kByP);
  EXPECT_THAT([&] { table_.Write(IdRows({1}, "")); }, Fails(kConstraintViolated, "'p'", "empty"));
  EXPECT_THAT([&] { table_.Write(IdRows({1})); }, Fails(kConstraintViolated, "'p'"));
}

TEST_F(Partitions, TypedValuesAreWrittenAsOthersReadThem) {
  const arrow::FieldVector fields = {
      field("id", arrow::int64()),
      field("d", arrow::decimal128(6, 2)),
      field("t", arrow::timestamp(arrow::TimeUnit::SECOND, "+02:00")),
      field("f", arrow::float64()),
      field("b", arrow::boolean()),
      field("day", arrow::date32())};
  table_.Write(
      Rows(
          fields,
          R"([[1, "3.10", "2024-01-01T08:00:00+02:00", 1e10, true, 0], [2, "-0.50", null, NaN, false, -1]])"),
      {.partition_by = Texts{"d", "t", "f", "b", "day"}});
  EXPECT_EQ(
      Actions(0, "add")[0]["partitionValues"],
      Json::parse(
          R"({"d":"3.10","t":"2024-01-01T06:00:00.000000Z","f":"1.0E10","b":"true","day":"1970-01-01"})"));
  EXPECT_EQ(Actions(0, "add")[1]["partitionValues"],
            Json::parse(R"({"d":"-0.50","t":null,"f":"NaN","b":"false","day":"1969-12-31"})"));
  EditCommit(0, "add", [](Json& add) {
    add["partitionValues"].update({{"d", "3.1"}, {"t", "2024-01-01 06:00:00"}});
  });
  EXPECT_EQ(ReadIds("d = 3.10 AND t = TIMESTAMP '2024-01-01 06:00:00Z'"), (Ids{1, 2}));
  EditCommit(0, "add", [](Json& add) { add["partitionValues"]["day"] = "soon"; });
  EXPECT_THAT([&] { ReadIds("day IS NULL"); }, Fails(kCorruptLog, "'soon'", "'day'"));
}

TEST_F(Partitions, SomeColumnsCannotPartition) {
  const arrow::FieldVector fields = {field("id", arrow::int64()),
                                     field("l", arrow::list(arrow::int32())),
                                     field("b", arrow::binary())};
  const auto partitioned_by = [&](const Texts& columns) {
    return [&, columns] { table_.Write(Rows(fields, "[]"), {.partition_by = columns}); };
  };
  EXPECT_THAT(partitioned_by({"l"}), Fails(kInvalidSchema, "'l'"));
  EXPECT_THAT(partitioned_by({"id", "ID"}), Fails(kInvalidSchema, "twice"));
  EXPECT_THAT(partitioned_by({"nope"}), Fails(kColumnNotFound, "'nope'", "'id'"));
  EXPECT_THAT([&] { table_.Write(IdRows({1}), {.partition_by = Texts{"id"}}); },
              Fails(kInvalidSchema, "every column"));
}

}  // namespace
}  // namespace fluvial

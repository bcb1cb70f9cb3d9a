#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include "ops_fixture.h"

namespace fluvial {
namespace {

class ParquetOptionsTest : public OpsTest {
 protected:
  /// Replaces the table, and opens its one file.
  std::unique_ptr<parquet::ParquetFileReader> Written(
      Stream rows, const ParquetOptions& options,
      const std::map<std::string, std::string>& properties = {}) {
    std::filesystem::remove_all(path_);
    Open().Write(std::move(rows), {.properties = properties}, {.parquet = options});
    EXPECT_EQ(DataFilesOnDisk().size(), 1);
    return OpenParquet(DataFilesOnDisk().at(0));
  }

  std::unique_ptr<parquet::ParquetFileReader> OpenParquet(const std::string& name) const {
    return parquet::ParquetFileReader::OpenFile(path_ + "/" + name);
  }

  static auto Chunk(const std::unique_ptr<parquet::ParquetFileReader>& file, int leaf) {
    return file->metadata()->RowGroup(0)->ColumnChunk(leaf);
  }

  /// Of the first row group's first column.
  static std::vector<parquet::PageType::type> PageTypes(parquet::ParquetFileReader& file) {
    std::vector<parquet::PageType::type> types;
    const auto pages = file.RowGroup(0)->GetColumnPageReader(0);
    while (const auto page = pages->NextPage()) types.push_back(page->type());
    return types;
  }

  static Stream Mixed() {
    return RowsOf("id BIGINT, s STRUCT<t: STRING, b: BOOLEAN>, l ARRAY<DOUBLE>",
                  R"([[1, ["abcdef", true], [0.5]], [2, ["xyé€z", false], []], [3, null, null]])");
  }

  Json LoggedStatistics() const {
    return ParseJson(Actions(0, "add").at(0)["stats"].get<std::string>());
  }
};

TEST_F(ParquetOptionsTest, EachCodecIsInTheFooterAndTheName) {
  using Codec = arrow::Compression;
  for (const auto& [name, codec, ending] : {std::tuple{"SNAPPY", Codec::SNAPPY, ".snappy.parquet"},
                                            {"UNCOMPRESSED", Codec::UNCOMPRESSED, ".parquet"},
                                            {"GZIP", Codec::GZIP, ".gz.parquet"},
                                            {"BROTLI", Codec::BROTLI, ".br.parquet"},
                                            {"LZ4", Codec::LZ4, ".lz4raw.parquet"},
                                            {"LZ4_RAW", Codec::LZ4, ".lz4raw.parquet"},
                                            {"zstd", Codec::ZSTD, ".zstd.parquet"}}) {
    EXPECT_EQ(Chunk(Written(IdRows({1, 2}), {.compression = name}), 0)->compression(), codec);
    const std::string file = DataFilesOnDisk().at(0);
    EXPECT_EQ(file.substr(file.find('.')), ending);
    EXPECT_EQ(ReadIds(), (Ids{1, 2}));
  }
}

TEST_F(ParquetOptionsTest, TheTablesLz4IsTheKindThatSparkReads) {
  const auto file = Written(IdRows({1}), {}, {{"delta.parquet.compression.codec", "lz4"}});
  EXPECT_EQ(Chunk(file, 0)->compression(), arrow::Compression::LZ4);
}

TEST_F(ParquetOptionsTest, AHigherLevelCompressesMore) {
  const auto bytes = [&](int level) {
    return Chunk(Written(Counted(0, 50'000), {.compression = "ZSTD", .compression_level = level}),
                 0)
        ->total_compressed_size();
  };
  EXPECT_LT(bytes(12), bytes(-20));
}

TEST_F(ParquetOptionsTest, RowGroupsAreFullButForTheLast) {
  const auto metadata = Written(Counted(0, 7000), {.max_row_group_rows = 3})->metadata();
  ASSERT_EQ(metadata->num_row_groups(), 2334);
  for (int group = 0; group < 2334; ++group)
    ASSERT_EQ(metadata->RowGroup(group)->num_rows(), group < 2333 ? 3 : 1);
  EXPECT_EQ(LoggedStatistics()["maxValues"]["id"], 6999);
  EXPECT_EQ(ReadIds().size(), 7000);
  EXPECT_EQ(ReadIds("id = 3073"), Ids{3073});
}

TEST_F(ParquetOptionsTest, AFileEndsBeforeItsFooterOutgrowsTheMemoryBudget) {
  Open({.memory_budget_bytes = 16 << 20})
      .Write(Counted(0, 6000), {}, {.parquet = {.max_row_group_rows = 1}});
  EXPECT_THAT(DataFilesOnDisk().size(), testing::AllOf(testing::Gt(1), testing::Lt(5)));
  for (const std::string& name : DataFilesOnDisk())
    EXPECT_LT(OpenParquet(name)->metadata()->size(), 1 << 20);
  EXPECT_EQ(ReadIds().size(), 6000);
  EXPECT_EQ(ReadIds("id = 5999"), Ids{5999});
}

TEST_F(ParquetOptionsTest, PagesHaveTheirVersionAndSize) {
  using enum parquet::PageType::type;
  const ParquetColumnOptions plain{.dictionary = false};
  EXPECT_THAT(PageTypes(*Written(Counted(0, 250),
                                 {.max_page_rows = 100, .page_version = 2, .all_columns = plain})),
              ElementsAre(DATA_PAGE_V2, DATA_PAGE_V2, DATA_PAGE_V2));
  EXPECT_EQ(ReadIds().size(), 250);
  EXPECT_THAT(PageTypes(*Written(Counted(0, 250),
                                 {.page_bytes = 8, .batch_rows = 125, .all_columns = plain})),
              ElementsAre(DATA_PAGE, DATA_PAGE));
  EXPECT_THAT(PageTypes(*Written(Counted(0, 250), {.page_bytes = 1 << 20})),
              ElementsAre(DICTIONARY_PAGE, DATA_PAGE));
  // The dictionary overflows, and plain pages follow.
  EXPECT_THAT(PageTypes(*Written(Counted(0, 250), {.dictionary_page_bytes = 8, .batch_rows = 125})),
              ElementsAre(DICTIONARY_PAGE, DATA_PAGE, DATA_PAGE));
}

TEST_F(ParquetOptionsTest, ADictionaryThatIsAskedForIsBuiltForVariedValuesToo) {
  EXPECT_FALSE(Chunk(Written(Counted(0, 50'000), {}), 0)->has_dictionary_page());
  EXPECT_TRUE(Chunk(Written(Counted(0, 50'000), {.all_columns = {.dictionary = true}}), 0)
                  ->has_dictionary_page());
}

TEST_F(ParquetOptionsTest, ColumnsAreNamedAsTheUserKnowsThem) {
  for (const char* mapping : {"none", "name"}) {
    const auto file = Written(Mixed(),
                              {.all_columns = {.dictionary = true},
                               .columns = {{"ID", {.encoding = "DELTA_BINARY_PACKED"}},
                                           {"s.t", {.encoding = "DELTA_BYTE_ARRAY"}},
                                           {"s.b", {.encoding = "PLAIN"}},
                                           {"l", {.encoding = "BYTE_STREAM_SPLIT"}}}},
                              {{kMapping, mapping}});
    using enum parquet::Encoding::type;
    for (int leaf = 0;
         const auto encoding : {DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY, PLAIN, BYTE_STREAM_SPLIT}) {
      EXPECT_THAT(Chunk(file, leaf)->encodings(), testing::Contains(encoding));
      EXPECT_FALSE(Chunk(file, leaf++)->has_dictionary_page());
    }
    EXPECT_EQ(Read(), SortedTexts(Mixed()));
  }
}

TEST_F(ParquetOptionsTest, EveryEncodingIsRefusedOrKeepsTheValues) {
  int stored = 0;
  for (const auto& [type, json] : {std::pair{"BOOLEAN", "[[true], [null]]"},
                                   {"TINYINT", "[[-3], [null]]"},
                                   {"FLOAT", "[[0.5], [null]]"},
                                   {"DATE", "[[9], [null]]"},
                                   {"TIMESTAMP", "[[9], [null]]"},
                                   {"DECIMAL(18,1)", R"([["1.5"], [null]])"},
                                   {"DECIMAL(19,1)", R"([["1.5"], [null]])"},
                                   {"STRING", R"([["a"], [null]])"}}) {
    const std::string column = std::string("x ") + type;
    for (const char* encoding : {"PLAIN", "RLE", "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY",
                                 "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"}) {
      try {
        Written(RowsOf(column, json), {.all_columns = {.encoding = encoding}});
        EXPECT_EQ(Read(), SortedTexts(RowsOf(column, json))) << type << encoding;
        ++stored;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("does not suit column 'x'"));
      }
    }
  }
  EXPECT_EQ(stored, 22);
}

TEST_F(ParquetOptionsTest, TheLogKeepsItsStatisticsWhateverTheFileHas) {
  Written(Mixed(), {});
  const Json complete = LoggedStatistics();
  for (const auto& [level, in_chunk, in_pages] :
       {std::tuple{"NONE", false, false}, {"CHUNK", true, false}, {"PAGE", true, true}}) {
    const auto file =
        Written(Mixed(), {.max_bound_bytes = 1, .all_columns = {.statistics = level}});
    EXPECT_EQ(Chunk(file, 0)->is_stats_set(), in_chunk);
    EXPECT_EQ(Chunk(file, 0)->GetColumnIndexLocation().has_value(), in_pages);
    const auto pages = file->RowGroup(0)->GetColumnPageReader(0);
    pages->NextPage();
    EXPECT_FALSE(static_cast<parquet::DataPage&>(*pages->NextPage()).statistics().is_set());
    EXPECT_EQ(LoggedStatistics(), complete);
    EXPECT_EQ(ReadIds("s.t = 'xyé€z'"), Ids{2});
  }
}

TEST_F(ParquetOptionsTest, CutBoundsStillBound) {
  for (const auto& [bytes, min, max] : {std::tuple{3, "abc", "xz"},
                                        {4, "abcd", "xyê"},
                                        {6, "abcdef", "xyê"},
                                        {8, "abcdef", "xyé€z"}}) {
    const auto file = Written(Mixed(), {.max_bound_bytes = bytes});
    const auto statistics = Chunk(file, 1)->statistics();
    EXPECT_EQ(statistics->EncodeMin(), min);
    EXPECT_EQ(statistics->EncodeMax(), max);
    EXPECT_EQ(Chunk(file, 1)->encoded_statistics()->is_max_value_exact, bytes == 8);
    const auto index = file->GetPageIndexReader()->RowGroup(0)->GetColumnIndex(1);
    EXPECT_THAT(index->encoded_min_values(), ElementsAre(min));
    EXPECT_THAT(index->encoded_max_values(), ElementsAre(max));
  }
  const auto file = Written(RowsOf("t STRING", R"([["€"]])"), {.max_bound_bytes = 2});
  EXPECT_FALSE(Chunk(file, 0)->statistics()->HasMinMax());
  EXPECT_FALSE(Chunk(file, 0)->GetColumnIndexLocation());
}

TEST_F(ParquetOptionsTest, EachRowGroupHasItsOwnBloomFilter) {
  const auto file = Written(
      Counted(0, 3000),
      {.max_row_group_rows = 1000, .columns = {{"id", {.bloom_filter_false_positives = 0.001}}}});
  for (int group = 0; group < 3; ++group) {
    const auto filters = file->GetBloomFilterReader().RowGroup(group);
    EXPECT_EQ(filters->GetColumnBloomFilter(1), nullptr);
    const auto filter = filters->GetColumnBloomFilter(0);
    ASSERT_NE(filter, nullptr);
    int false_positives = 0;
    for (std::int64_t id = 0; id < 3000; ++id) {
      const bool found = filter->FindHash(filter->Hash(id));
      ASSERT_TRUE(found || id / 1000 != group);
      false_positives += found && id / 1000 != group ? 1 : 0;
    }
    EXPECT_LT(false_positives, 20);
  }
  const auto all = Written(Mixed(), {.all_columns = {.bloom_filter = true}});
  for (int leaf = 0; leaf < 4; ++leaf)
    EXPECT_EQ(Chunk(all, leaf)->bloom_filter_offset().has_value(), leaf != 2);
  const auto few = Written(Counted(0, 3000), {.all_columns = {.bloom_filter_distinct_values = 1}});
  EXPECT_EQ(few->GetBloomFilterReader().RowGroup(0)->GetColumnBloomFilter(0)->GetBitsetSize(), 32);
}

TEST_F(ParquetOptionsTest, EveryOperationWritesItsDataAndChangeFilesWithThem) {
  const TransactionOptions gzip{
      .parquet = {.compression = "GZIP", .all_columns = {.encoding = "DELTA_BINARY_PACKED"}}};
  table_.Write(Counted(0, 10), {.properties = {{kFeed, "true"}, {kTracking, "true"}}}, gzip);
  table_.Delete({.where = "id = 1"}, gzip);
  table_.Update({.set = {{"v", "1"}}, .where = "id = 2"}, gzip);
  table_.Merge(Counted(8, 4, 7), Upsert(), gzip);
  table_.Write(Counted(3, 1), ReplaceWhere("id = 3"), gzip);
  EXPECT_TRUE(table_.Optimize({}, gzip).committed);
  table_.Alter(alter::SetProperties{{{kVectors, "true"}}});
  table_.Delete({.where = "id = 4"}, gzip);
  EXPECT_TRUE(table_.Purge({}, gzip).committed);
  int change_files = 0;
  for (const std::string& name : DataFilesOnDisk()) {
    if (name.ends_with(".bin")) continue;
    change_files += name.starts_with("_change_data") ? 1 : 0;
    EXPECT_THAT(name, testing::EndsWith(".gz.parquet"));
    EXPECT_THAT(Chunk(OpenParquet(name), 0)->encodings(),
                testing::Contains(parquet::Encoding::DELTA_BINARY_PACKED));
  }
  EXPECT_GE(change_files, 4);
  EXPECT_EQ(ReadIds(), (Ids{0, 2, 3, 5, 6, 7, 8, 9, 10, 11}));
}

TEST_F(ParquetOptionsTest, WhatCannotBeHonouredIsRefusedByName) {
  const auto expect = [&](const ParquetOptions& options, ErrorCode code, const char* named) {
    EXPECT_THAT([&] { table_.Write(Mixed(), {}, {.parquet = options}); }, Fails(code, named));
  };
  expect({.compression = "LZO"}, kInvalidArgument, "LZO");
  expect({.compression_level = 3}, kInvalidArgument, "snappy has no levels");
  expect({.compression = "GZIP", .compression_level = 10}, kInvalidArgument, "compression_level");
  expect({.max_row_group_rows = 0}, kInvalidArgument, "max_row_group_rows");
  expect({.page_version = 3}, kInvalidArgument, "page_version");
  expect({.all_columns = {.encoding = "RLE_DICTIONARY"}}, kInvalidArgument, "RLE_DICTIONARY");
  expect({.all_columns = {.encoding = "DELTA_BINARY_PACKED"}}, kInvalidArgument, "'s.t'");
  expect({.all_columns = {.statistics = "ALL"}}, kInvalidArgument, "statistics");
  expect({.all_columns = {.bloom_filter_false_positives = 1}}, kInvalidArgument, "false_positives");
  expect({.columns = {{"s.x", {}}}}, kInvalidArgument, "'s.x'");
  expect({.columns = {{"s.b", {.bloom_filter = true}}}}, kUnsupportedFeature, "'s.b'");
  expect({.columns = {{"id", {.dictionary = true, .encoding = "DELTA_BINARY_PACKED"}}}},
         kUnsupportedFeature, "dictionary");
  EXPECT_THAT([&] { table_.Write(IdRows({}, "a"), kByP, {.parquet = {.columns = {{"p", {}}}}}); },
              Fails(kInvalidArgument, "partition column"));
  EXPECT_FALSE(table_.Exists());
  EXPECT_THAT(DataFilesOnDisk(), IsEmpty());
}

}  // namespace
}  // namespace fluvial

// The usual files of each writer are decoded without Arrow, which would else take over unseen.

#include <parquet/arrow/reader.h>

#include "columnar/decode/group_batches.h"
#include "table_fixture.h"

namespace fluvial {
namespace {

class FlatWriters : public TableTest {
 protected:
  /// What each file in writers/ holds. They were written with the defaults of deltalake 1.7, DuckDB
  /// 2.0, Polars 2.2, Spark 4.1 and pyarrow, which was given `word` as a view.
  static Stream Expected() {
    Json rows = Json::array();
    for (int id = 0; id < 1003; ++id) {
      const bool is_null = id % 7 == 0;
      rows.push_back({id, is_null ? Json() : Json(id % 5),
                      is_null ? Json() : Json(std::format("w{}", id % 5)), std::to_string(id)});
    }
    return Rows({arrow::field("id", arrow::int64()), arrow::field("few", arrow::int32()),
                 arrow::field("word", arrow::utf8()), arrow::field("text", arrow::utf8())},
                rows.dump());
  }

  void ExpectFlat(const std::string& path) const {
    SCOPED_TRACE(path);
    const auto input = std::make_shared<ArrowInput>(store_->Open(path, std::nullopt));
    const auto file = Unwrap(parquet::arrow::OpenFile(input, arrow::default_memory_pool()));
    constexpr std::array kLeaves = {0, 1, 2, 3};
    GroupBatches batches(*file, *input, 0, kLeaves, {1});
    const BatchPtr found = batches.Read(0);
    EXPECT_EQ(batches.flat_column_count(), std::ssize(kLeaves));
    const BatchPtr expected = Collect(Expected());
    for (const int leaf : kLeaves)
      EXPECT_TRUE(found->column(leaf)->Equals(expected->column(leaf))) << leaf;
  }
};

TEST_F(FlatWriters, OtherWritersFilesAreNotLeftToArrow) {
  for (const char* writer : {"deltalake", "duckdb", "polars", "pyarrow", "spark"})
    ExpectFlat(std::format("{}/{}.parquet", FILES_OF_WRITERS, writer));
}

TEST_F(FlatWriters, OurOwnFilesAreNotLeftToArrow) {
  table_.Write(Expected());
  ExpectFlat(path_ + "/" + DataFilesOnDisk().at(0));
}

}  // namespace
}  // namespace fluvial

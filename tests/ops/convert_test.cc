#include <arrow/io/file.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "ops_fixture.h"

namespace fluvial {
namespace {

class ConvertTest : public OpsTest {
 protected:
  void Put(const std::string& name, const BatchPtr& rows) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    Check(parquet::arrow::WriteTable(*Unwrap(arrow::Table::FromRecordBatches({rows})),
                                     arrow::default_memory_pool(),
                                     Unwrap(arrow::io::FileOutputStream::Open(file))));
  }
};

TEST_F(ConvertTest, FilesMustSpellAColumnAlike) {
  Put("a.parquet", Collect(RowsOf("s STRUCT<id: INT>", "[[[1]]]")));
  Put("b.parquet", Collect(RowsOf("s STRUCT<ID: INT>", "[[[2]]]")));
  EXPECT_THAT([&] { table_.Convert({}); }, Fails(kSchemaMismatch, "'id' as 'ID'"));
}

TEST_F(ConvertTest, AStoredPartitionColumnOfAnyTypeMustAgreeWithItsFolder) {
  const ConvertOptions options{.partition_by = {{{"p", "INT"}}}};
  for (const char* json : {"[[1, 3], [2, 4]]", "[[1, 3], [2, null]]"}) {
    Put("p=03/a.parquet", Collect(RowsOf("id BIGINT, p BIGINT", json)));
    EXPECT_THAT([&] { table_.Convert(options); }, Fails(kInvalidInput, "other values")) << json;
  }
  Put("p=03/a.parquet", Collect(RowsOf("id BIGINT, p STRING", R"([[1, "03"]])")));
  table_.Convert(options);
  EXPECT_THAT(Read(), ElementsAre("1|3"));
}

TEST_F(ConvertTest, NanosecondsAreRefusedWithARemedyForPythonToo) {
  Put("a.parquet",
      Collect(Rows({arrow::field("t", arrow::timestamp(arrow::TimeUnit::NANO))}, "[[1]]")));
  EXPECT_THAT([&] { table_.Convert({}); }, Fails(kSchemaMismatch, "write_deltalake"));
}

}  // namespace
}  // namespace fluvial

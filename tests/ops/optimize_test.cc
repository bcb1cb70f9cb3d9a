#include "base/batches.h"
#include "ops_fixture.h"

namespace fluvial {
namespace {

using Optimizing = OpsTest;

TEST_F(Optimizing, EachPartitionKeepsItsOwnFilesAndValues) {
  for (const char* rows :
       {R"([[1, 1, "a"], [2, 2, "a"], [3, 1, "b"]])", R"([[4, 1, "a"], [5, 2, "a"], [6, 1, "b"]])"})
    table_.Write(RowsOf("id INT, y INT, r STRING", rows), {.partition_by = Texts{"y", "r"}});
  const Texts before = Read();
  CommitResult result = table_.Optimize({"r = 'a'"});
  EXPECT_EQ(result.metrics["numRemovedFiles"], 4);
  EXPECT_EQ(result.metrics["numAddedFiles"], 2);
  EXPECT_EQ(Read(), before);
  EXPECT_FALSE(table_.Optimize({"r = 'a'"}).committed);
  EXPECT_THAT([&] { table_.Optimize({"id = 1"}); }, Fails(kInvalidArgument, "partition columns"));
}

TEST_F(Optimizing, ItCompressesWithZstandardUnlessTheTableChose) {
  for (const std::int64_t id : {1, 2}) table_.Write(IdRows({id}));
  table_.Optimize();
  EXPECT_THAT(LiveFiles(), ElementsAre(testing::EndsWith(".zstd.parquet")));
  Set("delta.parquet.compression.codec", "snappy");
  table_.Write(IdRows({3}));
  table_.Optimize();
  EXPECT_THAT(LiveFiles(), ElementsAre(testing::EndsWith(".snappy.parquet")));
}

TEST_F(Optimizing, OldFilesMayLackANestedField) {
  table_.Write(RowsOf("s STRUCT<a: INT>", "[[[1]], [null]]"));
  table_.Write(RowsOf("s STRUCT<a: INT, b: INT>", "[[[2, 3]]]"),
               {.schema_mode = SchemaMode::kMerge});
  EXPECT_TRUE(table_.Optimize().committed);
  table_.Restore({1});
  EXPECT_TRUE(table_.Optimize({.zorder_by = {"s.b", "s.a"}}).committed);
  EXPECT_THAT(Read(), ElementsAre("null", "{1, null}", "{2, 3}"));
}

TEST_F(Optimizing, OldFilesMayHaveNarrowerMapKeys) {
  for (const char* rows : {"[[1, [[1, 2]]]]", "[[2, [[3, 4], [5, 6]]], [3, null]]"})
    table_.Write(RowsOf("id BIGINT, m MAP<INT, INT>", rows),
                 {.properties = {{"delta.enableTypeWidening", "true"}}});
  table_.Alter(alter::ChangeColumn{.column = "m.key", .type = "BIGINT"});
  table_.Optimize();
  EXPECT_EQ(ReadIds("m[5] = 6"), Ids{2});
}

TEST_F(Optimizing, AnAppendMayComeMeanwhileButADeleteIsNotUndone) {
  table_.Write(IdRows({1, 2}), {.properties = {{kVectors, "true"}, {"delta.appendOnly", "true"}}});
  table_.Write(IdRows({3}));
  const auto optimize_during = [&](const std::function<void()>& other) {
    bool done = false;
    store_->before = [&](const Request& request) {
      if (request.Is("put", ".json") && !std::exchange(done, true)) other();
    };
    const std::shared_ptr<void> unhook(nullptr, [&](void*) { store_->before = nullptr; });
    return Open().Optimize();
  };
  const Table other(path_);
  EXPECT_EQ(optimize_during([&] { other.Write(IdRows({4})); }).version, 3);
  Set("delta.appendOnly", "false");
  EXPECT_THAT([&] { optimize_during([&] { other.Delete({"id = 1"}); }); },
              Fails(kConcurrentDeleteDelete));
  EXPECT_EQ(ReadIds(), (Ids{2, 3, 4}));
}

TEST_F(Optimizing, AFileWithManyDeletedRowsIsRewrittenAlone) {
  table_.Write(Counted(0, 100), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id < 5"});
  EXPECT_FALSE(table_.Optimize().committed);
  table_.Delete({"id = 5"});
  EXPECT_EQ(table_.Optimize().metrics["numDeletionVectorsRemoved"], 1);
  EXPECT_EQ(ReadIds().size(), 94);
}

/// A grid of 400 by 400 rows, in an order that tells nothing of either coordinate.
class Grid : public OpsTest {
 protected:
  static constexpr std::int64_t kSide = 400;

  Grid() {
    table_.Create({.columns = {{"id", "BIGINT"}, {"v", "BIGINT"}, {"name", "STRING"}},
                   .properties = {{"delta.targetFileSize", "16000"}}});
    table_.Write(Counted(0, kSide * kSide, 0, 7919));
    table_.Update({{{"v", "id % 400"}, {"name", "'n' || (1000 + id DIV 400 % 400)"}}});
  }

  void ExpectBothColumnsToSkipMostFiles() const {
    const auto files = std::ssize(LiveFiles());
    EXPECT_GT(files, 20);
    EXPECT_LT(FilesOpenedBy("v = 123"), files * 2 / 5);
    EXPECT_LT(FilesOpenedBy("name = 'n1321'"), files * 2 / 5);
    EXPECT_EQ(ReadIds(), SortedIds(Counted(0, kSide * kSide, 0, 7919)));
  }
};

TEST_F(Grid, ZOrderLetsEitherColumnSkipFiles) {
  EXPECT_EQ(FilesOpenedBy("v = 123"), LiveFiles().size());
  table_.Optimize({.zorder_by = {"v", "name"}});
  ExpectBothColumnsToSkipMostFiles();
}

TEST_F(Grid, ZOrderSortsOnDiskWhatDoesNotFitInMemory) {
  Open({.memory_budget_bytes = 2 << 20}).Optimize({.zorder_by = {"v", "name"}});
  ExpectBothColumnsToSkipMostFiles();
}

TEST_F(Grid, ClusteringRewritesOnlyWhatIsNewAndNeverAnotherEnginesFiles) {
  table_.Alter(alter::ClusterBy{{"v", "name"}});
  EXPECT_THAT([&] { table_.Optimize({.zorder_by = {"v"}}); },
              Fails(kInvalidArgument, "CLUSTER BY"));
  const Version clustered = table_.Optimize().version;
  ExpectBothColumnsToSkipMostFiles();
  EXPECT_FALSE(table_.Optimize().committed);
  EditCommit(clustered, "add", [](Json& add) { add["clusteringProvider"] = "liquid"; });
  Open().Write(Counted(-1, 1));
  EXPECT_EQ(Open().Optimize({.full = true}).metrics["numRemovedFiles"], 1);
}

}  // namespace
}  // namespace fluvial

#include "ops_fixture.h"

namespace fluvial {
namespace {

/// Once with files rewritten, and once with deletion vectors.
class RowEdits : public OpsTest, public testing::WithParamInterface<bool> {
 protected:
  void Create(Stream rows, Texts partitions = {}) {
    table_.Write(std::move(rows), {.partition_by = std::move(partitions),
                                   .properties = {{kVectors, GetParam() ? "true" : "false"}}});
  }
};

INSTANTIATE_TEST_SUITE_P(WithAndWithoutVectors, RowEdits, testing::Bool());

TEST_P(RowEdits, ARowWhoseConditionIsUnknownIsLeftAlone) {
  Create(RowsOf("id INT, x INT", "[[1, 1], [2, 7], [3, null], [4, 3]]"));
  EXPECT_EQ(table_.Delete({"x > 5"}).metrics["numDeletedRows"], 1);
  EXPECT_EQ(table_.Update({{{"id", "id + 10"}}, "NOT x < 2"}).metrics["numUpdatedRows"], 1);
  EXPECT_THAT(Read(), ElementsAre("14|3", "1|1", "3|null"));
}

TEST_P(RowEdits, NanIsDeletedAsAboveEveryNumber) {
  Create(RowsOf("x DOUBLE", "[[1.0], [NaN]]"));
  table_.Delete({"x > 5"});
  EXPECT_THAT(Read(), ElementsAre("1"));
}

TEST_P(RowEdits, NamesMatchInAnyCaseAndKeepTheirSpelling) {
  Create(RowsOf("Depth INT, `a.b` INT", "[[1, 1], [2, 2]]"));
  table_.Delete({"depth = 1"});
  table_.Update({{{"a.b", "t.DEPTH * 5"}}, "t.`a.b` = 2", "t"});
  EXPECT_THAT(ColumnTexts(table_.Latest().Scan(), "a.b"), ElementsAre("10"));
  EXPECT_THAT(ColumnTexts(table_.Latest().Scan(), "Depth"), ElementsAre("2"));
}

TEST_P(RowEdits, EveryValueIsComputedFromTheOldRow) {
  Create(RowsOf("a INT, b INT", "[[1, 2]]"));
  table_.Update({{{"a", "b"}, {"b", "a"}}});
  EXPECT_THAT(Read(), ElementsAre("2|1"));
}

TEST_P(RowEdits, ANestedFieldIsSetAndItsSiblingsStay) {
  Create(RowsOf("id INT, s STRUCT<a: INT, t: STRUCT<b: INT, c: INT>>",
                "[[1, [1, [2, 3]]], [2, null], [3, null]]"));
  table_.Update({{{"s.t.b", "id * 100"}}, "id < 3"});
  EXPECT_THAT(Read(), ElementsAre("1|{1, {100, 3}}", "2|{null, {200, null}}", "3|null"));
  EXPECT_THAT([&] { table_.Update({{{"s.t", "NULL"}, {"s.t.c", "1"}}}); },
              Fails(kInvalidArgument, "set twice"));
  EXPECT_THAT([&] { table_.Update({{{"s.t.c", "1"}, {"S", "NULL"}}}); },
              Fails(kInvalidArgument, "set twice"));
}

TEST_P(RowEdits, AValueIsComputedOnlyForTheRowsThatChange) {
  Create(RowsOf("x INT", "[[0], [5]]"));
  table_.Update({{{"x", "10 DIV x"}}, "x <> 0"});
  EXPECT_THAT(Read(), ElementsAre("0", "2"));
}

TEST_P(RowEdits, AnUpdatedPartitionValueMovesTheRow) {
  Create(IdRows({1, 2}, "a"), {"p"});
  table_.Update({{{"p", "'b'"}}, "id = 2"});
  EXPECT_EQ(ReadIds("p = 'b'"), Ids{2});
  EXPECT_EQ(FilesOpenedBy("p = 'b'"), 1);
}

TEST_P(RowEdits, WholePartitionsAreDeletedUnread) {
  Create(IdRows({1, 2}, "a"), {"p"});
  table_.Write(IdRows({3}, "b"));
  table_.Write(IdRows({4}, ""));
  EXPECT_EQ(FilesOpenedDuring(
                [&] { EXPECT_EQ(table_.Delete({"p <> 'b'"}).metrics["numDeletedRows"], 2); }),
            0);
  EXPECT_EQ(ReadIds(), (Ids{3, 4}));
  EXPECT_EQ(FilesOpenedDuring([&] { table_.Delete({}); }), 0);
  EXPECT_THAT(ReadIds(), IsEmpty());
}

TEST_P(RowEdits, OnlyFilesThatHoldAChangedRowAreTouched) {
  Create(IdRows({1, 9}));
  table_.Write(IdRows({4, 5}));
  table_.Write(IdRows({20}));
  EXPECT_EQ(FilesOpenedDuring([&] { table_.Delete({"id = 5"}); }), 2);
  EXPECT_EQ(Actions(3, "remove").size(), 1);
  EXPECT_EQ(Actions(3, "remove")[0]["path"], Actions(1, "add")[0]["path"]);
  EXPECT_FALSE(table_.Delete({"id = 6"}).committed);
}

TEST_P(RowEdits, OtherColumnsAreNotReadWhereNoRowMatches) {
  Create(Counted(0, 200'000));
  // Ids that do not pack into a few bits.
  table_.Update({{{"id", "id * id * id % 1000000007"}}});
  const std::int64_t before = store_->bytes_read();
  EXPECT_FALSE(table_.Update({{{"id", "0"}}, "v % 2 = 1"}).committed);
  EXPECT_LT(store_->bytes_read() - before, Actions(1, "add")[0]["size"].get<std::int64_t>() / 4);
}

TEST_P(RowEdits, AFileThatIsScannedInPartsLosesNoRow) {
  Create(Counted(0, 1'100'000));
  EXPECT_EQ(table_.Delete({"id % 1000 = 7"}).metrics["numDeletedRows"], 1100);
  EXPECT_EQ(table_.Update({{{"v", "id"}}, "id % 1000 IN (7, 8)"}).metrics["numUpdatedRows"], 1100);
  EXPECT_EQ(ReadIds("v = id AND id % 1000 = 8").size(), 1100);
  EXPECT_EQ(Collect(table_.Latest().Scan({.filter = "v = 0"}))->num_rows(), 1'100'000 - 2200);
}

TEST_P(RowEdits, OperationsOfOneTransactionSeeEachOther) {
  Create(Counted(1, 4));
  Transaction work = table_.Begin();
  work.Write(Counted(5, 2));
  work.Delete({"id IN (1, 5)"});
  work.Update({{{"v", "1"}}, "id IN (2, 6)"});
  work.Delete({"id = 3"});
  EXPECT_THAT([&] { work.Update({{{"v", "1 / 0"}}}); }, Fails(kInvalidValue));
  EXPECT_EQ(std::move(work).Commit().version, 1);
  EXPECT_THAT(Read(), ElementsAre("2|1", "4|0", "6|1"));
  EXPECT_THAT(table_.Verify().problems, IsEmpty());
}

TEST_P(RowEdits, AllOrNothingHappensWhereverStorageFails) {
  Create(Counted(1, 3));
  Set(kFeed);
  const Texts files = DataFilesOnDisk();
  for (int step = 0; Open().Latest().version() == 1; ++step) {
    SCOPED_TRACE(step);
    EXPECT_THAT(Read(), ElementsAre("1|0", "2|0", "3|0"));
    EXPECT_EQ(DataFilesOnDisk(), files);
    std::atomic<int> requests = 0;
    store_->before = [&](const Request& request) {
      if (!request.Is("discard") && requests++ == step) throw Error(kStorageFailure, "no space");
    };
    try {
      Open().Update({{{"v", "5"}}, "id = 2"});
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), kStorageFailure);
    }
    store_->before = nullptr;
  }
  EXPECT_THAT(Read(), ElementsAre("1|0", "2|5", "3|0"));
  EXPECT_THAT(Feed(2), ElementsAre("2|0|update_preimage|2", "2|5|update_postimage|2"));
}

TEST_P(RowEdits, TwoEditsOfOneFileDoNotBothCommit) {
  Create(IdRows({1, 2, 3}));
  Transaction first = Open().Begin();
  Transaction second = Open().Begin();
  first.Delete({"id = 1"});
  second.Delete({"id = 3"});
  std::move(first).Commit();
  EXPECT_THAT([&] { std::move(second).Commit(); },
              testing::Throws<Error>(testing::Property(&Error::is_conflict, true)));
  EXPECT_EQ(ReadIds(), (Ids{2, 3}));
}

TEST_P(RowEdits, AnAppendOnlyTableRefusesThem) {
  Create(IdRows({1}));
  Set("delta.appendOnly");
  EXPECT_THAT([&] { table_.Delete({}); }, Fails(kAppendOnly));
  EXPECT_THAT([&] { table_.Update({{{"id", "2"}}}); }, Fails(kAppendOnly));
  EXPECT_THAT([&] { table_.Merge(IdRows({1}), Upsert()); }, Fails(kAppendOnly));
  table_.Merge(IdRows({2}), Upsert());
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
}

using Rewriting = OpsTest;

TEST_F(Rewriting, KeepsTheOrderOfTheRows) {
  table_.Write(IdRows({3, 1, 2, 5}));
  CommitResult result = table_.Update({{{"id", "-id"}}, "id IN (1, 5)"});
  EXPECT_THAT(RowTexts(table_.Latest().Scan()), ElementsAre("3", "-1", "2", "-5"));
  EXPECT_EQ(result.metrics["numCopiedRows"], 2);
}

using WrittenVectors = OpsTest;

TEST_F(WrittenVectors, TheSecondCoversBothRowsAndItsRemoveCarriesTheFirst) {
  table_.Write(IdRows({1, 2, 3, 4, 5, 6}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 2"});
  CommitResult second = table_.Delete({"id = 5"});
  EXPECT_EQ(ReadIds(), (Ids{1, 3, 4, 6}));
  EXPECT_EQ(Actions(2, "remove")[0]["deletionVector"], Actions(1, "add")[0]["deletionVector"]);
  EXPECT_EQ(Actions(2, "add")[0]["deletionVector"]["cardinality"], 2);
  const Json statistics = Json::parse(Actions(2, "add")[0]["stats"].get<std::string>());
  EXPECT_EQ(statistics["numRecords"], 6);
  EXPECT_EQ(statistics["tightBounds"], false);
  EXPECT_EQ(second.metrics["numDeletionVectorsUpdated"], 1);
  EXPECT_EQ(second.metrics["numAddedFiles"], 0);

  Set(kVectors, "false");
  table_.Checkpoint();
  EXPECT_EQ(ReadIds().size(), 4);
  table_.Delete({"id = 1"});
  EXPECT_EQ(ReadIds(), (Ids{3, 4, 6}));
  EXPECT_EQ(Actions(4, "remove")[0]["deletionVector"], Actions(2, "add")[0]["deletionVector"]);
  EXPECT_FALSE(Actions(4, "add")[0].contains("deletionVector"));
}

TEST_F(WrittenVectors, AFileWithoutStatisticsGetsARowCountAndGoesWithItsLastRow) {
  table_.Write(IdRows({1, 2}), {.properties = {{kVectors, "true"}}});
  table_.Write(IdRows({3}));
  for (const Version version : {0, 1})
    EditCommit(version, "add", [](Json& add) { add.erase("stats"); });
  Open().Delete({"id > 1"});
  ASSERT_EQ(Actions(2, "add").size(), 1);
  EXPECT_EQ(Json::parse(Actions(2, "add")[0]["stats"].get<std::string>())["numRecords"], 2);
  Open().Delete({"id = 1"});
  EXPECT_THAT(LiveFiles(), IsEmpty());
}

}  // namespace
}  // namespace fluvial

#include <arrow/compute/api.h>

#include "ops_fixture.h"

namespace fluvial {
namespace {

using enum MergeWhen;
using enum MergeAction;

constexpr const char* kIdAndV = "id BIGINT, v BIGINT";
constexpr Resources kLittleMemory{.memory_budget_bytes = 1 << 20};

using Merging = OpsTest;

TEST_F(Merging, EachRowGoesToTheFirstClauseOfItsKindThatHolds) {
  table_.Write(RowsOf(kIdAndV, "[[1, 10], [2, 20], [3, 30], [4, 40], [5, 50], [6, 60]]"));
  CommitResult result = table_.Merge(
      RowsOf("key INT, w INT", "[[1, -1], [2, 2], [3, null], [7, 7], [8, -8], [9, null]]"),
      {"id = key",
       {{kMatched, kDelete, "w < 0"},
        {kMatched, kUpdate, "w < 100", {{"v", "v + w"}}},
        {kNotMatched, kInsert, "w > 0", {{"id", "key"}, {"v", "w"}}},
        {kNotMatched, kInsert, "w IS NOT NULL", {{"target.id", "-key"}}},
        {kNotMatchedBySource, kUpdate, "v = 40", {{"v", "0"}}},
        {kNotMatchedBySource, kDelete, "v < 60"}}});
  EXPECT_THAT(Read(), ElementsAre("-8|null", "2|22", "3|30", "4|0", "6|60", "7|7"));
  const std::map<std::string, std::int64_t> expected = {
      {"numSourceRows", 6},
      {"numTargetRowsInserted", 2},
      {"numTargetRowsUpdated", 2},
      {"numTargetRowsDeleted", 2},
      {"numTargetRowsMatchedUpdated", 1},
      {"numTargetRowsNotMatchedBySourceDeleted", 1},
      {"numTargetRowsCopied", 2},
      {"numOutputRows", 6}};
  EXPECT_THAT(result.metrics, testing::IsSupersetOf(expected));
}

TEST_F(Merging, NullKeysMatchOnlyWhereTheConditionSaysSo) {
  table_.Write(RowsOf(kIdAndV, "[[null, 1]]"));
  table_.Write(RowsOf(kIdAndV, "[[5, 1]]"));
  table_.Merge(RowsOf(kIdAndV, "[[null, 2], [9, 2]]"), Upsert("target.id <=> source.id"));
  EXPECT_THAT(Read(), ElementsAre("5|1", "9|2", "null|2"));
  table_.Merge(RowsOf(kIdAndV, "[[null, 3]]"), Upsert("target.id IS NOT DISTINCT FROM source.id"));
  table_.Merge(RowsOf(kIdAndV, "[[null, 4]]"), Upsert());
  EXPECT_THAT(Read(), ElementsAre("5|1", "9|2", "null|3", "null|4"));
}

TEST_F(Merging, KeysThatSqlTakesForEqualMatch) {
  table_.Write(RowsOf("id DOUBLE, v INT", "[[NaN, 0], [-0.0, 0], [2.0, 0]]"));
  table_.Merge(RowsOf("id FLOAT, v INT", "[[NaN, 1], [0.0, 1]]"), Upsert());
  table_.Merge(RowsOf("id DECIMAL(4,2), v INT", R"([["2.00", 1]])"), Upsert());
  EXPECT_THAT(ColumnTexts(table_.Latest().Scan(), "v"), ElementsAre("1", "1", "1"));
}

TEST_F(Merging, SeveralMatchesAreAnErrorUnlessAllTheyDoIsDelete) {
  table_.Write(RowsOf(kIdAndV, "[[1, 0], [2, 0]]"));
  const auto twice = [] { return RowsOf(kIdAndV, "[[1, 5], [1, 6]]"); };
  EXPECT_THAT([&] { table_.Merge(twice(), Upsert()); }, Fails(kMultipleMatches, "id = 1"));
  EXPECT_THAT(
      [&] {
        table_.Merge(twice(), {"target.id = source.id", {{kMatched, kDelete, "source.v = 5"}}});
      },
      Fails(kMultipleMatches));
  EXPECT_FALSE(
      table_.Merge(twice(), {"target.id = source.id", {{kNotMatched, kInsert}}}).committed);
  EXPECT_EQ(DataFilesOnDisk().size(), 1);
  EXPECT_EQ(table_.Merge(twice(), {"target.id = source.id", {{kMatched, kDelete}}})
                .metrics["numTargetRowsDeleted"],
            1);
  EXPECT_THAT(Read(), ElementsAre("2|0"));
}

TEST_F(Merging, OneSourceRowMayMatchSeveralTargetRowsByAnyCondition) {
  table_.Write(Counted(1, 6));
  table_.Merge(
      RowsOf("low INT, high INT", "[[1, 2], [4, 5]]"),
      {"id BETWEEN low AND high OR id = high * 3", {{kMatched, kUpdate, {}, {{"v", "low"}}}}});
  EXPECT_THAT(Read(), ElementsAre("1|1", "2|1", "3|0", "4|4", "5|4", "6|1"));
}

TEST_F(Merging, ATermOfOneSideGuardsItsKey) {
  table_.Write(RowsOf("id STRING, v INT", R"([["1", 0], ["n/a", 0]])"));
  table_.Merge(
      RowsOf("id INT", "[[1]]"),
      {"target.id <> 'n/a' AND CAST(target.id AS INT) = source.id", {{kMatched, kDelete}}});
  EXPECT_THAT(Read(), ElementsAre("n/a|0"));
}

TEST_F(Merging, AnEmptySourceLeavesEveryTargetRowUnmatched) {
  table_.Write(Counted(1, 2));
  EXPECT_EQ(
      FilesOpenedDuring([&] { EXPECT_FALSE(table_.Merge(Counted(0, 0), Upsert()).committed); }), 0);
  table_.Merge(Counted(0, 0), {"target.id = source.id", {{kNotMatchedBySource, kDelete}}});
  EXPECT_THAT(Read(), IsEmpty());
}

TEST_F(Merging, AValueThatDoesNotFitIsAnError) {
  table_.Write(RowsOf("id BIGINT, v INT", "[[1, 0]]"));
  EXPECT_THAT([&] { table_.Merge(RowsOf("id BIGINT, v STRING", R"([[1, "abc"]])"), Upsert()); },
              Fails(kInvalidValue, "'v'", "abc"));
  EXPECT_THAT([&] { table_.Merge(RowsOf(kIdAndV, "[[2, 3000000000]]"), Upsert()); },
              Fails(kInvalidValue, "'v'"));
  EXPECT_THAT([&] { table_.Merge(RowsOf("id BIGINT, v DATE", "[[1, 19000]]"), Upsert()); },
              Fails(kSchemaMismatch, "'v'"));
  EXPECT_EQ(table_.Latest().version(), 0);
}

TEST_F(Merging, ClausesThatMakeNoSenseAreRefused) {
  table_.Write(Counted(1, 1));
  const auto merge = [&](const std::string& on, const std::vector<MergeClause>& clauses) {
    return [=, this] { table_.Merge(RowsOf("id INT, w INT", "[]"), {on, clauses}); };
  };
  const std::string on = "target.id = source.id";
  EXPECT_THAT(merge("id = id", {{kMatched, kDelete}}),
              Fails(kInvalidExpression, "target.id or source.id"));
  EXPECT_THAT(merge("t.id = source.id", {{kMatched, kDelete}}),
              Fails(kColumnNotFound, "'t'", "'target'"));
  EXPECT_THAT(merge("source.v = 1", {{kMatched, kDelete}}),
              Fails(kColumnNotFound, "in the source", "'v'"));
  EXPECT_THAT(merge(on, {}), Fails(kInvalidArgument, "no WHEN clause"));
  EXPECT_THAT(merge(on, {{kMatched, kDelete}, {kMatched, kDelete, "w = 1"}}),
              Fails(kInvalidArgument, "never apply"));
  EXPECT_THAT(merge(on, {{kNotMatched, kDelete}}), Fails(kInvalidArgument, "insert"));
  EXPECT_THAT(merge(on, {{kNotMatched, kInsert, "v = 1", {{"id", "id"}}}}),
              Fails(kInvalidExpression, "target's column 'v'"));
  EXPECT_THAT(merge(on, {{kNotMatchedBySource, kUpdate, {}, {{"v", "w"}}}}),
              Fails(kInvalidExpression, "source's column 'w'"));
  EXPECT_THAT(merge(on, {{kMatched, kUpdate}}), Fails(kSchemaMismatch, "no column 'v'"));
}

TEST_F(Merging, EvolutionAddsColumnsAndKeepsNullStructsApartFromStructsOfNulls) {
  table_.Write(RowsOf("id INT, s STRUCT<a: INT>", "[[1, null], [2, [null]], [3, [3]], [4, [4]]]"));
  MergeOptions options = Upsert();
  const auto source = [] {
    return RowsOf(
        "id INT, s STRUCT<a: INT, b: INT>, extra STRING",
        R"([[3, null, "x"], [4, [null, null], "y"], [5, null, null], [6, [null, null], null]])");
  };
  EXPECT_THAT([&] { table_.Merge(source(), options); }, Fails(kSchemaMismatch, "'b'"));
  options.evolve_schema = true;
  table_.Merge(source(), options);
  EXPECT_THAT(Read(), ElementsAre("1|null|null", "2|{null, null}|null", "3|null|x",
                                  "4|{null, null}|y", "5|null|null", "6|{null, null}|null"));

  table_.Merge(RowsOf("id INT, s STRUCT<b: INT>", "[[1, null], [2, [7]], [7, [8]]]"), options);
  table_.Merge(RowsOf("id INT, s STRUCT<a: INT>", "[[2, [6]]]"), options);
  EXPECT_THAT(SortedTexts(table_.Latest().Scan({.filter = "id IN (1, 2, 7)"})),
              ElementsAre("1|null|null", "2|{6, 7}|null", "7|{null, 8}|null"));
}

TEST_F(Merging, EvolutionAddsOnlyWhatIsSetAndWidensOnlyWhereAllowed) {
  table_.Write(RowsOf("id INT", "[[1]]"), {.properties = {{"delta.enableTypeWidening", "true"}}});
  const auto source = [] { return RowsOf("id BIGINT, a INT, b INT", "[[5000000000, 1, 2]]"); };
  const auto inserting = [](std::vector<Assignment> set) {
    return MergeOptions{.on = "target.id = source.id",
                        .clauses = {{kNotMatched, kInsert, {}, std::move(set)}},
                        .evolve_schema = true};
  };
  EXPECT_THAT([&] { table_.Merge(source(), inserting({{"typo", "a"}})); },
              Fails(kColumnNotFound, "typo"));
  table_.Merge(source(), inserting({{"id", "id"}, {"b", "a + b"}}));
  EXPECT_THAT(Read(), ElementsAre("1|null", "5000000000|3"));
}

TEST_F(Merging, OnlyFilesThatMayHoldAKeyOfTheSourceAreRead) {
  for (const std::int64_t first : {0, 100'000, 200'000, 300'000}) table_.Write(Counted(first, 10));
  EXPECT_EQ(
      FilesOpenedDuring([&] { table_.Merge(RowsOf(kIdAndV, "[[1, 1], [300001, 1]]"), Upsert()); }),
      2);
  EXPECT_EQ(FilesOpenedDuring([&] { table_.Merge(Counted(90'000, 20'000), Upsert()); }), 2);
  EXPECT_EQ(ReadIds().size(), 20'030);
}

TEST_F(Merging, IntoDifferentPartitionsBothCommitButNotOfOneNewKey) {
  table_.Write(IdRows({1}, "a"), kByP);
  table_.Write(IdRows({1}, "b"));
  const auto begin = [&](const std::string& partition) {
    Transaction work = Open().Begin();
    work.Merge(IdRows({1, 2}, partition), Upsert("target.id = source.id AND source.p = target.p"));
    return work;
  };
  Transaction first = begin("a");
  Transaction other_partition = begin("b");
  Transaction new_partition = begin("c");
  Transaction same_new_key = begin("c");
  std::move(first).Commit();
  std::move(other_partition).Commit();
  std::move(new_partition).Commit();
  EXPECT_THAT([&] { std::move(same_new_key).Commit(); }, Fails(kConcurrentAppend));
  EXPECT_THAT(Read(), ElementsAre("1|a", "1|b", "1|c", "2|a", "2|b", "2|c"));
}

/// The source is far larger than its share of the memory budget.
class SpilledMerge : public OpsTest, public testing::WithParamInterface<bool> {
 protected:
  SpilledMerge() {
    table_.Write(Counted(0, 60'000), {.properties = {{kVectors, GetParam() ? "true" : "false"},
                                                     {kFeed, "true"},
                                                     {kTracking, "true"}}});
  }
};

INSTANTIATE_TEST_SUITE_P(WithAndWithoutVectors, SpilledMerge, testing::Bool());

TEST_P(SpilledMerge, GivesWhatOneInMemoryDoes) {
  const MergeOptions options{
      "target.id = source.id AND source.id % 7 <> 0",
      {{kMatched, kDelete, "source.id % 3 = 0"},
       {kMatched, kUpdate, "target.id % 5 <> 0", {{"v", "source.id + target.id"}}},
       {kNotMatched, kInsert, "id % 7 <> 0"},
       {kNotMatchedBySource, kUpdate, "id < 100", {{"v", "-1"}}}}};
  const auto ids_before = RowIdsOf(table_.Latest());
  const Table twin(scratch_ / "twin");
  twin.CloneFrom(table_.Latest());
  CommitResult in_memory = twin.Merge(Counted(0, 50'000, 1, 2), options);
  CommitResult spilled = Open(kLittleMemory).Merge(Counted(0, 50'000, 1, 2), options);

  const auto sorted = [](Stream rows) {
    const BatchPtr batch = Collect(std::move(rows));
    const arrow::compute::SortOptions by(
        {arrow::compute::SortKey("id"), arrow::compute::SortKey("v")});
    return Unwrap(arrow::compute::Take(Unwrap(batch->SelectColumns({0, 1})),
                                       Unwrap(arrow::compute::SortIndices(batch, by))))
        .record_batch();
  };
  EXPECT_TRUE(sorted(table_.Latest().Scan())->Equals(*sorted(twin.Latest().Scan())));
  EXPECT_TRUE(sorted(table_.Changes({1}))->Equals(*sorted(twin.Changes({1}))));
  for (const char* name :
       {"numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted"}) {
    EXPECT_GT(spilled.metrics[name], 5000) << name;
    EXPECT_EQ(spilled.metrics[name], in_memory.metrics[name]) << name;
  }
  EXPECT_EQ(RowIdsOf(table_.Latest())[2], ids_before.at(2));
}

TEST_P(SpilledMerge, FindsTwoMatchesHoweverFarApart) {
  EXPECT_THAT(
      [&] {
        Open(kLittleMemory).Merge(Counted(0, 50'001), Upsert("target.id = source.id % 50000"));
      },
      Fails(kMultipleMatches, "id = 0"));
  EXPECT_EQ(
      Open(kLittleMemory).Merge(Counted(0, 50'000, 1), Upsert()).metrics["numTargetRowsUpdated"],
      50'000);
}

TEST_P(SpilledMerge, UpdatesMoreRowsOfOneKeyThanFitInMemory) {
  Open(kLittleMemory)
      .Merge(Counted(0, 50'000, 1),
             {"target.v = source.id",
              {{kMatched, kUpdate, {}, {{"v", "target.id + source.v"}}}, {kNotMatched, kInsert}}});
  EXPECT_EQ(ReadIds("v = id + 1").size(), 60'000);
  EXPECT_EQ(ReadIds().size(), 109'999);
}

TEST_P(SpilledMerge, CopesWithOneKeyForAllRowsAndWithNoKey) {
  table_.Delete({"id >= 3"});
  EXPECT_EQ(
      Open(kLittleMemory)
          .Merge(Counted(-49'999, 50'000), Upsert("target.v = source.v AND target.id <= source.id"))
          .metrics["numTargetRowsInserted"],
      49'999);
  table_.Delete({"id < 0"});
  Open(kLittleMemory)
      .Merge(Counted(0, 50'000, 9),
             {"target.id + source.id = 50000", {{kMatched, kUpdate, {}, {{"v", "source.id"}}}}});
  EXPECT_THAT(Read(), ElementsAre("0|0", "1|49999", "2|49998"));
}

TEST_F(Merging, CountsTheFilesBeforeAndAfterSkipping) {
  for (const std::int64_t first : {0, 10, 20}) table_.Write(Counted(first, 10));
  CommitResult result = table_.Merge(Counted(12, 2), Upsert());
  EXPECT_EQ(result.metrics["numTargetFilesBeforeSkipping"], 3);
  EXPECT_EQ(result.metrics["numTargetFilesAfterSkipping"], 1);
}

}  // namespace
}  // namespace fluvial

#include "base/text.h"
#include "ops_fixture.h"

namespace fluvial {
namespace {

class ConversionTest : public OpsTest {
 protected:
  /// Appends one JSON value and a null to a new table.
  void Append(const std::string& from, const std::string& value, const std::string& to,
              bool converts = true) {
    std::filesystem::remove_all(path_);
    Open().Create({.columns = {{"x", to}}});
    Open().Write(RowsOf("x " + from, "[[" + value + "], [null]]"), {.convert_values = converts});
  }
};

TEST_F(ConversionTest, AWriteTakesWhatLosesNothing) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"DOUBLE", "0.1", "FLOAT", "0.1"},
      {"DOUBLE", "Inf", "FLOAT", "Inf"},
      {"DOUBLE", "0.1", "DECIMAL(3,2)", R"("0.10")"},
      {"FLOAT", "0.1", "DECIMAL(3,2)", R"("0.10")"},
      {"DOUBLE", "1e20", "DECIMAL(21,0)", R"("100000000000000000000")"},
      {"DOUBLE", "null", "DATE", "null"},
      {"DECIMAL(5,2)", R"("7.00")", "INT", "7"},
      {"DECIMAL(5,2)", R"("1.25")", "DOUBLE", "1.25"},
      {"TIMESTAMP", "5", "TIMESTAMP_NTZ", "5"},
      {"DATE", "1", "TIMESTAMP", "86400000000"},
      {"TIMESTAMP_NTZ", "-86400000000", "DATE", "-1"},
      {"STRING", R"("-12")", "SMALLINT", "-12"},
      {"STRING", R"("1e3")", "DOUBLE", "1000"},
      {"STRING", R"("-09007199254740994")", "DOUBLE", "-9007199254740994"},
      {"STRING", R"("0.1")", "FLOAT", "0.1"},
      {"STRING", R"("1970-01-01 00:00:00.000001000")", "TIMESTAMP_NTZ", "1"},
      {"STRING", R"("1.5")", "DECIMAL(3,2)", R"("1.50")"},
      {"STRING", R"("True")", "BOOLEAN", "true"},
      {"STRING", R"("1970-01-03")", "DATE", "2"},
      {"STRING", R"("1970-01-01T01:00:01+01:00")", "TIMESTAMP", "1000000"},
      {"STRING", R"("a")", "BINARY", R"("a")"},
      {"BINARY", R"("a")", "STRING", R"("a")"},
      {"BIGINT", "12", "STRING", R"("12")"},
      {"DATE", "2", "STRING", R"("1970-01-03")"},
      {"BIGINT", "1", "BOOLEAN", "true"},
      {"BOOLEAN", "true", "INT", "1"},
      {"ARRAY<STRING>", "[]", "ARRAY<INT>", "[]"},
      {"ARRAY<STRUCT<B: STRING, a: BIGINT>>", R"([["1", 2], null])",
       "ARRAY<STRUCT<a: INT, b: INT, c: INT>>", "[[2, 1, null], null]"},
      {"MAP<INT, STRING>", R"([[1, "2"]])", "MAP<STRING, INT>", R"([["1", 2]])"}};
  for (const auto& [from, value, to, expected] : cases) {
    SCOPED_TRACE(Join(Texts{from, value, to}));
    EXPECT_THAT([&] { Append(from, value, to, false); }, Fails(kSchemaMismatch));
    Append(from, value, to);
    EXPECT_EQ(Read(), SortedTexts(RowsOf("x " + to, "[[" + expected + "], [null]]")));
  }
}

TEST_F(ConversionTest, AWriteRefusesAValueThatWouldChange) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"DOUBLE", "NaN", "BOOLEAN"},
      {"DOUBLE", "1e39", "FLOAT"},
      {"DOUBLE", "0.125", "DECIMAL(3,2)"},
      {"DOUBLE", "1e-50", "DECIMAL(3,2)"},
      {"DOUBLE", "Inf", "DECIMAL(3,2)"},
      {"DOUBLE", "1.0", "DATE"},
      {"DECIMAL(5,2)", R"("1.50")", "INT"},
      {"TIMESTAMP", "1", "DATE"},
      {"STRING", R"("abc")", "INT"},
      {"STRING", R"("")", "INT"},
      {"STRING", R"("1e999")", "DOUBLE"},
      {"STRING", R"("1d")", "DOUBLE"},
      {"STRING", R"("1.234")", "DECIMAL(3,2)"},
      {"STRING", R"("2024")", "DATE"},
      {"STRING", R"("2024-01-01 10:00")", "DATE"},
      {"STRING", R"("2024-01-01 soon")", "DATE"},
      {"STRING", R"("2024-01-01T10:00:00+02:00")", "TIMESTAMP_NTZ"},
      {"STRING", R"("2024-01-01T10:00:00Z")", "TIMESTAMP_NTZ"},
      {"STRING", R"("2024-01-01T02:00:00+02:00")", "DATE"},
      {"STRING", R"("2024-01-01 10:00:00.000000001")", "TIMESTAMP"},
      {"STRING", R"("9007199254740993")", "DOUBLE"},
      {"STRING", R"("-16777217")", "FLOAT"},
      {"STRING", R"("1e-60")", "FLOAT"},
      {"DOUBLE", "1e-60", "FLOAT"},
      {"BIGINT", "2", "BOOLEAN"},
      {"ARRAY<STRING>", R"(["1", "1.5"])", "ARRAY<INT>"}};
  for (const auto& [from, value, to] : cases) {
    EXPECT_THAT([&] { Append(from, value, to); }, Fails(kInvalidValue, "'x")) << value << to;
    EXPECT_EQ(Open().Latest().version(), 0);
    EXPECT_THAT(DataFilesOnDisk(), IsEmpty());
  }
  EXPECT_THAT([&] { Append("DOUBLE", "3.0", "INT"); }, Fails(kSchemaMismatch));
  EXPECT_THAT([&] { Append("DECIMAL(5,2)", R"("1.50")", "DECIMAL(2,1)"); }, Fails(kSchemaMismatch));
  EXPECT_THAT([&] { Append("TIMESTAMP_NTZ", "5", "TIMESTAMP"); }, Fails(kSchemaMismatch));
  EXPECT_THAT([&] { Append("DATE", "1", "BIGINT"); }, Fails(kSchemaMismatch));
  EXPECT_THAT([&] { Append("BIGINT", "1", "TIMESTAMP"); }, Fails(kSchemaMismatch));
  EXPECT_THAT([&] { Append("MAP<STRING, INT>", "[]", "MAP<INT, INT>"); }, Fails(kSchemaMismatch));
}

TEST_F(ConversionTest, ConvertedValuesArePartitionedAndFollowTheRules) {
  table_.Create({.columns = {{"id", "BIGINT", false},
                             {"day", "DATE"},
                             {.name = "next", .type = "BIGINT", .generated_as = "id + 1"}},
                 .partition_by = {"day"}});
  const auto append = [&](std::string_view json) {
    table_.Write(RowsOf("id STRING, day STRING", json), {.convert_values = true});
  };
  append(R"([["1", "2025-1-2"]])");
  EXPECT_THAT(Read(), ElementsAre("1|2025-01-02|2"));
  EXPECT_THAT(LiveFiles(), ElementsAre(HasSubstr("day=2025-01-02/")));
  EXPECT_THAT([&] { append("[[null, null]]"); }, Fails(kConstraintViolated));
}

TEST_F(ConversionTest, UpdatesAndMergesCastOrGiveNull) {
  table_.Create({.columns = {{"id", "BIGINT", false}, {"n", "INT"}, {"day", "DATE"}}});
  table_.Write(IdRows({1}));
  table_.Update({.set = {{"n", "'5'"}, {"day", "'2025-01-02'"}}});
  EXPECT_THAT(Read(), ElementsAre("1|5|2025-01-02"));
  EXPECT_THAT([&] { table_.Update({.set = {{"n", "'abc'"}}}); }, Fails(kInvalidValue));
  EXPECT_THAT([&] { table_.Update({.set = {{"id", "'abc'"}}, .null_on_failed_cast = true}); },
              Fails(kConstraintViolated));
  table_.Update({.set = {{"n", "id + 3000000000"}}, .null_on_failed_cast = true});
  EXPECT_THAT(Read(), ElementsAre("1|null|2025-01-02"));

  MergeOptions options = Upsert();
  const auto merge = [&] {
    table_.Merge(RowsOf("id DOUBLE, n STRING, day DOUBLE", R"([[1, "7", null], [2, "abc", null]])"),
                 options);
  };
  EXPECT_THAT(merge, Fails(kSchemaMismatch, "'day'"));
  options.convert_values = true;
  EXPECT_THAT(merge, Fails(kInvalidValue, "'abc'"));
  options.null_on_failed_cast = true;
  merge();
  EXPECT_THAT(Read(), ElementsAre("1|7|null", "2|null|null"));
}

TEST_F(ConversionTest, AMergeKeepsTheLossyCastsOfSql) {
  table_.Create(
      {.columns = {
           {"id", "BIGINT"}, {"d", "DECIMAL(2,1)"}, {"b", "BOOLEAN"}, {"t", "TIMESTAMP_NTZ"}}});
  MergeOptions options = Upsert();
  options.convert_values = true;
  table_.Merge(RowsOf("id DOUBLE, d DOUBLE, b INT, t STRING",
                      R"([[1.5, 1.26, 5, "1970-01-01T00:00:01+02:00"]])"),
               options);
  EXPECT_EQ(Read(), SortedTexts(RowsOf("id BIGINT, d DECIMAL(2,1), b BOOLEAN, t TIMESTAMP_NTZ",
                                       R"([[1, "1.3", true, 1000000]])")));
}

TEST_F(ConversionTest, OnlyThePartThatFailsBecomesNullButNeverAKey) {
  table_.Write(RowsOf("m MAP<INT, INT>", "[[[]]]"));
  const auto set = [&](const char* value) {
    table_.Update({.set = {{"m", value}}, .null_on_failed_cast = true});
  };
  set("map('1', 'x', '2', '3')");
  EXPECT_EQ(Read(), SortedTexts(RowsOf("m MAP<INT, INT>", "[[[[1, null], [2, 3]]]]")));
  EXPECT_THAT([&] { set("map('x', '1')"); }, Fails(kInvalidValue));
}

}  // namespace
}  // namespace fluvial

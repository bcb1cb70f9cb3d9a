#include <filesystem>
#include <random>

#include <arrow/compute/api.h>

#include "expr/expression.h"
#include "protocol/arrow_types.h"
#include "table_fixture.h"

namespace fluvial {
namespace {

using arrow::field;

class Skipping : public TableTest {
 protected:
  /// Appends one file with the columns `id` and `x`.
  void Append(const ArrowTypePtr& type, std::string_view rows) {
    table_.Write(Rows({field("id", arrow::int64()), field("x", type)}, rows));
  }

  Json Statistics(Version version) const {
    return Json::parse(Actions(version, "add")[0]["stats"].get<std::string>());
  }

  /// As another writer might have logged them.
  void SetBounds(std::string_view min, std::string_view max) const {
    EditCommit(0, "add", [&](Json& add) {
      add["stats"] = std::format(
          R"({{"numRecords":{},"minValues":{{"x":{}}},"maxValues":{{"x":{}}},"nullCount":{{"x":0}}}})",
          Statistics(0)["numRecords"].get<int>(), min, max);
    });
  }
};

TEST_F(Skipping, PartitionsAndFilesThatCannotMatchAreNotOpened) {
  table_.Write(IdRows({1, 2}, "a"), kByP);
  table_.Write(IdRows({3, 4}, "a"));
  table_.Write(IdRows({1, 9}, "b"));
  EXPECT_EQ(FilesOpenedBy("upper(p) = 'B'"), 1);
  EXPECT_EQ(FilesOpenedBy("id > 2"), 2);
  EXPECT_EQ(FilesOpenedBy("p = 'a' AND id = 3"), 1);
  EXPECT_EQ(FilesOpenedBy("p = 'b' OR id = 3"), 2);
  EXPECT_EQ(FilesOpenedBy("id IS NULL"), 0);
}

TEST_F(Skipping, OnlyTheRowGroupsAndColumnsThatAreNeededAreRead) {
  Json rows = Json::array();
  std::mt19937_64 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int id = 0; id < 40'000; ++id)
    rows.push_back({id, std::format("{:x}{:x}{:x}", random(), random(), random())});
  Open({.memory_budget_bytes = 1 << 20})
      .Write(Rows({field("id", arrow::int64()), field("x", arrow::utf8())}, rows.dump()));
  ASSERT_EQ(DataFilesOnDisk().size(), 1);
  const Snapshot snapshot = table_.Latest();
  const auto bytes_for = [&](const ScanOptions& options, std::int64_t expected_rows) {
    const std::int64_t before = store_->bytes_read();
    EXPECT_EQ(Collect(snapshot.Scan(options))->num_rows(), expected_rows);
    return store_->bytes_read() - before;
  };
  const std::int64_t everything = bytes_for({}, 40'000);
  EXPECT_LT(bytes_for({.filter = "id = 30000"}, 1), everything / 8);
  EXPECT_LT(bytes_for({.columns = Texts{"id"}}, 40'000), everything / 4);
  EXPECT_LT(bytes_for({.columns = Texts{}}, 40'000), everything / 20);
  EXPECT_LT(bytes_for({.limit = 3}, 3), everything / 4);
  EXPECT_EQ(Statistics(0)["minValues"]["id"], 0);
  EXPECT_EQ(Statistics(0)["maxValues"]["id"], 39'999);
}

TEST_F(Skipping, ATimestampMaximumCutToMillisecondsLosesNoRow) {
  for (const bool zoned : {true, false}) {
    std::filesystem::remove_all(path_);
    Append(arrow::timestamp(arrow::TimeUnit::MICRO, zoned ? "UTC" : ""),
           zoned ? R"([[1, "2024-01-01 09:15:00.250700Z"]])"
                 : R"([[1, "2024-01-01 09:15:00.250700"]])");
    EXPECT_EQ(Statistics(0)["maxValues"]["x"],
              std::string("2024-01-01T09:15:00.250700") + (zoned ? "Z" : ""));
    const std::string cut =
        zoned ? R"("2024-01-01T09:15:00.250Z")" : R"("2024-01-01T09:15:00.250")";
    SetBounds(cut, cut);
    EXPECT_EQ(ReadIds("x > '2024-01-01 09:15:00.250300'"), Ids{1});
    Open().Checkpoint();
    EXPECT_EQ(ReadIds("x > '2024-01-01 09:15:00.250300'"), Ids{1});
    EXPECT_EQ(FilesOpenedBy("x > '2024-01-01 09:15:00.252'"), 0);
  }
}

TEST_F(Skipping, AShortenedStringMaximumLosesNoRow) {
  const std::string prefix(32, 'm');
  const std::string value = prefix + "🌊";
  Append(arrow::utf8(), Json{{1, value}}.dump());
  EXPECT_EQ(Statistics(0)["minValues"]["x"], prefix);
  EXPECT_EQ(Statistics(0)["maxValues"]["x"], std::string(31, 'm') + "n");
  EXPECT_EQ(ReadIds("x = '" + value + "'"), Ids{1});
  for (const std::string& foreign_max : {prefix, prefix + "\uFFFD"}) {
    SetBounds(Json(prefix).dump(), Json(foreign_max).dump());
    EXPECT_EQ(ReadIds("x = '" + value + "'"), Ids{1});
    EXPECT_EQ(FilesOpenedBy("x = 'n'"), 0);
  }
}

TEST_F(Skipping, NanIsAboveAnyLoggedMaximum) {
  Append(arrow::float64(), "[[1, 1.0], [2, NaN]]");
  EXPECT_FALSE(Statistics(0)["maxValues"].contains("x"));
  EXPECT_EQ(ReadIds("x > 5"), Ids{2});
  SetBounds("1.0", "1.0");
  EXPECT_EQ(ReadIds("x > 5"), Ids{2});
  Open().Write(IdRows({}), ReplaceWhere("x > 5"));
  EXPECT_EQ(ReadIds(), Ids{1});
  EXPECT_EQ(FilesOpenedBy("x > 5"), 0);
}

TEST_F(Skipping, InfinityLeavesValidJsonAndNoBound) {
  Append(arrow::float64(), "[[1, 2.0], [2, Inf]]");
  EXPECT_EQ(Statistics(0)["minValues"]["x"], 2.0);
  EXPECT_FALSE(Statistics(0)["maxValues"].contains("x"));
  EXPECT_EQ(ReadIds("x > 9"), Ids{2});
}

TEST_F(Skipping, DecimalBoundsKeepEveryDigit) {
  Append(arrow::decimal128(19, 2), R"([[1, "12345678901234567.89"]])");
  EXPECT_THAT(Actions(0, "add")[0]["stats"].get<std::string>(),
              testing::HasSubstr(R"("x":12345678901234567.89})"));
  EXPECT_EQ(ReadIds("x = 12345678901234567.89"), Ids{1});
  SetBounds("1.2345678901234568e16", "1.2345678901234568e16");
  EXPECT_EQ(ReadIds("x = 12345678901234567.89"), Ids{1});
  EXPECT_EQ(FilesOpenedBy("x = 1.5"), 0);
}

TEST_F(Skipping, BoundsSayNothingOfNullsAndAbsentStatisticsNothingAtAll) {
  Append(arrow::int32(), "[[1, 3], [2, null]]");
  for (const char* statistics : {R"({"numRecords":1})", "{not json",
                                 R"({"minValues":{"x":"?"},"nullCount":{"x":-1}})", ""}) {
    Append(arrow::int32(), "[[3, null]]");
    EditCommit(table_.Latest().version(), "add", [&](Json& add) { add["stats"] = statistics; });
  }
  EXPECT_EQ(ReadIds("x IS NULL"), (Ids{2, 3, 3, 3, 3}));
}

TEST_F(Skipping, ATermThatIsNotUnderstoodRulesNothingOut) {
  Append(arrow::utf8(), R"([[1, "ab"], [1, "c"]])");
  Append(arrow::utf8(), R"([[5, "ab"]])");
  EXPECT_EQ(FilesOpenedBy("id < 2 AND length(x) = 2"), 1);
  EXPECT_EQ(ReadIds("id < 2 AND length(x) = 2"), Ids{1});
  EXPECT_EQ(ReadIds("id < 2 OR length(x) = 2"), (Ids{1, 1, 5}));
  EXPECT_EQ(ReadIds("NOT (id > 2 AND length(x) = 1)"), (Ids{1, 1, 5}));
}

TEST_F(Skipping, AFloatBoundStillHoldsOnceTheColumnIsADouble) {
  Append(arrow::float32(), "[[1, 1.1], [2, 1.1]]");
  SetBounds("1.1", "1.1");
  EditCommit(0, "metaData", [](Json& metadata) {
    Json schema = Json::parse(metadata["schemaString"].get<std::string>());
    schema["fields"][1]["type"] = "double";
    schema["fields"][1]["metadata"]["delta.typeChanges"] = {
        {{"fromType", "float"}, {"toType", "double"}}};
    metadata["schemaString"] = schema.dump();
  });
  EXPECT_EQ(ReadIds("x = CAST(1.1F AS DOUBLE)"), (Ids{1, 2}));
}

TEST_F(Skipping, PropertiesChooseTheIndexedColumns) {
  const arrow::FieldVector fields = {
      field("a.b", arrow::int64()), field("l", arrow::list(arrow::int32())),
      field("a", arrow::struct_({field("b", arrow::int64()), field("c", arrow::boolean())}))};
  table_.Write(Rows(fields, "[[1, [], [2, true]], [3, null, null]]"));
  EXPECT_EQ(
      Statistics(0),
      Json::parse(
          R"({"numRecords":2,"minValues":{"a.b":1,"a":{"b":2}},"maxValues":{"a.b":3,"a":{"b":2}},
                                           "nullCount":{"a.b":0,"a":{"b":1,"c":1}}})"));
  EXPECT_EQ(FilesOpenedBy("a.b = 1"), 0);
  EXPECT_EQ(FilesOpenedBy("`a.b` = 1"), 1);
  table_.Write(Rows(fields, "[[1, [], [2, true]]]"),
               {.properties = {{"delta.dataSkippingNumIndexedCols", "2"}}});
  EXPECT_EQ(Statistics(1)["minValues"], Json::parse(R"({"a.b":1})"));
  table_.Write(Rows(fields, "[[1, [], [2, true]]]"),
               {.properties = {{"delta.dataSkippingStatsColumns", "A"}}});
  EXPECT_EQ(Statistics(2)["minValues"], Json::parse(R"({"a":{"b":2}})"));
}

/// Values around the edges of a type, as Arrow's JSON and as SQL.
struct EdgeValues {
  ArrowTypePtr type;
  std::vector<std::pair<std::string, std::string>> values;
};

std::vector<EdgeValues> Edges(bool for_partitions) {
  const auto same = [](const Texts& texts, std::string_view json_form, std::string_view sql_form) {
    std::vector<std::pair<std::string, std::string>> values = {{"null", "NULL"}};
    for (const std::string& text : texts) {
      values.emplace_back(std::vformat(json_form, std::make_format_args(text)),
                          std::vformat(sql_form, std::make_format_args(text)));
    }
    return values;
  };
  const std::string stem(32, 'z');
  return {
      {arrow::int8(), same({"-128", "-1", "0", "127"}, "{}", "{}")},
      {arrow::int64(),
       same({"-9223372036854775807", "0", "9007199254740993", "9223372036854775807"}, "{}", "{}")},
      {arrow::float32(), same({"-Infinity", "-0.0", "0.0", "0.1", "3e38", "Infinity", "NaN"}, "{}",
                              "CAST('{}' AS FLOAT)")},
      {arrow::float64(), same({"-Infinity", "-0.0", "0.0", "5e-324", "0.1", "Infinity", "NaN"},
                              "{}", "CAST('{}' AS DOUBLE)")},
      {arrow::decimal128(5, 2), same({"-999.99", "0.00", "0.01", "999.99"}, R"("{}")", "{}")},
      {arrow::decimal128(38, 1),
       same({"-1.5", "0.0", std::string(37, '9') + ".8", std::string(37, '9') + ".9"}, R"("{}")",
            "{}")},
      {arrow::utf8(),
       same({"a", "é", stem, stem + "a", stem + "🌊", "\U0010FFFF", "z\uFFFD"}, R"("{}")", "'{}'")},
      {arrow::boolean(), same({"true", "false"}, "{}", "{}")},
      {arrow::date32(), same({for_partitions ? "-719162" : "-800000", "-1", "0",
                              for_partitions ? "2932896" : "3000000"},
                             "{}", "date_add(DATE '1970-01-01', {})")},
      {arrow::timestamp(arrow::TimeUnit::MICRO),
       same({"1969-12-31 23:59:59.999999", "1970-01-01 00:00:00", "2024-01-01 00:00:00.000001",
             "9999-12-31 23:59:59.999999"},
            R"("{}")", "TIMESTAMP_NTZ '{}'")},
  };
}

TEST_F(Skipping, AFilteredReadEqualsAFullReadFilteredAfterwards) {
  std::mt19937 random(11);  // NOLINT(bugprone-random-generator-seed)
  for (const bool partitioned : {false, true}) {
    for (const EdgeValues& edges : Edges(partitioned)) {
      std::filesystem::remove_all(path_);
      for (int id = 0; id < 16; id += 2) {
        const auto pick = [&] { return edges.values[random() % edges.values.size()].first; };
        table_.Write(Rows({field("id", arrow::int64()), field("x", edges.type)},
                          std::format("[[{}, {}], [{}, {}]]", id, pick(), id + 1, pick())),
                     {.partition_by = partitioned ? Texts{"x"} : Texts{}});
      }
      const Snapshot snapshot = Open().Latest();
      const BatchPtr all = Collect(snapshot.Scan());
      for (const auto& [json, literal] : edges.values) {
        for (const char* comparison : {"=", "<>", "<", "<=", ">", ">=", "<=>"}) {
          for (const char* negation : {"", "NOT"}) {
            const std::string filter = std::format("{} (x {} {})", negation, comparison, literal);
            const auto matches = expr::BoundExpression::BindCondition(
                                     expr::Expression::Parse(filter, expr::Dialect::kUser),
                                     FromArrowSchema(*all->schema()))
                                     .Matches(*all);
            ASSERT_EQ(SortedIds(snapshot.Scan({.filter = filter})),
                      SortedIds(Internals::MakeStream(
                          Unwrap(arrow::compute::Filter(all, matches)).record_batch())))
                << edges.type->ToString() << ": " << filter;
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace fluvial

#include <algorithm>
#include <format>
#include <random>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "evaluation.h"
#include "protocol/arrow_types.h"
#include "statistics.h"
#include "support/arrays.h"

namespace fluvial::expr {
namespace {

constexpr int kSeeds = 20;
constexpr int kConditionsPerSeed = 200;
constexpr int kGroups = 30;
constexpr int kRowsPerGroup = 3;

using Texts = std::vector<std::string>;

struct Column {
  Field field;
  Texts values;    ///< JSON, ascending.
  Texts operands;  ///< SQL that reads it.
  Texts literals;  ///< SQL to compare it with.
};

/// The first is the partition column.
std::vector<Column> Columns() {
  using enum TypeKind;
  const Texts numbers = {"-1", "0",    "1",   "2",    "3",    "1.5",  "-0.0D",
                         "2L", "0.1F", "0.1", "1.25", "1e30", "NULL", "'nan'::double"};
  const Texts times = {"'1970-01-01'", "DATE '1970-01-02'", "TIMESTAMP '1970-01-01 12:00:00'"};
  return {
      {{"p", {kInteger}}, {"0", "1", "2"}, {"p", "p % 2", "p + i"}, numbers},
      {{"i", {kShort}}, {"-1", "0", "1", "2", "3"}, {"i", "i::float", "-i", "i::double"}, numbers},
      {{"f", {kFloat}}, {"-Inf", "-0.0", "0.0", "0.1", "2", "NaN"}, {"f", "f::double"}, numbers},
      {{"d", Type::Decimal(5, 2)},
       {R"("-1.00")", R"("0.10")", R"("1.25")", R"("1.50")", R"("200.00")"},
       {"d", "d::int", "d::decimal(5,1)", "TRY_CAST(d AS TINYINT)"},
       numbers},
      {{"s", {kString}},
       {R"("")", R"("a")", R"("ab")", R"("ab🌊")", R"("b")", R"("é")"},
       {"s", "s", "upper(s)"},
       {"''", "'a'", "'ab'", "'ac'", "'é'", "NULL"}},
      {{"t", {kTimestamp}}, {"-1", "0", "43200000000", "86400000000"}, {"t", "date(t)"}, times},
      {{"day", {kDate}}, {"-1", "0", "1", "2"}, {"day", "day::timestamp"}, times},
      {{"b", {kBoolean}}, {"false", "true"}, {"b"}, {"TRUE", "FALSE", "NULL"}},
  };
}

ArrayPtr ArrayOfTexts(const ArrowTypePtr& type, const Texts& json) {
  return ArrayOf(type, "[" + Join(json) + "]");
}

std::shared_ptr<arrow::Int64Array> CountsOfTexts(const Texts& json) {
  return std::static_pointer_cast<arrow::Int64Array>(ArrayOfTexts(arrow::int64(), json));
}

/// Rows in groups, true but incomplete statistics of them, and conditions over them.
class RandomTable {
 public:
  explicit RandomTable(int seed) : random_(seed) {
    arrow::ArrayVector arrays;
    for (const Column& column : columns_) {
      arrays.push_back(arrays.empty() ? AddPartitionColumn(column) : AddDataColumn(column));
      schema.children.push_back(column.field);
    }
    rows = arrow::RecordBatch::Make(ToArrowSchema(schema), arrays[0]->length(), arrays);
    Texts row_counts(kGroups);
    for (std::string& count : row_counts) count = MaybeUnknown(std::to_string(kRowsPerGroup));
    statistics.groups = kGroups;
    statistics.row_counts = CountsOfTexts(row_counts);
  }

  std::string Condition(int depth) {
    if (depth == 0 || Below(4) == 0) return Test();
    const std::string left = Condition(depth - 1);
    if (Below(3) == 0) {
      return "(" + left + ") " + Pick({"IS TRUE", "IS NOT TRUE", "IS FALSE", "IS NULL", "= FALSE"});
    }
    const std::string connective = Pick({") AND (", ") OR (", ") AND NOT (", ") OR NOT ("});
    const std::string both = "(" + left + connective + Condition(depth - 1) + ")";
    return Below(3) == 0 ? "NOT (" + both + ")" : both;
  }

  Schema schema = Type::Struct({});
  BatchPtr rows;
  Statistics statistics;

 private:
  std::size_t Below(std::size_t bound) { return random_() % bound; }
  std::string Pick(const Texts& texts) { return texts[Below(texts.size())]; }
  std::string MaybeUnknown(const std::string& json) { return Below(8) == 0 ? "null" : json; }

  std::string Test() {
    const Column& column = columns_[Below(columns_.size())];
    const std::string operand = Pick(column.operands);
    const std::string first = Pick(column.literals);
    const std::string second = Pick(column.literals);
    const std::string maybe_not = Pick({"", "NOT "});
    const std::string comparison = Pick({"=", "<>", "<", "<=", ">", ">=", "<=>"});
    Texts tests = {
        std::format("{}{} {} {}", maybe_not, operand, comparison, first),
        std::format("{}{} {} {}", maybe_not, first, comparison, operand),
        std::format("{} {}IN ({}, {})", operand, maybe_not, first, second),
        std::format("{} {}BETWEEN {} AND {}", operand, maybe_not, first, second),
        std::format("{} IS {}NULL", operand, maybe_not),
    };
    if (operand == "b") tests.push_back(maybe_not + operand);
    if (operand == "s") {
      tests.push_back(std::format("{}startswith(s, {})", maybe_not, first));
      tests.push_back(std::format("s {}LIKE '{}'", maybe_not, Pick({"a%", "ab%", "a_", "a", "%"})));
    }
    return Pick(tests);
  }

  ArrayPtr AddPartitionColumn(const Column& column) {
    Texts constants;
    Texts values;
    for (int group = 0; group < kGroups; ++group) {
      constants.push_back(MaybeUnknown(Pick(column.values)));
      values.insert(values.end(), kRowsPerGroup, constants.back());
    }
    const ArrowTypePtr type = ToArrowType(column.field.type);
    statistics.constants[0] = ArrayOfTexts(type, constants);
    return ArrayOfTexts(type, values);
  }

  /// Values close to one another, so that bounds have something to tell.
  Texts GroupValues(const Column& column) {
    const std::size_t lowest = Below(column.values.size());
    const std::size_t nulls_in_four = Below(2) * Below(5);
    Texts values(kRowsPerGroup, "null");
    for (std::string& value : values) {
      if (Below(4) < nulls_in_four) continue;
      value = column.values[std::min(lowest + Below(3), column.values.size() - 1)];
    }
    return values;
  }

  ArrayPtr AddDataColumn(const Column& column) {
    Texts values;
    Texts mins;
    Texts maxes;
    Texts null_counts;
    Texts nan_counts;
    for (int group = 0; group < kGroups; ++group) {
      const Texts own = GroupValues(column);
      values.append_range(own);
      Texts present = column.values;
      std::erase_if(present, [&](const std::string& value) {
        return value == "NaN" || !std::ranges::contains(own, value);
      });
      mins.push_back(MaybeUnknown(present.empty() ? "null" : present.front()));
      maxes.push_back(MaybeUnknown(present.empty() ? "null" : present.back()));
      null_counts.push_back(MaybeUnknown(std::to_string(std::ranges::count(own, "null"))));
      nan_counts.push_back(MaybeUnknown(std::to_string(std::ranges::count(own, "NaN"))));
    }
    const ArrowTypePtr type = ToArrowType(column.field.type);
    statistics.bounds[{static_cast<int>(schema.children.size())}] = {
        ArrayOfTexts(type, mins), ArrayOfTexts(type, maxes), CountsOfTexts(null_counts),
        CountsOfTexts(nan_counts)};
    return ArrayOfTexts(type, values);
  }

  std::mt19937 random_;
  std::vector<Column> columns_ = Columns();
};

TEST(RandomConditions, SkipManyGroupsButNeverOneWithAMatch) {
  int without_match = 0;
  int skipped = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    RandomTable table(seed);
    for (int i = 0; i < kConditionsPerSeed; ++i) {
      const std::string sql = table.Condition(i % 4);
      const BoundExpression condition = Bound(sql, table.schema);
      const auto kept = table.statistics.MayMatchOnce(condition);
      const auto matches = condition.Matches(*table.rows);
      for (std::int64_t group = 0; group < kGroups; ++group) {
        const arrow::BooleanArray own(matches->data()->Slice(group * kRowsPerGroup, kRowsPerGroup));
        const bool has_match = own.true_count() > 0;
        ASSERT_TRUE(kept[group] == 1 || !has_match)
            << "seed " << seed << ", group " << group << ": " << sql;
        without_match += has_match ? 0 : 1;
        skipped += 1 - kept[group];
      }
    }
  }
  EXPECT_GT(skipped, without_match / 2);
}

TEST(RandomConditions, MeanTheSameAfterToSqlInBothDialects) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    RandomTable table(seed);
    for (int i = 0; i < kConditionsPerSeed / 4; ++i) {
      const std::string sql = table.Condition(3);
      SCOPED_TRACE(std::format("seed {}: {}", seed, sql));
      const std::string printed = Expression::Parse(sql, Dialect::kUser).ToSql();
      ASSERT_EQ(Expression::Parse(printed, Dialect::kStored).ToSql(), printed);
      ASSERT_TRUE(Bound(printed, table.schema)
                      .Evaluate(*table.rows)
                      ->Equals(Bound(sql, table.schema).Evaluate(*table.rows)));
    }
  }
}

}  // namespace
}  // namespace fluvial::expr

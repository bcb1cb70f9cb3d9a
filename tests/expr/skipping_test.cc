#include "expr/skipping.h"

#include <algorithm>
#include <numeric>
#include <string>

#include <arrow/array.h>
#include <arrow/scalar.h>
#include <gmock/gmock.h>

#include "evaluation.h"
#include "protocol/arrow_types.h"
#include "statistics.h"
#include "support/arrays.h"

namespace fluvial::expr {
namespace {

using enum TypeKind;

std::shared_ptr<arrow::Int64Array> Counts(std::string_view json) {
  return std::static_pointer_cast<arrow::Int64Array>(ArrayOf(arrow::int64(), json));
}

/// Groups of ten rows with the data column x, and others of which nothing is known.
class Skipping : public testing::Test {
 protected:
  void Describe(const Type& type, std::string_view min, std::string_view max) {
    schema_.children[0].type = type;
    x().min = ArrayOf(ToArrowType(type), min);
    x().max = ArrayOf(ToArrowType(type), max);
    statistics_.groups = x().min->length();
    statistics_.row_counts = std::static_pointer_cast<arrow::Int64Array>(
        Unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(10), statistics_.groups)));
  }

  ColumnBounds& x() { return statistics_.bounds[{0}]; }

  /// Expects a digit for each group: 1 if it is kept.
  void ExpectKept(std::initializer_list<Example> examples) {
    for (const auto& [sql, expected] : examples) {
      std::string kept;
      for (const std::uint8_t flag : statistics_.MayMatchOnce(Bound(sql, schema_))) {
        kept += std::to_string(flag);
      }
      EXPECT_EQ(kept, expected) << sql.substr(0, 100);
    }
  }

  Schema schema_ = Type::Struct({{"x", {kInteger}},
                                 {"p", {kInteger}},
                                 {"other", {kInteger}},
                                 {"s", Type::Struct({{"a", {kLong}}, {"b", {kLong}}})}});
  Statistics statistics_;
};

TEST_F(Skipping, ComparesLiteralsWithBounds) {
  Describe({kInteger}, "[1, 5, 6, null, 8]", "[4, 5, 9, 3, null]");
  ExpectKept({
      {"x = 5", "01000"},
      {"x <> 5", "10111"},
      {"x < 5", "10010"},
      {"5 >= x", "11010"},
      {"x > 9", "00001"},
      {"NOT x < 5", "01101"},
      {"x BETWEEN 4 AND 6", "11100"},
      {"x NOT BETWEEN 1 AND 5", "00111"},
      {"x IN (0, 7)", "00110"},
      {"x NOT IN (5, 6)", "10111"},
      {"x NOT IN (5, NULL)", "00000"},
      {"x = NULL", "00000"},
      {"x = 2 + 3", "01000"},
      {"(x > 5) IS TRUE", "00101"},
  });
}

TEST_F(Skipping, SeesThroughCastsThatKeepOrder) {
  Describe({kInteger}, "[1, 10]", "[9, 300]");
  ExpectKept({
      {"x = '10'", "01"},
      {"x > 9.5", "01"},
      {"x < 9.5D", "10"},
      {"x > 3000000000", "00"},
      {"x::tinyint > 100", "01"},
      {"x::string < '2'", "11"},
      {"TRY_CAST(x AS TINYINT) IS NULL", "11"},
  });
  Describe({kTimestamp}, R"(["2024-03-01 10:00:00", "2024-03-02"])",
           R"(["2024-03-01 11:00:00", "2024-03-03"])");
  ExpectKept({{"date(x) = '2024-03-01'", "10"}, {"x > DATE '2024-03-02'", "01"}});
}

TEST_F(Skipping, TrustsANullCountOnlyIfItIsNoneOrAll) {
  Describe({kInteger}, "[3, 3, null, null]", "[3, 3, null, null]");
  x().null_count = Counts("[0, 4, 10, null]");
  ExpectKept({
      {"x IS NULL", "0111"},
      {"x IS NOT NULL", "1101"},
      {"x = 3", "1101"},
      {"x <> 3", "0001"},
      {"x <=> 3", "1101"},
      {"NOT x <=> 3", "0111"},
      {"x <=> NULL", "0111"},
  });
  statistics_.row_counts = nullptr;
  ExpectKept({{"x IS NOT NULL", "1111"}});
}

TEST_F(Skipping, AllowsForNanAboveTheMaximum) {
  Describe({kDouble}, "[1, 1, 1, NaN]", "[2, 2, 2, NaN]");
  x().nan_count = Counts("[0, 1, null, 0]");
  ExpectKept({
      {"x > 5", "0111"},
      {"x = 5", "0001"},
      {"x < 0", "0001"},
      {"x IN ('NaN')", "0111"},
      {"NOT x <= 2", "0111"},
  });
}

TEST_F(Skipping, KeepsEveryDigitOfADecimal) {
  constexpr std::string_view kBounds = R"(["12345678901234567.89", "12345678901234567.88"])";
  Describe(Type::Decimal(19, 2), kBounds, kBounds);
  ExpectKept({{"x = 12345678901234567.89", "10"}, {"x < 12345678901234567.885", "01"}});
}

TEST_F(Skipping, UsesThePrefixOfAPattern) {
  Describe({kString}, R"(["a", "abc", "ab🌊", "ac"])", R"(["aa", "abd", "b", "z"])");
  ExpectKept({
      {"x LIKE 'ab%'", "0110"},
      {"x LIKE 'ab_d'", "0110"},
      {"startswith(x, 'abc')", "0100"},
      {"x NOT LIKE 'ab%'", "1011"},
      {"x NOT LIKE 'ab%d'", "1111"},
      {"x LIKE '%b'", "1111"},
      {"x ILIKE 'AB%'", "1111"},
  });
}

TEST_F(Skipping, TakesABooleanColumnAsACondition) {
  Describe({kBoolean}, "[false, false, true]", "[false, true, true]");
  ExpectKept({{"x", "011"}, {"NOT x", "110"}});
}

TEST_F(Skipping, RulesOutNothingByATermThatItDoesNotUnderstand) {
  Describe({kInteger}, "[0, 5]", "[1, 6]");
  ExpectKept({
      {"x < 2 AND abs(other) = 1", "10"},
      {"x < 2 OR abs(other) = 1", "11"},
      {"NOT (x < 2 AND abs(other) = 1)", "11"},
      {"NOT (x < 2 OR abs(other) = 1)", "01"},
      {"x = other", "11"},
      {"other IS NULL", "11"},
  });
}

TEST_F(Skipping, UsesTheBoundsOfNestedFields) {
  Describe({kLong}, "[0, 5]", "[1, 6]");
  statistics_.bounds[{3, 1}] = x();
  ExpectKept({{"s.b > 2", "01"}, {"s.a > 2", "11"}});
}

TEST_F(Skipping, EvaluatesPartitionTermsExactly) {
  Describe({kInteger}, "[0, 0, 5, 0]", "[1, 1, 6, 1]");
  statistics_.constants[1] = ArrayOf(arrow::int32(), "[0, 3, 4, null]");
  ExpectKept({
      {"p % 2 = 0", "1010"},
      {"NOT p = 3", "1010"},
      {"coalesce(p, 3) = 3 OR x > 2", "0111"},
      {"p <> 0 AND x < 2 AND 12 / p > 1", "0100"},
      {"12 / p > 3", "1111"},
      {"12 / p > 3 AND p < 4", "1100"},
      {"FALSE", "0000"},
  });
}

TEST_F(Skipping, TakesAListOfAHundredThousandValuesOverHalfAMillionGroups) {
  constexpr std::int64_t kGroups = 500'000;
  std::string sql = "s.a IN (0";
  for (int i = 1; i < 100'000; ++i) sql += "," + std::to_string(i * 5);
  std::vector<std::int64_t> values(kGroups);
  std::ranges::iota(values, 0);
  const auto bounds = std::make_shared<arrow::Int64Array>(kGroups, arrow::Buffer::Wrap(values));
  statistics_.groups = kGroups;
  statistics_.bounds[{3, 0}] = {bounds, bounds};
  EXPECT_EQ(std::ranges::count(statistics_.MayMatchOnce(Bound(sql + ")", schema_)), 1), 100'000);
}

}  // namespace
}  // namespace fluvial::expr

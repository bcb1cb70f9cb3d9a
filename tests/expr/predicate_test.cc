#include <string>

#include <arrow/array.h>
#include <gmock/gmock.h>

#include "evaluation.h"
#include "support/arrays.h"
#include "support/errors.h"

namespace fluvial::expr {
namespace {

using enum TypeKind;

Schema Pair(const Type& type) { return Type::Struct({{"a", type}, {"b", type}}); }

TEST(Logic, HasThreeValues) {
  ExpectResults(Pair({kBoolean}), "[[true, null], [false, null], [null, null], [true, false]]",
                {
                    {"a AND b", "null, false, null, false"},
                    {"b OR a", "true, null, null, true"},
                    {"NOT a", "false, true, null, false"},
                    {"a AND NULL", "null, false, null, null"},
                    {"a IS TRUE", "true, false, false, true"},
                    {"a IS NOT FALSE", "true, false, true, true"},
                    {"a IS UNKNOWN", "false, false, true, false"},
                    {"a > b", "null, null, null, true"},
                });
}

TEST(Matches, IsFalseWhereTheConditionIsNull) {
  const Schema schema = Pair({kInteger});
  const auto batch = SlicedBatch(schema, "[[1, 0], [7, 0], [null, 0]]");
  EXPECT_TRUE(Bound("NOT a > 5", schema)
                  .Matches(*batch)
                  ->Equals(ArrayOf(arrow::boolean(), "[true, false, false]")));
  EXPECT_TRUE(BoundExpression::BindCondition(Expression::Parse("NULL", Dialect::kUser), schema)
                  .Matches(*batch)
                  ->Equals(ArrayOf(arrow::boolean(), "[false, false, false]")));
}

TEST(Matches, TakesABatchWithoutRows) {
  const Schema schema = Pair({kInteger});
  EXPECT_EQ(Bound("a > 1 / 0", schema).Matches(*SlicedBatch(schema, "[]"))->length(), 0);
}

TEST(Comparison, GivesNullForNullUnlessNullSafe) {
  ExpectResults(Pair({kInteger}), "[[1, 1], [1, 2], [null, 2], [null, null]]",
                {
                    {"a = b", "true, false, null, null"},
                    {"a != b", "false, true, null, null"},
                    {"2 > b", "true, false, false, null"},
                    {"a = NULL", "null, null, null, null"},
                    {"a <=> b", "true, false, false, true"},
                    {"NULL <=> a", "false, false, true, true"},
                    {"a IS DISTINCT FROM 1", "false, false, true, true"},
                    {"b NOT BETWEEN a AND 1", "false, true, true, null"},
                });
}

TEST(Comparison, PutsNanAboveAllAndBothZerosTogether) {
  for (const TypeKind kind : {kFloat, kDouble}) {
    ExpectResults(Pair({kind}), "[[NaN, NaN], [NaN, Inf], [-0.0, 0.0], [1, NaN], [null, 1]]",
                  {
                      {"a = b", "true, false, true, false, null"},
                      {"a > b", "false, true, false, false, null"},
                      {"a > 5", "true, true, false, false, null"},
                      {"a >= 0", "true, true, true, true, null"},
                      {"a <= 1", "false, false, true, true, null"},
                      {"a <> 0", "true, true, false, true, null"},
                      {"a < 'NaN'", "false, false, true, true, null"},
                      {"a IN (0, 'NaN')", "true, true, true, false, null"},
                  });
  }
}

TEST(Comparison, OrdersStringsByBytes) {
  ExpectResults(Pair({kString}), R"([["Z", "a"], ["z", "é"], ["\uFFFD", "🌊"], ["a ", "a"]])",
                {{"a < b", "true, true, true, false"}, {"b > 'z'", "false, true, true, false"}});
}

TEST(Comparison, NeverRoundsALiteralToTheColumnsType) {
  ExpectResults(Pair({kByte}), "[[1, 0], [2, 0], [127, 0]]",
                {
                    {"a = 1.5", "false, false, false"},
                    {"a >= 1.5", "false, true, true"},
                    {"a = 2.0", "false, true, false"},
                    {"a < 300", "true, true, true"},
                    {"a IN (257, 2.0, 1.4)", "false, true, false"},
                });
  ExpectResults(Pair({kFloat}), "[[0.1, 0]]", {{"a = 0.1", "false"}, {"a = 0.1F", "true"}});
  ExpectResults(Pair({kDate}), "[[0, 0], [1, 0]]",
                {{"a >= TIMESTAMP '1970-01-01 00:00:01'", "false, true"}});
}

TEST(Comparison, KeepsEveryDigitOfADecimal) {
  ExpectResults(Pair(Type::Decimal(19, 2)),
                R"([["12345678901234567.89", null], ["12345678901234567.88", null]])",
                {
                    {"a = 12345678901234567.89", "true, false"},
                    {"a < '12345678901234571.00'", "true, true"},
                    {"a > 12345678901234567.885", "true, false"},
                });
}

TEST(Comparison, FailsWhereSparkWouldTakeAStringForANeighbouringDecimal) {
  const Schema schema = Pair(Type::Decimal(19, 2));
  ExpectResults(schema, R"([["12345678901234567.89", null], ["1.00", null], [null, null]])",
                {
                    {"a = '12345678901234567.89'", "true, false, null"},
                    {"a <=> '12345678901234567.890'", "true, false, false"},
                    {"a NOT IN ('12345678901234567.89', 2)", "false, true, null"},
                });
  ExpectErrors(ErrorCode::kInvalidValue, schema, R"([["12345678901234567.88", null]])",
               {
                   {"a = '12345678901234567.89'", "Write the number without quotes"},
                   {"'12345678901234567.89' > a", "would take 12345678901234567.88 for"},
                   {"a IN (1, '12345678901234567.89')", "Write the number without quotes"},
               });
}

TEST(Comparison, OrdersStructsAndArraysPartByPart) {
  const Type point = Type::Struct({{"x", {kDouble}}, {"tags", Type::Array({kString})}});
  ExpectResults(Pair(point),
                R"([[[NaN, ["a", null]], [NaN, ["a", null]]], [[-0.0, ["a"]], [0, ["a", null]]],
                    [[1, null], [null, []]], [null, [1, []]], [null, null]])",
                {
                    {"a = b", "true, false, false, null, null"},
                    {"a < b", "false, true, false, null, null"},
                    {"a IS DISTINCT FROM b", "false, true, true, true, false"},
                    {"a.tags IN (array('a'), array('b'))", "false, true, null, null, null"},
                });
}

TEST(Comparison, ConvertsAStringToTheOtherSidesType) {
  const Schema schema = Type::Struct(
      {{"day", {kDate}}, {"at", {kTimestamp}}, {"month", {kInteger}}, {"code", {kString}}});
  constexpr std::string_view kRows = R"([[19783, "2024-03-01 12:00:00", 3, "007"]])";
  ExpectResults(schema, kRows,
                {
                    {"day = '2024-03-01'", "true"},
                    {"at = '2024-03-01T14:00:00+02:00'", "true"},
                    {"at > day", "true"},
                    {"month = '3'", "true"},
                    {"month IN ('3', 4)", "true"},
                    {"code = 7", "true"},
                });
  ExpectErrors(ErrorCode::kInvalidExpression, schema, kRows,
               {
                   {"day = '01/03/2024'", "'01/03/2024' is not a valid date. Write it like"},
                   {"month IN (1, 'May')", "'May' is not a valid long"},
                   {"day = 2024-03-01", "date and integer do not go together"},
                   {"month = TRUE", "in month = TRUE: the types integer and boolean"},
                   {"month AND TRUE", "expected a boolean condition"},
               });
}

TEST(In, IsNullRatherThanFalseIfTheListHasANull) {
  ExpectResults(Pair({kInteger}), "[[1, 5], [2, 2], [3, null], [null, 1]]",
                {
                    {"a IN (3, 1)", "true, false, true, null"},
                    {"a IN (1, NULL)", "true, null, null, null"},
                    {"a NOT IN (1, NULL)", "false, null, null, null"},
                    {"a IN (b, 1)", "true, true, null, null"},
                });
}

TEST(Logic, TakesThousandsOfTerms) {
  std::string sql = "a = 0";
  for (int i = 1; i < 5000; ++i) sql += " OR a = " + std::to_string(2 * i);
  EXPECT_EQ(Results(sql, Pair({kLong}), "[[9998, 0], [9999, 0]]"), "true, false");
}

TEST(Branches, RaiseNoErrorForRowsThatDoNotReachThem) {
  const Schema schema = Pair({kInteger});
  constexpr std::string_view kRows = "[[6, 0], [6, 2], [1, 2], [null, 0], [6, null]]";
  ExpectResults(schema, kRows,
                {
                    {"b <> 0 AND a / b > 1", "false, true, false, false, null"},
                    {"b = 0 OR a / b > 1", "true, true, false, true, null"},
                    {"a > 0 AND (b = 0 OR (b > 1 AND a % b = 0))", "true, true, false, null, null"},
                    {"if(b = 0, -1, a DIV b)", "-1, 3, 0, -1, null"},
                    {"CASE WHEN b = 0 THEN 'z' WHEN a / b > 1 THEN 'y' END", "z, y, null, z, null"},
                    {"CASE b WHEN 9 THEN 1 DIV 0 WHEN 2 THEN a END", "null, 6, 1, null, null"},
                    {"coalesce(a, b, 1 DIV 0)", "6, 6, 1, 0, 6"},
                });
  ExpectErrors(ErrorCode::kInvalidValue, schema, kRows,
               {{"a / b > 1 AND b <> 0", "6.0 / 0.0"}, {"if(b = 0, 1 DIV 0, 1)", "1 DIV 0"}});
}

TEST(Like, MatchesWholeStringsByCharacters) {
  ExpectResults(Pair({kString}),
                R"([["abcab", "%b"], ["数据", "_据"], ["a%\n", "a\\%_"], ["", "_"], [null, "%"]])",
                {
                    {"a LIKE b", "true, true, true, false, null"},
                    {"a LIKE '%'", "true, true, true, true, null"},
                    {"a LIKE ''", "false, false, false, true, null"},
                    {"a LIKE '__'", "false, true, false, false, null"},
                    {"a LIKE 'a%%b'", "true, false, false, false, null"},
                    {"a LIKE '%b_'", "false, false, false, false, null"},
                    {"a NOT LIKE 'a!%%' ESCAPE '!'", "true, true, false, true, null"},
                    {"a ILIKE 'AB%'", "true, false, false, false, null"},
                    {"a LIKE NULL", "null, null, null, null, null"},
                });
}

TEST(Rlike, ReadsPatternsAsJavaDoes) {
  ExpectResults({
      {R"('ab12' RLIKE '\\d+')", "boolean true"},
      {"'ab' RLIKE '^b'", "boolean false"},
      {R"('ab\n' RLIKE 'b$')", "boolean true"},
      {R"('a\rb' RLIKE 'a.b')", "boolean false"},
      {R"('a\rb' RLIKE '(?s)a.b')", "boolean true"},
      {R"('a\013' RLIKE r'a[\s]')", "boolean true"},
      {R"('é.' RLIKE r'\u00e9[.]')", "boolean true"},
      {R"('a.[' RLIKE r'\Q.[\E')", "boolean true"},
      {R"('é' RLIKE r'^\p{L}+$')", "boolean true"},
      {"'AB' RLIKE '(?i)ab'", "boolean true"},
  });
}

TEST(Patterns, AreRefusedWithTheReason) {
  ExpectErrors(ErrorCode::kInvalidExpression,
               {
                   {R"('a' LIKE r'a\b')", "is not followed by %, _ or itself"},
                   {"'a' RLIKE 'a(?!b)'", "lookahead"},
                   {"'a' RLIKE '(?<=b)a'", "lookbehind"},
                   {R"('a' RLIKE r'(a)\1')", "backreference"},
                   {"'a' RLIKE 'a*+'", "possessive"},
                   {"'a' RLIKE '[a-z&&b]'", "a character class inside another"},
                   {"'a' RLIKE '(a'", "missing )"},
                   {"'a' RLIKE '(?m)^a'", "the flag 'm'"},
                   {"'a' RLIKE '(?i)é'", "beyond ASCII"},
                   {"'a' RLIKE 'a{,2}'", "starts no repetition"},
                   {R"('a' RLIKE r'\p{')", "is not supported"},
                   {R"(regexp_replace('é', r'\B', '-'))", R"(\B is not supported)"},
                   {"split('a', '(b?)*')", "can match nothing"},
               });
  ExpectErrors(ErrorCode::kInvalidValue,
               {
                   {R"('café' RLIKE r'caf\b')", "Java's versions disagree"},
                   {R"('a\n' RLIKE r'a$\n')", "more pattern after $"},
                   {"regexp_replace('🌊', 'x*', '-')", "beyond U+FFFF"},
               });
  ExpectErrors(ErrorCode::kInvalidValue, Pair({kString}), R"([["a", "("]])",
               {{"a RLIKE b", "missing )"}});
}

}  // namespace
}  // namespace fluvial::expr

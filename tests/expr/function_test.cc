#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <re2/re2.h>

#include "evaluation.h"
#include "expr/functions.h"

namespace fluvial::expr {
namespace {

TEST(StringFunctions, WorkOnCharacters) {
  ExpectResults({
      {"UPPER('Straße é')", "string STRASSE É"},
      {"lower('ΟΔΟΣ ΣΑ')", "string οδος σα"},
      {"length('数据🌊')", "integer 3"},
      {"length(X'E695B0')", "integer 3"},
      {"length(123)", "integer 3"},
      {"trim(' \ta  ')", "string \ta"},
      {"ltrim(' a ')", "string a "},
      {"rtrim('据x', '数据数据x')", "string 数据数"},
      {"btrim('xyaxy', 'yx')", "string a"},
      {"trim(BOTH 'x' FROM 'xax')", "string a"},
      {"substring('数据湖泊', 2, 2)", "string 据湖"},
      {"substring('abc', 0, 2)", "string ab"},
      {"substring('abc', -2)", "string bc"},
      {"substring('abc', -5, 3)", "string a"},
      {"substr('abc', 9)", "string "},
      {"replace('aaa', 'aa', 'b')", "string ba"},
      {"replace('abc', '', 'x')", "string abc"},
      {"replace('abc', 'b')", "string ac"},
  });
}

TEST(StringFunctions, GiveNullForNull) {
  ExpectResults(Type::Struct({{"s", {TypeKind::kString}}}), R"([["abc"], [null], [""]])",
                {
                    {"concat('<', s, 1.50)", "<abc1.50, null, <1.50"},
                    {"s || NULL", "null, null, null"},
                    {"startswith(s, 'ab')", "true, null, false"},
                    {"endswith('xabc', s)", "true, null, true"},
                    {"contains(s, 'b')", "true, null, false"},
                    {"upper(s)", "ABC, null, "},
                });
}

TEST(MathFunctions, RoundHalvesAwayFromZero) {
  ExpectResults({
      {"round(-2.5)", "decimal(2,0) -3"},
      {"round(9.95, 1)", "decimal(3,1) 10.0"},
      {"round(55.5, -2)", "decimal(3,0) 100"},
      {"round(2.675D, 2)", "double 2.68"},
      {"round(1.005D, 2)", "double 1.01"},
      {"round(-1.234D, 2)", "double -1.23"},
      {"round(-0.004D, 2)", "double 0.0"},
      {"round(1e300, 2)", "double 1.0E300"},
      {"round(1e-300, 2)", "double 0.0"},
      {"round(-15, -1)", "integer -20"},
      {"floor(-1.5)", "decimal(2,0) -2"},
      {"ceil(9.01)", "decimal(2,0) 10"},
      {"floor(-0.5D)", "long -1"},
      {"ceil(1e300)", "long 9223372036854775807"},
      {"abs(-1.50)", "decimal(3,2) 1.50"},
      {"isnan('nan'::float)", "boolean true"},
      {"isnan(NULL)", "boolean false"},
  });
  ExpectErrors(ErrorCode::kInvalidValue,
               {{"round(127Y, -1)", "round(127, -1) overflows"}, {"abs(-128Y)", "abs(-128)"}});
}

TEST(DateFunctions, WorkInUtcAndBefore1970) {
  ExpectResults({
      {"year(TIMESTAMP '2024-01-01 00:30:00+01:00')", "integer 2023"},
      {"quarter('2024-09-30')", "integer 3"},
      {"month(DATE '1969-12-31')", "integer 12"},
      {"day(DATE '2024-02-29')", "integer 29"},
      {"hour(TIMESTAMP '1969-12-31 23:58:57.5')", "integer 23"},
      {"minute(TIMESTAMP_NTZ '1969-12-31 23:58:57.5')", "integer 58"},
      {"second('1969-12-31 23:58:57.5')", "integer 57"},
      {"to_date('2024-03-01 10:00:00')", "date 2024-03-01"},
      {"date(TIMESTAMP '2024-03-01 10:00:00')", "date 2024-03-01"},
      {"date_add('2024-02-28', 2)", "date 2024-03-01"},
      {"date_sub('2024-03-01', 1)", "date 2024-02-29"},
      {"datediff('2024-01-01', '2024-03-01')", "integer -60"},
  });
}

TEST(NullFunctions, ChooseInTheCommonType) {
  ExpectResults(Type::Struct({{"a", {TypeKind::kInteger}}, {"b", {TypeKind::kDouble}}}),
                "[[1, NaN], [null, 2], [3, null], [null, null]]",
                {
                    {"coalesce(a, b, 9)", "1.0, 2.0, 3.0, 9.0"},
                    {"nvl(a, 0.5)", "1.0, 0.5, 3.0, 0.5"},
                    {"ifnull(NULL, a)", "1, null, 3, null"},
                    {"nullif(a, 3.0)", "1, null, null, null"},
                    {"least(a, b)", "1.0, 2.0, 3.0, null"},
                    {"greatest(a, b, NULL)", "NaN, 2.0, 3.0, null"},
                    {"isnull(a) = isnotnull(b)", "false, true, true, false"},
                });
}

TEST(Functions, AreThoseOfTheManual) {
  std::ostringstream page;
  page << std::ifstream(FLUVIAL_EXPRESSIONS_PAGE).rdbuf();
  std::string_view table = page.view().substr(page.view().find("| Kind | Functions |"));
  table = table.substr(0, table.find("\n\n"));
  std::set<std::string> listed;
  for (std::string name; RE2::FindAndConsume(&table, R"(`(\w+)(?:\([^`]*)?`)", &name);) {
    listed.insert(name);
  }
  std::vector<std::string> known;
  for (const Function& function : AllFunctions()) known.emplace_back(function.name);
  known.emplace_back("struct");  // The parser makes it a named_struct.
  EXPECT_THAT(known, testing::UnorderedElementsAreArray(listed));
}

TEST(Functions, RepeatUpToALimit) {
  EXPECT_EQ(Result("length(repeat('ab', 8388608))"), "integer 16777216");
  EXPECT_EQ(Result("repeat('abc', 3) = 'abcabcabc'"), "boolean true");
  ExpectErrors(ErrorCode::kLimitExceeded, {{"repeat('ab', 8388609)", "over 16 MiB"},
                                           {"lpad('a', 855436545, '=>')", "over 16 MiB"},
                                           {"rpad('a', 855436545)", "over 16 MiB"}});
}

TEST(Functions, AreRefusedByName) {
  ExpectErrors(ErrorCode::kInvalidExpression,
               {
                   {"rand(x)", "the function 'rand' is not supported"},
                   {"year('1', 'd')", "year is supported with 1 argument, not with 2"},
                   {"date_format(DATE '2024-03-01', 'yyyy G')", "G is not supported"},
                   {"to_date('2024031', 'yMd')", "needs a separator"},
                   {"date_format(DATE '2024-03-01', string(array()))", "must be a constant"},
                   {"hash(array(1))", "hashing a whole array<integer> is not supported"},
                   {"least(1, '2')", "does not convert a string to long"},
                   {"least(1)", "2 or more arguments"},
                   {"year(2024)", "in year(2024): expected a value of type date"},
               });
}

}  // namespace
}  // namespace fluvial::expr

#include <string>

#include <gmock/gmock.h>

#include "evaluation.h"
#include "expr/lexer.h"
#include "support/errors.h"

namespace fluvial::expr {
namespace {

std::string Printed(std::string_view sql, Dialect dialect = Dialect::kUser) {
  return Expression::Parse(sql, dialect).ToSql();
}

void ExpectPrinted(std::initializer_list<Example> examples) {
  for (const auto& [sql, expected] : examples) {
    EXPECT_EQ(Printed(sql), expected);
    EXPECT_EQ(Printed(expected, Dialect::kStored), expected);
  }
}

std::string Repeated(std::string_view text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(Parse, GivesLiteralsSparksTypes) {
  ExpectResults({
      {"-128Y", "byte -128"},
      {"7s", "short 7"},
      {"-2147483648", "integer -2147483648"},
      {"2147483648", "long 2147483648"},
      {"1L", "long 1"},
      {"9223372036854775808", "decimal(19,0) 9223372036854775808"},
      {"1.50", "decimal(3,2) 1.50"},
      {".05", "decimal(2,2) 0.05"},
      {"1.5e2BD", "decimal(3,0) 150"},
      {"1e3", "double 1000.0"},
      {"2D", "double 2.0"},
      {"0.1F", "float 0.1"},
      {"tRuE", "boolean true"},
      {"NULL", "void null"},
      {"X'6162'", "binary ab"},
      {"DATE '2024-3-1'", "date 2024-03-01"},
      {"TIMESTAMP '2024-03-01 12:00:00+02:00'", "timestamp 2024-03-01 10:00:00"},
      {"TIMESTAMP_NTZ '2024-03-01T12:00:00.25'", "timestamp_ntz 2024-03-01 12:00:00.25"},
  });
}

TEST(Parse, ReadsEveryKindOfStringEscape) {
  ExpectResults({
      {"'it''s'", "string it's"},
      {R"('it\'s')", "string it's"},
      {R"('a\tb\\c\q')", "string a\tb\\cq"},
      {R"('\101\u00e9\uD83C\uDF0A\U0001F30A')", "string Aé🌊🌊"},
      {R"('\%\_')", R"(string \%\_)"},
      {R"(r'\d\n')", R"(string \d\n)"},
      {"'a' 'b'", "string ab"},
      {"'-- /* kept'", "string -- /* kept"},
  });
}

TEST(Parse, ReadsDoubleQuotesByDialect) {
  EXPECT_EQ(Printed(R"(a = "it's ""x""")", Dialect::kUser), R"(a = `it's "x"`)");
  EXPECT_EQ(Printed(R"(a = "it's ""x""")", Dialect::kStored), R"(a = 'it\'s "x"')");
}

TEST(Parse, FollowsSparksPrecedence) {
  ExpectResults({
      {"1 + 2 * 3", "integer 7"},
      {"10 - 3 - 2", "integer 5"},
      {"- 2 * - - 3", "integer -6"},
      {"1 + 2 || 3", "string 33"},
      {"TRUE OR TRUE AND FALSE", "boolean true"},
      {"NOT 1 = 2 AND FALSE", "boolean false"},
      {"1 = NULL IS NULL", "boolean true"},
      {"1 BETWEEN 0 AND 2 AND FALSE", "boolean false"},
      {"'7'::int + 1", "integer 8"},
  });
}

TEST(ToSql, KeepsOnlyTheBracketsThatMatter) {
  ExpectPrinted({
      {"((a+b))*(c)", "(a + b) * c"},
      {"a-(b-c)-(d*e)", "a - (b - c) - d * e"},
      {"a div (b%c)", "a DIV (b % c)"},
      {"- -a - -1", "-(-a) - -1"},
      {"-(1)", "-(1)"},
      {"(a or b) and not (c and d) or !e", "(a OR b) AND NOT (c AND d) OR NOT e"},
      {"a==b!=c is not null", "((a = b) <> c) IS NOT NULL"},
      {"a|b^c&d+1>>2<<e = ~f", "(a | (b ^ (c & shiftleft(shiftright(d + 1, 2), e)))) = ~f"},
      {"(not a) = b", "(NOT a) = b"},
  });
}

TEST(ToSql, WritesEachFormSoThatItReadsBack) {
  ExpectPrinted({
      {"a not in(1,2) -- why\n or/* a /* nested */ one */b", "a NOT IN (1, 2) OR b"},
      {"a not between 1 and 2", "a NOT BETWEEN 1 AND 2"},
      {"a is not distinct from b", "a IS NOT DISTINCT FROM b"},
      {"a not ilike 'x/%' escape '/'", "a NOT ILIKE 'x/%' ESCAPE '/'"},
      {"a regexp r'\\d'", R"(a RLIKE '\\d')"},
      {"case a when 1 then b else null end", "CASE a WHEN 1 THEN b END"},
      {"case when a then b else c end", "CASE WHEN a THEN b ELSE c END"},
      {"a::numeric(5)::long", "CAST(CAST(a AS DECIMAL(5,0)) AS BIGINT)"},
      {"try_cast(a as varchar(3))", "TRY_CAST(a AS STRING)"},
      {"TRIM(LEADING 'x' FROM a)", "ltrim('x', a)"},
      {"SUBSTRING(a FROM 2 FOR 3)", "substring(a, 2, 3)"},
      {"s.\"a b\"[0].`c``d`", "s.`a b`[0].`c``d`"},
      {"城市 = '北京'", "`城市` = '北京'"},
      {"1st < end", "`1st` < end"},
      {"interval - 1 or b", "interval - 1 OR b"},
      {"a - interval 1 day 12 hours", "a - INTERVAL '36' HOUR"},
      {"a + interval -'1-6' year to month", "a + INTERVAL '-18' MONTH"},
      {"a not like some ('x', b)", "a NOT LIKE ANY ('x', b)"},
      {"dateadd(day, extract(doy from a), day)", "timestampadd(DAY, date_part('doy', a), day)"},
      {"`null` = date", "`null` = date"},
      {"f(1y, 2s, 3l, 4bd, 4.50, 5f, 6e10, x'f')",
       "f(1Y, 2S, 3L, 4BD, 4.50, 5.0F, 6.0E10D, X'0F')"},
      {"'${a}\n'", R"('\u0024{a}\u000A')"},
      {"timestamp'2024-03-01 12:00:00+01:00'", "TIMESTAMP '2024-03-01 11:00:00Z'"},
  });
}

TEST(Parse, PointsAtTheError) {
  EXPECT_THAT([] { Printed("a = 1 AND\n城市 > > 2"); },
              Fails(ErrorCode::kInvalidExpression,
                    "but found '>' (line 2, column 6)\n  城市 > > 2\n         ^"));
}

TEST(Parse, ShowsOnlyThePartOfALongLineAroundTheError) {
  EXPECT_THAT([] { Printed(Repeated("abc OR ", 1000) + "?"); },
              Fails(ErrorCode::kInvalidExpression, "column 7001)\n  ... OR abc"));
}

TEST(Parse, RefusesMalformedText) {
  ExpectErrors(ErrorCode::kInvalidExpression,
               {
                   {"", "found the end"},
                   {"a = ", "found the end"},
                   {"(a", "expected ')'"},
                   {"a IN ()", "found ')'"},
                   {"unit price > 1", "backticks"},
                   {"a = 'x", "never closed"},
                   {"a = 'x\\", "never closed"},
                   {"a /* b", "never closed"},
                   {"a = ‘x’", "plain single quotes"},
                   {"a = '\xFF'", "not UTF-8"},
                   {R"('\uD800')", "not a Unicode character"},
                   {"128Y", "does not fit"},
                   {"1e999", "does not fit"},
                   {"1.5x", "letters after it"},
                   {"X'0G'", "not a valid binary"},
                   {"DATE '2023-02-29'", "not a valid date"},
                   {"TIMESTAMP_NTZ '2024-03-01 10:00:00Z'", "not a valid timestamp_ntz"},
                   {"a::decimal(39)", "from 1 to 38"},
                   {"a LIKE b ESCAPE 'ab'", "one character"},
               });
}

TEST(Parse, NamesWhatItDoesNotSupport) {
  ExpectErrors(ErrorCode::kInvalidExpression,
               {
                   {"INTERVAL 1 DAY", "gives an interval"},
                   {"string(INTERVAL 1 DAY)", "an interval is not supported here"},
                   {"INTERVAL 1 DAY > 1", "does not go with a value of type integer"},
                   {"1 IN (SELECT 1)", "fluvial sql"},
                   {"EXISTS (SELECT 1)", "fluvial sql"},
                   {"(a, b) IN ((1, 2))", "a row of several values is not supported"},
                   {"a COLLATE UNICODE = 'x'", "COLLATE is not supported"},
                   {"a && b", "the operator && is not supported"},
                   {"exists(a, x -> x)", "a lambda function is not supported"},
                   {"overlay(a FROM 1)", "overlay(... FROM ...) is not supported"},
                   {"CAST(a AS UUID)", "the type 'UUID' is not supported"},
               });
}

TEST(Parse, RefusesDeepNestingOfEveryKind) {
  constexpr int kTimes = 20'000;
  for (const std::string_view opening :
       {"(", "NOT ", "- ", "f(", "position(", "a[", "CASE WHEN ", "a IN ("}) {
    EXPECT_THAT([&] { Printed(Repeated(opening, kTimes) + "a"); },
                Fails(ErrorCode::kLimitExceeded, "256"))
        << opening;
  }
  for (const std::string_view link : {"+a", "*a", "=a", ".a", "[0]", "::int"}) {
    EXPECT_THAT([&] { Printed("a" + Repeated(link, kTimes)); },
                Fails(ErrorCode::kLimitExceeded, "256"))
        << link;
  }
}

TEST(Parse, AllowsNestingUpToTheLimit) {
  EXPECT_EQ(Result("1" + Repeated("+1", 255)), "integer 256");
  EXPECT_EQ(Result(Printed(Repeated("abs(", 255) + "-1" + Repeated(")", 255))), "integer 1");
}

TEST(Bind, RefusesNestingThatDoublesTheWorkAtEachLevel) {
  const std::string sql = Repeated("nullif(", 100) + "a" + Repeated(", 1)", 100);
  EXPECT_THAT([&] { Bound(sql, Type::Struct({{"a", {TypeKind::kInteger}}})); },
              Fails(ErrorCode::kLimitExceeded, "operations"));
}

TEST(Parse, LeavesTheRestOfAStatementInTheStream) {
  TokenStream tokens("SET a = b + 1 WHERE c NOT NULL", Dialect::kUser);
  tokens.Expect("set");
  EXPECT_EQ(Expression::Parse(tokens).ToSql(), "a = b + 1");
  tokens.Expect("where");
  EXPECT_EQ(Expression::Parse(tokens).ToSql(), "c");
  EXPECT_TRUE(tokens.Accept("not"));
}

}  // namespace
}  // namespace fluvial::expr

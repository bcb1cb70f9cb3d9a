#include "base/text.h"

#include <gmock/gmock.h>

#include "base/numbers.h"
#include "base/uri.h"

namespace fluvial {
namespace {

std::string Decimal(std::string_view text, int precision, int scale) {
  const auto parsed = ParseDecimal(text, precision, scale);
  return parsed ? FormatDecimal(parsed->unscaled, scale) + (parsed->rounded ? " rounded" : "")
                : "none";
}

TEST(Decimals, KeepEveryDigitOrSayWhyNot) {
  EXPECT_EQ(Decimal(std::string(38, '9'), 38, 0), std::string(38, '9'));
  EXPECT_EQ(Decimal("-.5", 2, 2), "-0.50");
  EXPECT_EQ(Decimal("+001.2300E2", 4, 1), "123.0");
  EXPECT_EQ(Decimal("0E-18", 3, 2), "0.00");
  EXPECT_EQ(Decimal("1.005", 3, 2), "1.01 rounded");
  EXPECT_EQ(Decimal("5e-9", 3, 2), "0.00 rounded");
  for (const char* text : {"10", "9.995", "1e60000", "", ".", "1.2.3", "1e", "--1", "1 "}) {
    EXPECT_EQ(Decimal(text, 3, 2), "none") << text;
  }
}

TEST(Floats, AreLaidOutAsInJava) {
  for (const auto& [value, text] :
       std::vector<std::pair<double, std::string>>{{1, "1.0"},
                                                   {-0.0, "-0.0"},
                                                   {0.001, "0.001"},
                                                   {0.0001, "1.0E-4"},
                                                   {9999999, "9999999.0"},
                                                   {1e7, "1.0E7"},
                                                   {120.5, "120.5"}}) {
    EXPECT_EQ(FormatLikeJava(value), text);
  }
  EXPECT_EQ(FormatLikeJava(0.1F), "0.1");
}

TEST(Text, NamesMatchInAnyLetterCase) {
  EXPECT_TRUE(EqualsIgnoringCase("ÉTÉ_Ω", "été_ω"));
  EXPECT_FALSE(EqualsIgnoringCase("ete", "été"));
  EXPECT_FALSE(EqualsIgnoringCase("id", "ids"));
}

TEST(Text, IsQuotedHarmlessly) {
  EXPECT_EQ(Quoted("a\x1b[0m\xff é"), R"('a\x1b[0m\xff é')");
  EXPECT_EQ(Quoted(std::string(500, 'x')), "'" + std::string(120, 'x') + "...'");
  std::string json;
  AppendJsonString("a\"\\\n\x01é", json);
  EXPECT_EQ(json, R"("a\"\\\n\u0001é")");
}

TEST(LogPaths, AreDecodedExactlyOnce) {
  EXPECT_EQ(ResolveLogPath("/t", "k=5%2525+a%2/f%20"), "/t/k=5%25+a%2/f ");
  EXPECT_EQ(ResolveLogPath("/t", "a%3A/f"), "/t/a:/f");
  for (const char* absolute :
       {"/x/f%20g", "file:/x/f%20g", "file:///x/f%20g", "FILE://localhost/x/f g"}) {
    EXPECT_EQ(ResolveLogPath("/t", absolute), "/x/f g");
  }
  EXPECT_EQ(ResolveLogPath("/t", "s3://b/f%20g"), "s3://b/f g");
}

}  // namespace
}  // namespace fluvial

#include <gmock/gmock.h>

#include "formats/read/date_text.h"
#include "formats/read/number_text.h"
#include "formats/write/display_text.h"

namespace fluvial::formats {
namespace {

std::string Plain(std::string_view text, char mark) {
  std::string scratch;
  const auto number = ReadNumber(text, mark, scratch);
  return number ? std::string(number->plain) : "no";
}

bool Fits(std::string_view text) {
  std::string scratch;
  const auto number = ReadNumber(text, '.', scratch);
  return number && FitsDouble(*number);
}

std::string Iso(std::string_view text, DateOrder order = DateOrder::kDayMonthYear) {
  const auto date = DateText::Read(text);
  const auto time = date ? date->As(order) : std::nullopt;
  return time ? FormatDateTime(time->utc_micros()) : "no";
}

TEST(ReadNumber, UndoesGroupingAndSigns) {
  EXPECT_EQ(Plain("1,234,567.5", '.'), "1234567.5");
  EXPECT_EQ(Plain("12,34,567", '.'), "1234567");
  EXPECT_EQ(Plain("1'234.5", '.'), "1234.5");
  EXPECT_EQ(Plain("\u22121.234,5", ','), "-1234.5");
  EXPECT_EQ(Plain("1\u00A0234,5", ','), "1234.5");
  EXPECT_EQ(Plain("(3.75)", '.'), "-3.75");
  EXPECT_EQ(Plain("3,75-", ','), "-3.75");
  EXPECT_EQ(Plain("１２．５", '.'), "12.5");
  EXPECT_EQ(Plain("1,5E-3", ','), "1.5E-3");
}

TEST(ReadNumber, RefusesWhatOnlyResemblesANumber) {
  for (const char* text :
       {"",    "-",   ".",         "1,2",           "1,2345", "0,123", "1234,567", "1,23", "1.2.3",
        "--1", "+-1", "(-1)",      "-1-",           "1e",     "e5",    "1e+-2",    "0x10", "1_000",
        "1 2", "5%",  "1,234 567", "1,234.567,890", "1e99999"}) {
    EXPECT_EQ(Plain(text, '.'), "no") << text;
  }
  EXPECT_EQ(Plain("1.5", ','), "no");
}

TEST(ReadsWithEitherMark, HoldsOnlyForOneMarkBeforeThreeDigits) {
  for (const char* text : {"1.234", "-12,345", "(1,234)", "1,234-"}) {
    EXPECT_TRUE(ReadsWithEitherMark(text)) << text;
  }
  for (const char* text : {"1234", "0.234", "1234.567", "1.23", "1,234.5", "1,234,567", "1 234"}) {
    EXPECT_FALSE(ReadsWithEitherMark(text)) << text;
  }
}

TEST(FitsDouble, AcceptsWhatProgramsPrintForADouble) {
  for (const char* text :
       {"0.1", "0.30000000000000004", "0.10000000000000001", "5e-324", "0e999",
        "1.000000000000000056e-01", "9007199254740992", "1.50000000000000000000"}) {
    EXPECT_TRUE(Fits(text)) << text;
  }
  for (const char* text :
       {"9007199254740993", "12345678901234567.89", "1e400", "1e-400", "0.1234567890123456789"}) {
    EXPECT_FALSE(Fits(text)) << text;
  }
}

TEST(DateText, ReadsCommonSpellings) {
  for (const char* text : {"2024-03-04", "2024/3/4", "2024.03.04", "4.3.2024", "04/03/2024",
                           "4-3-2024", "4 Mar 2024", "04-MAR-2024", "4th March 2024", "04Mar2024",
                           "March 4, 2024", "Mon, 4 Mar 2024", "2024年3月4日", "4-Mar-24"}) {
    EXPECT_EQ(Iso(text), "2024-03-04 00:00:00") << text;
  }
  EXPECT_EQ(Iso("3/4/2024 12:05 AM", DateOrder::kMonthDayYear), "2024-03-04 00:05:00");
  EXPECT_EQ(Iso("Mar 4, 2024, 12:05:06 pm", DateOrder::kMonthDayYear), "2024-03-04 12:05:06");
  EXPECT_EQ(Iso("04.03.2024 1:05:06,5 PM +01:00"), "2024-03-04 12:05:06.5");
  EXPECT_EQ(Iso("69/03/04", DateOrder::kYearMonthDay), "1969-03-04 00:00:00");
  EXPECT_EQ(Iso("2024-03-04 2:30 PM"), "2024-03-04 14:30:00");
}

TEST(DateText, RefusesWhatOnlyResemblesADate) {
  for (const char* text :
       {"30/02/2024", "1/2-2024", "1.2.3", "10.0.0.1", "555-12-3456", "March 2024", "4 3 2024",
        "4/3/2024 13:00 PM", "4/3/2024 later", "Marc 4 Mar", "1/2/345"}) {
    EXPECT_EQ(Iso(text), "no") << text;
  }
}

TEST(ForDisplay, MeasuresGraphemes) {
  EXPECT_EQ(ForDisplay("北京ab").width, 6);
  EXPECT_EQ(ForDisplay("e\u0301").width, 1);
  EXPECT_EQ(ForDisplay("👩\u200D🔬").width, 2);
  EXPECT_EQ(ForDisplay("🇳🇦🇩🇪").width, 4);
  EXPECT_EQ(ForDisplay("\u2764\uFE0F").width, 2);
}

TEST(ForDisplay, EscapesWhatWouldControlTheTerminal) {
  const DisplayText shown = ForDisplay("\x1b[2J\n\u202E\xFF\u009B");
  EXPECT_EQ(shown.text, R"(\x1b[2J\n\u202e\xff\x9b)");
  EXPECT_EQ(shown.width, shown.text.size());
}

}  // namespace
}  // namespace fluvial::formats

#include "formats/read/csv_tokenizer.h"

#include <random>
#include <set>

#include <gmock/gmock.h>

namespace fluvial::formats {
namespace {

using Status = CsvTokenizer::Status;
using testing::ElementsAre;

std::vector<std::string> NextRow(CsvTokenizer& tokenizer) {
  EXPECT_EQ(tokenizer.Next(), Status::kRow);
  std::vector<std::string> texts;
  for (const CsvField& field : tokenizer.fields()) texts.emplace_back(field.text);
  return texts;
}

TEST(CsvTokenizer, CountsLinesInsideQuotes) {
  CsvTokenizer tokenizer("\"a\r\nb\",\"say \"\"hi\"\"\"\r5\" nail, \"x,y\" \n,", {}, 1, 10);
  EXPECT_THAT(NextRow(tokenizer), ElementsAre("a\r\nb", "say \"hi\""));
  EXPECT_EQ(tokenizer.LineOf(1), 2);
  EXPECT_THAT(NextRow(tokenizer), ElementsAre("5\" nail", "x,y"));
  EXPECT_EQ(tokenizer.row_line(), 3);
  EXPECT_THAT(NextRow(tokenizer), ElementsAre("", ""));
  EXPECT_EQ(tokenizer.Next(), Status::kEnd);
}

TEST(CsvTokenizer, ReportsFaults) {
  EXPECT_EQ(CsvTokenizer("a,\"b", {}, 1, 10).Next(), Status::kUnclosedQuote);
  EXPECT_EQ(CsvTokenizer("a,\"b\"c", {}, 1, 10).Next(), Status::kTextAfterQuote);
  EXPECT_EQ(CsvTokenizer("a,b,c", {}, 1, 2).Next(), Status::kTooManyFields);
}

// Blocks are parsed apart, so a cut inside a row would misread the rows on both sides of it.
TEST(FindCsvCut, CutsOnlyWhereTheTokenizerEndsARow) {
  std::mt19937 random(1);  // NOLINT(*-msc*, *-random-generator-seed): failures must replay.
  int cuts_checked = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    while (text.size() < 24) text += "aa,,\"\" \n\r"[random() % 9];
    CsvTokenizer tokenizer(text, {}, 1, 100);
    std::set<std::size_t> row_ends = {0};
    while (tokenizer.Next() == Status::kRow) row_ends.insert(tokenizer.position());
    for (std::size_t size = 0; size <= tokenizer.position(); ++size) {
      const std::size_t cut = FindCsvCut(std::string_view(text).substr(0, size), {});
      ASSERT_TRUE(row_ends.contains(cut)) << testing::PrintToString(text) << " up to " << size;
      cuts_checked += cut > 0 ? 1 : 0;
    }
  }
  EXPECT_GT(cuts_checked, 10'000);
}

}  // namespace
}  // namespace fluvial::formats

#include "formats/stream/record_scanner.h"

#include <random>

#include <gmock/gmock.h>

namespace fluvial::formats {
namespace {

/// The records that are whole, when the text comes a byte at a time.
std::vector<std::string> ScanBytewise(std::string_view text, std::optional<CsvDialect> dialect) {
  RecordScanner scanner(dialect);
  std::vector<std::string> records;
  for (std::size_t begin = 0, end = 0; end <= text.size(); ++end) {
    while (const std::size_t size = scanner.Next(text.substr(begin, end - begin))) {
      records.emplace_back(text.substr(begin, size));
      begin += size;
    }
  }
  return records;
}

TEST(RecordScanner, EndsCsvRowsWhereTheTokenizerDoes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  constexpr std::string_view kAlphabet = "a ,\"\"\\\r\n";
  int compared = 0;
  for (int round = 0; round < 20'000; ++round) {
    const CsvDialect dialect{round % 5 == 0 ? ' ' : ',', round % 7 != 0,
                             round % 2 == 0 ? '"' : '\\'};
    std::string text;
    while (text.size() < 12) text += kAlphabet[random() % kAlphabet.size()];
    text += "\n";
    const std::vector<std::string> records = ScanBytewise(text, dialect);
    CsvTokenizer tokenizer(text, dialect, 1, 100);
    std::size_t index = 0;
    std::size_t begin = 0;
    CsvTokenizer::Status status = tokenizer.Next();
    for (; status == CsvTokenizer::Status::kRow; status = tokenizer.Next(), ++compared) {
      ASSERT_LT(index, records.size()) << text;
      ASSERT_EQ(records[index++], text.substr(begin, tokenizer.position() - begin)) << text;
      begin = tokenizer.position();
    }
    if (status != CsvTokenizer::Status::kTextAfterQuote) {
      ASSERT_EQ(index, records.size()) << text;
    }
  }
  EXPECT_GT(compared, 20'000);
}

TEST(RecordScanner, EndsAJsonObjectAtItsOwnBrace) {
  EXPECT_THAT(ScanBytewise("{\"a\":\"}\\\"\",\"b\":\n{\n}\n}{}\r\n{\"c\":[{}", std::nullopt),
              testing::ElementsAre("{\"a\":\"}\\\"\",\"b\":\n{\n}\n}", "{}", "\r\n"));
}

TEST(RecordScanner, DoesNotWaitForAJsonLineThatWasCutShort) {
  for (const std::string torn : {"{\"a\":1\n", "{\"a\":\"x\n", "{\"a\n", "{\n", "text\n"})
    EXPECT_THAT(ScanBytewise(torn + "{}", std::nullopt), testing::ElementsAre(torn, "{}"));
}

}  // namespace
}  // namespace fluvial::formats

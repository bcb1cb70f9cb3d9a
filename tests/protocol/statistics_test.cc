#include "protocol/statistics.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace fluvial {
namespace {

std::string Repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

Value ShortenedMax(const std::string& text) {
  FileStatistics statistics{.columns = {{text, text}}};
  ShortenStringBounds(statistics);
  return statistics.columns[0].max;
}

TEST(Statistics, AShortenedMaximumIsValidTextAboveTheValue) {
  for (const char* last : {"a", "\x7F", "é", "ÿ", "\uD7FF", "\uFFFF", "🌊", "\U0010FFFF"}) {
    const std::string value = "k" + Repeated(last, 40);
    const auto max = std::get<std::string>(ShortenedMax(value));
    EXPECT_TRUE(IsValidUtf8(max)) << last;
    EXPECT_GT(max, value);
    EXPECT_EQ(Utf8Prefix(max, 32), max);
  }
  EXPECT_TRUE(IsNull(ShortenedMax(Repeated("\U0010FFFF", 40))));
  EXPECT_TRUE(ShortenedMax(Repeated("é", 32)) == Value(Repeated("é", 32)));
}

TEST(Statistics, RowGroupsOfNullsDoNotHideABoundButUnknownOnesDo) {
  const auto group = [](const Value& min, const Value& max, std::int64_t nulls) {
    return FileStatistics{.row_count = 2, .columns = {{min, max, nulls}}};
  };
  const std::vector<StatisticsColumn> columns = {{{"x"}, {TypeKind::kLong}}};
  FileStatistics total = group({}, {}, 2);
  Accumulate(total, group(std::int64_t{3}, std::int64_t{4}, 0));
  Accumulate(total, group({}, {}, 2));
  Accumulate(total, group(std::int64_t{-1}, std::int64_t{-1}, 1));
  EXPECT_EQ(StatisticsToJson(total, columns),
            R"({"numRecords":8,"minValues":{"x":-1},"maxValues":{"x":4},"nullCount":{"x":5}})");
  Accumulate(total, group(std::int64_t{0}, {}, 0));
  Accumulate(total, group(std::int64_t{0}, std::int64_t{9}, 0));
  EXPECT_EQ(StatisticsToJson(total, columns),
            R"({"numRecords":12,"minValues":{"x":-1},"maxValues":{},"nullCount":{"x":5}})");
}

TEST(Statistics, WideningTheLastMillisecondDoesNotOverflow) {
  ColumnStatistics column{.max = INT64_MAX / 1000 * 1000};
  WidenLoggedBounds(column, {"t", {TypeKind::kTimestamp}});
  EXPECT_TRUE(IsNull(column.max));
}

}  // namespace
}  // namespace fluvial

#include "base/calendar.h"

#include <chrono>

#include <gmock/gmock.h>

namespace fluvial {
namespace {

TEST(Calendar, AgreesWithTheStandardLibraryOnEveryDay) {
  for (std::int32_t days = -1'000'000; days < 1'000'000; ++days) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(days))};
    const CivilDate date = CivilOfDays(days);
    ASSERT_TRUE(std::chrono::year(date.year) / date.month / date.day == expected) << days;
    ASSERT_EQ(DaysOfCivil(date), days);
  }
}

TEST(Calendar, ReadsBackTheExtremes) {
  EXPECT_EQ(ParseDate(FormatDate(INT32_MAX)), INT32_MAX);
  EXPECT_EQ(ParseDate(FormatDate(INT32_MIN)), INT32_MIN);
  EXPECT_EQ(ParseDateTime(FormatDateTime(INT64_MAX)).value().utc_micros(), INT64_MAX);
}

TEST(Calendar, FormatsFractionsAndTimesBefore1970) {
  EXPECT_EQ(FormatDateTime(-1), "1969-12-31 23:59:59.999999");
  EXPECT_EQ(FormatDateTime(250'000), "1970-01-01 00:00:00.25");
  EXPECT_EQ(FormatDateTime(0, 'T', 3), "1970-01-01T00:00:00.000");
}

TEST(Calendar, AppliesZones) {
  for (const char* text : {"1970-01-01T02:00:00+02:00", "1970-01-01 02:00 +0200", "1970-01-01",
                           "1969-12-31 19:00:00-05", "1970-1-1 0:00:00.0000001Z"}) {
    EXPECT_EQ(ParseDateTime(text).value().utc_micros(), 0) << text;
  }
}

TEST(Calendar, RefusesWhatIsNoTime) {
  for (const char* text :
       {"", "2023-02-29", "2024-13-01", "24-01-01", "2024-01-01 24:00:00", "2024-01-01 10",
        "2024-01-01 10:00:00.", "2024-01-01 10:00:00 CET", "2024-01-01x", "9999999-01-01"}) {
    EXPECT_FALSE(ParseDateTime(text)) << text;
  }
}

}  // namespace
}  // namespace fluvial

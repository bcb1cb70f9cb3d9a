#include "columnar/legacy_calendar.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "base/calendar.h"
#include "base/text.h"

namespace fluvial {
namespace {

constexpr std::int64_t kFirstGregorianDay = -141'427;  // 1582-10-15.
constexpr std::int64_t kFirstDayOf1900 = -25'567;
constexpr std::int64_t kJulianYearZeroMarch = -719'470;

/// The Gregorian day that has the year, month and day which this one has in the Julian calendar.
std::int64_t RebaseDay(std::int64_t day) {
  if (day >= kFirstGregorianDay) return day;
  const std::int64_t year = FloorDivide(4 * (day - kJulianYearZeroMarch) + 3, 1461);  // From March.
  return day + 2 - FloorDivide(year, 100) + FloorDivide(year, 400);
}

template <typename Ticks, typename Change>
ArrayPtr WithValuesChanged(const arrow::Array& array, const Change& change) {
  auto data = array.data()->Copy();
  data->buffers[1] = Unwrap(data->buffers[1]->CopySlice(0, data->buffers[1]->size()));
  auto* values = data->GetMutableValues<Ticks>(1);
  for (std::int64_t i = 0; i < array.length(); ++i) {
    if (array.IsValid(i)) values[i] = static_cast<Ticks>(change(values[i]));
  }
  return arrow::MakeArray(data);
}

}  // namespace

LegacyCalendar::LegacyCalendar(const parquet::FileMetaData& file) {
  const auto& marks = file.key_value_metadata();
  if (!marks) return;
  bool has_int96 = false;
  for (int i = 0; i < file.num_columns(); ++i) {
    has_int96 |= file.schema()->Column(i)->physical_type() == parquet::Type::INT96;
  }
  const std::string spark = marks->Get("org.apache.spark.version").ValueOr("");
  const bool before_spark_3 = spark.starts_with("2.");
  dates_ = before_spark_3 || marks->Contains("org.apache.spark.legacyDateTime");
  timestamps_ = has_int96 ? before_spark_3 || spark.starts_with("3.0.") ||
                                marks->Contains("org.apache.spark.legacyINT96")
                          : dates_;
  zone_ = marks->Get("org.apache.spark.timeZone").ValueOr("UTC");
}

ArrayPtr LegacyCalendar::Rebase(const ArrayPtr& column) const {
  if (!is_used() || column->length() == 0) return column;
  if (dates_ && column->type_id() == arrow::Type::DATE32)
    return WithValuesChanged<std::int32_t>(*column, RebaseDay);
  if (timestamps_ && column->type_id() == arrow::Type::TIMESTAMP) return RebaseTimestamps(column);
  auto data = column->data()->Copy();
  for (auto& child : data->child_data) child = Rebase(arrow::MakeArray(child))->data();
  return arrow::MakeArray(data);
}

ArrayPtr LegacyCalendar::RebaseTimestamps(const ArrayPtr& column) const {
  const auto& type = static_cast<const arrow::TimestampType&>(*column->type());
  const bool in_millis = type.unit() == arrow::TimeUnit::MILLI;
  if (type.timezone().empty() || (!in_millis && type.unit() != arrow::TimeUnit::MICRO))
    return column;
  const std::int64_t ticks_per_day = in_millis ? kMicrosPerDay / kMicrosPerMilli : kMicrosPerDay;
  const bool utc =
      std::ranges::contains(std::array{"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"}, zone_);
  return WithValuesChanged<std::int64_t>(*column, [&](std::int64_t ticks) {
    const std::int64_t day = FloorDivide(ticks, ticks_per_day);
    if ((!utc && day < kFirstDayOf1900) ||
        __builtin_add_overflow(ticks, (RebaseDay(day) - day) * ticks_per_day, &ticks)) {
      Fail(ErrorCode::kUnsupportedFeature,
           "the file holds a time before 1900 in Spark's legacy calendar for the zone {}. Rewrite "
           "it in Spark with the rebase modes set to CORRECTED.",
           Quoted(zone_));
    }
    return ticks;
  });
}

}  // namespace fluvial

#include <array>
#include <random>

#include <arrow/builder.h>
#include <arrow/table.h>

#include "workloads.h"

namespace fluvial::bench {
namespace {

constexpr std::int64_t kBatchRows = 125'000;

template <typename Builder, typename Generate>
std::shared_ptr<arrow::Array> Column(const std::shared_ptr<arrow::DataType>& type,
                                     std::int64_t rows, Generate next) {
  Builder builder(type, arrow::default_memory_pool());
  for (std::int64_t i = 0; i < rows; ++i) {
    if (const arrow::Status status = builder.Append(next()); !status.ok()) status.Abort();
  }
  return builder.Finish().ValueOrDie();
}

}  // namespace

std::shared_ptr<arrow::Table> SampleTable(std::int64_t rows) {
  const auto decimal = arrow::decimal128(12, 2);
  const auto timestamp = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  const auto schema = arrow::schema({{"id", arrow::int64()},
                                     {"account", arrow::int64()},
                                     {"quantity", arrow::int32()},
                                     {"bucket", arrow::int32()},
                                     {"score", arrow::float64()},
                                     {"price", decimal},
                                     {"day", arrow::date32()},
                                     {"time", timestamp},
                                     {"status", arrow::utf8()},
                                     {"token", arrow::utf8()}});
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same rows every run.
  const auto below = [&](std::int64_t bound) {
    return static_cast<std::int64_t>(random() % bound);
  };
  const auto token = [&] {
    std::string text(25, ' ');
    for (char& c : text) c = static_cast<char>('a' + below(26));
    return text;
  };
  constexpr std::array<std::string_view, 4> kStatuses = {"new", "paid", "shipped", "returned"};
  arrow::RecordBatchVector batches;
  for (std::int64_t id = 0; id < rows;) {
    const std::int64_t n = std::min(kBatchRows, rows - id);
    batches.push_back(arrow::RecordBatch::Make(
        schema, n,
        {Column<arrow::Int64Builder>(arrow::int64(), n, [&] { return id++; }),
         Column<arrow::Int64Builder>(arrow::int64(), n,
                                     [&] { return below(std::int64_t{1} << 40); }),
         Column<arrow::Int32Builder>(arrow::int32(), n,
                                     [&] { return static_cast<int>(below(1'000'000)); }),
         Column<arrow::Int32Builder>(arrow::int32(), n,
                                     [&] { return static_cast<int>(below(100)); }),
         Column<arrow::DoubleBuilder>(arrow::float64(), n,
                                      [&] { return std::generate_canonical<double, 53>(random); }),
         Column<arrow::Decimal128Builder>(decimal, n,
                                          [&] { return arrow::Decimal128(below(10'000'000)); }),
         Column<arrow::Date32Builder>(arrow::date32(), n,
                                      [&] { return static_cast<int>(18'000 + below(2000)); }),
         Column<arrow::TimestampBuilder>(
             timestamp, n, [&] { return 1'600'000'000'000'000 + below(100'000'000'000'000); }),
         Column<arrow::StringBuilder>(arrow::utf8(), n, [&] { return kStatuses.at(below(4)); }),
         Column<arrow::StringBuilder>(arrow::utf8(), n, token)}));
  }
  return arrow::Table::FromRecordBatches(schema, batches).ValueOrDie();
}

}  // namespace fluvial::bench

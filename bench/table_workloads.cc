#include <atomic>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include <arrow/array.h>
#include <arrow/csv/writer.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <parquet/arrow/writer.h>

#include "fluvial/arrow.h"
#include "fluvial/table.h"
#include "workloads.h"

namespace fluvial::bench {
namespace {

constexpr int kArrowFiles = 8;

/// Bare Arrow gets whole files a thread, which needs no coordination and is its fastest way.
void ForEachFile(const Arguments& arguments,
                 const std::function<void(int, const std::string&)>& work) {
  std::atomic<int> next = 0;
  std::vector<std::jthread> threads(arguments.threads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int file = next++; file < kArrowFiles; file = next++)
        work(file, arguments.path + "/" + std::to_string(file) + ".parquet");
    });
  }
}

void Require(const arrow::Status& status) {
  if (!status.ok()) status.Abort();
}

Outcome Drain(arrow::RecordBatchReader& reader) {
  Outcome outcome{};
  for (const auto& batch : reader) {
    const auto ids = std::static_pointer_cast<arrow::Int64Array>(batch.ValueOrDie()->column(0));
    outcome.count += ids->length();
    outcome.id_sum =
        std::accumulate(ids->raw_values(), ids->raw_values() + ids->length(), outcome.id_sum);
  }
  return outcome;
}

Table TableAt(const Arguments& arguments) {
  return Table(arguments.path, {.resources = {.threads = arguments.threads}});
}

}  // namespace

Outcome WriteWithArrow(const Arguments& arguments) {
  const auto rows = SampleTable(arguments.count);
  const std::int64_t file_rows = (arguments.count + kArrowFiles - 1) / kArrowFiles;
  const auto properties =
      parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->build();
  std::filesystem::create_directories(arguments.path);
  const double seconds = SecondsOf([&] {
    ForEachFile(arguments, [&](int file, const std::string& path) {
      const auto sink = arrow::io::FileOutputStream::Open(path).ValueOrDie();
      Require(parquet::arrow::WriteTable(*rows->Slice(file * file_rows, file_rows),
                                         arrow::default_memory_pool(), sink,
                                         parquet::DEFAULT_MAX_ROW_GROUP_LENGTH, properties));
      Require(sink->Close());
    });
  });
  return {seconds, rows->num_rows()};
}

Outcome ScanWithFluvial(const Arguments& arguments) {
  Outcome outcome{};
  const double seconds =
      SecondsOf([&] { outcome = Drain(*ToArrowReader(TableAt(arguments).Latest().Scan())); });
  return {seconds, outcome.count, outcome.id_sum};
}

Outcome MakeCsv(const Arguments& arguments) {
  const auto rows = SampleTable(1'000'000);
  const auto sink = arrow::io::BufferOutputStream::Create().ValueOrDie();
  Require(arrow::csv::WriteCSV(*rows, arrow::csv::WriteOptions::Defaults(), sink.get()));
  const std::string text = sink->Finish().ValueOrDie()->ToString();
  const std::string_view body = std::string_view(text).substr(text.find('\n') + 1);
  std::ofstream file(arguments.path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << text;
  Outcome outcome{.count = rows->num_rows()};
  for (; file.tellp() < arguments.count; outcome.count += rows->num_rows()) file << body;
  return outcome;
}

}  // namespace fluvial::bench

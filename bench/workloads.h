#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <arrow/type_fwd.h>

namespace fluvial::bench {

struct Arguments {
  std::string path;
  std::int64_t count;
  int threads;
  std::int64_t id_step;
};

struct Outcome {
  double seconds;
  /// Rows or files, which the two sides of a comparison must agree on.
  std::int64_t count;
  /// Of the ids that were read, likewise.
  std::int64_t id_sum = 0;
};

inline double SecondsOf(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Ten mixed columns, about 100 bytes a row, the same on every run.
std::shared_ptr<arrow::Table> SampleTable(std::int64_t rows);

Outcome WriteWithArrow(const Arguments& arguments);
Outcome ScanWithFluvial(const Arguments& arguments);
/// Repeats the sample until the file has `count` bytes.
Outcome MakeCsv(const Arguments& arguments);

/// A table with the ids from 0 on.
Outcome MakeMergeTarget(const Arguments& arguments);
/// A Parquet file with the multiples of `id_step` as ids, shuffled.
Outcome MakeMergeSource(const Arguments& arguments);

Outcome MakeLog(const Arguments& arguments);
Outcome ParseLogWithSimdjson(const Arguments& arguments);

}  // namespace fluvial::bench

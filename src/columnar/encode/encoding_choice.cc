#include "columnar/encode/encoding_choice.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <string_view>
#include <vector>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <parquet/properties.h>

#include "base/hash.h"
#include "columnar/encode/number_encodings.h"
#include "columnar/encode/page_source.h"

namespace fluvial {
namespace {

// Pairs of neighbours, so that the runs of a sorted column count as repeats too.
constexpr std::int64_t kMaxSampledPairs = 1024;
constexpr std::int64_t kMinRowsToSample = 1024;
constexpr std::int64_t kMinTrialRows = 256;
constexpr std::int64_t kMaxTrialRows = 2048;

std::string_view BytesAt(const arrow::Array& array, std::int64_t row, int width) {
  if (width <= 0) return static_cast<const arrow::BinaryArray&>(array).GetView(row);
  return {array.data()->buffers[1]->data_as<char>() + (array.offset() + row) * width,
          static_cast<std::size_t>(width)};
}

std::int64_t DistinctCount(std::span<const std::string_view> values) {
  std::vector<std::uint64_t> hashes(std::bit_ceil(4 * values.size() + 1));
  std::int64_t count = 0;
  for (const std::string_view value : values) {
    const std::uint64_t hash = HashBytes(value) | 1;
    std::size_t place = (hash >> 1) & (hashes.size() - 1);
    while (hashes[place] != 0 && hashes[place] != hash) place = (place + 1) & (hashes.size() - 1);
    count += std::exchange(hashes[place], hash) == 0 ? 1 : 0;
  }
  return count;
}

/// What some of a column's values take in each encoding.
struct Trial {
  double values = 0;
  double runs = 0;
  double plain_bytes = 0;
  double compressed_bytes = 0;
  double delta_bytes = 0;

  template <typename Number>
  void Add(const PageRows<Number>& rows, PageCompressor& compressor) {
    if (rows.values.empty()) return;
    values += static_cast<double>(rows.values.size());
    for (std::size_t i = 0; i < rows.values.size(); ++i)
      runs += i == 0 || rows.values[i] != rows.values[i - 1] ? 1 : 0;
    plain_bytes += static_cast<double>(rows.plain.size());
    compressed_bytes +=
        static_cast<double>(std::min(compressor.CompressedSize(rows.plain), rows.plain.size()));
    if constexpr (std::is_integral_v<Number>) {
      PageBuffer deltas;
      AppendDeltas(rows.values, deltas);
      delta_bytes += static_cast<double>(deltas.size());
    }
  }
};

/// The size at which a dictionary and its indices take as much room as `other_bytes` a value.
template <typename Number>
std::size_t SizeToBreakEven(const Trial& trial, double other_bytes, std::int64_t value_count) {
  constexpr double kBytesOfRun = 4;
  constexpr int kMaxWidth = 18;
  const double run_bytes = kBytesOfRun * trial.runs / trial.values;
  double best = 0;
  for (int width = 1; width <= kMaxWidth; ++width) {
    const double saved = other_bytes - std::min(width / 8.0, run_bytes);
    best = std::max(best, std::min<double>(1 << width, saved * static_cast<double>(value_count) /
                                                           sizeof(Number)));
  }
  return static_cast<std::size_t>(best);
}

/// Tries the encodings on rows from two places, since one stretch may be unlike the rest.
template <typename Number>
EncodingChoice ChooseForNumbers(const arrow::ChunkedArray& column, PageCompressor& compressor,
                                bool allows_deltas) {
  const std::int64_t value_count = column.length() - column.null_count();
  const std::int64_t rows = std::clamp(column.length() / 64, kMinTrialRows, kMaxTrialRows);
  Trial trial;
  for (const int quarter : {1, 3}) {
    PageSource<Number> source(column,
                              std::max<std::int64_t>(column.length() - rows, 0) * quarter / 4);
    trial.Add(source.Next(rows), compressor);
    if (column.length() <= rows) break;
  }
  if (trial.values == 0) return {static_cast<std::size_t>(value_count / 2)};
  EncodingChoice choice;
  // Deltas are quicker than any compression, and so win a near tie with it.
  choice.uses_deltas = std::is_integral_v<Number> && allows_deltas &&
                       trial.delta_bytes <= trial.compressed_bytes * 1.05 &&
                       trial.delta_bytes < trial.plain_bytes * 0.97;
  const double bytes = choice.uses_deltas ? trial.delta_bytes : trial.compressed_bytes;
  choice.max_dictionary_size = SizeToBreakEven<Number>(trial, bytes / trial.values, value_count);
  return choice;
}

}  // namespace

bool IsTooVariedForDictionary(const arrow::ChunkedArray& column, std::int64_t max_size) {
  const int width = column.type()->byte_width();
  const bool is_flat = arrow::is_binary_like(column.type()->id()) || width > 0;
  if (!is_flat || column.length() < kMinRowsToSample) return false;
  const std::int64_t pairs =
      std::min(kMaxSampledPairs, 3 * static_cast<std::int64_t>(std::sqrt(column.length())));
  const std::int64_t stride = column.length() / pairs;
  std::vector<std::string_view> sample;
  std::int64_t bytes = 0;
  // At a fixed stride, keys that come round in the same order could all look different.
  std::minstd_rand dice;  // NOLINT(bugprone-random-generator-seed): equal rows give equal files.
  auto chunk = column.chunks().begin();
  std::int64_t chunk_start = 0;
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const std::int64_t row = pair * stride + static_cast<std::int64_t>(dice()) % (stride - 1);
    while (row >= chunk_start + (*chunk)->length()) chunk_start += (*chunk++)->length();
    const arrow::Array& values = **chunk;
    for (std::int64_t i = row - chunk_start; i < std::min(row - chunk_start + 2, values.length());
         ++i) {
      if (values.IsValid(i)) bytes += std::ssize(sample.emplace_back(BytesAt(values, i, width)));
    }
  }
  // Drawing s values from n repeats about s^2 / 2n of them.
  const std::int64_t sampled = std::ssize(sample);
  const std::int64_t distinct = DistinctCount(sample);
  if (2 * distinct <= sampled) return distinct > max_size;
  const std::int64_t estimate = sampled * sampled / (2 * (sampled - distinct) + 1);
  return estimate > std::min(column.length() - column.null_count(), 2 * max_size) ||
         estimate * (bytes / sampled) > 2 * parquet::DEFAULT_DICTIONARY_PAGE_SIZE_LIMIT;
}

template <typename Value>
EncodingChoice ChooseEncoding(const arrow::ChunkedArray& column, PageCompressor& compressor,
                              bool allows_deltas) {
  EncodingChoice choice;
  if constexpr (kIsString<Value>) {
    choice.max_dictionary_size = (column.length() - column.null_count()) * 3 / 4;
  } else {
    choice = ChooseForNumbers<Value>(column, compressor, allows_deltas);
  }
  if (choice.max_dictionary_size > 0 &&
      IsTooVariedForDictionary(column, static_cast<std::int64_t>(choice.max_dictionary_size)))
    choice.max_dictionary_size = 0;
  return choice;
}

template EncodingChoice ChooseEncoding<std::int32_t>(const arrow::ChunkedArray&, PageCompressor&,
                                                     bool);
template EncodingChoice ChooseEncoding<std::int64_t>(const arrow::ChunkedArray&, PageCompressor&,
                                                     bool);
template EncodingChoice ChooseEncoding<float>(const arrow::ChunkedArray&, PageCompressor&, bool);
template EncodingChoice ChooseEncoding<double>(const arrow::ChunkedArray&, PageCompressor&, bool);
template EncodingChoice ChooseEncoding<std::string_view>(const arrow::ChunkedArray&,
                                                         PageCompressor&, bool);

}  // namespace fluvial

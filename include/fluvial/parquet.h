#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

// How data files are encoded. What is absent is Fluvial's choice. Later releases add fields at the
// end and with defaults. Fill them by name.

namespace fluvial {

struct ParquetColumnOptions {
  std::optional<bool> dictionary{};
  /// For values outside a dictionary, as Parquet names it: "DELTA_BINARY_PACKED".
  std::optional<std::string> encoding{};
  /// "NONE", "CHUNK" or "PAGE": the statistics inside the file. Those in the log are not affected.
  std::optional<std::string> statistics{};
  std::optional<bool> bloom_filter{};
  std::optional<double> bloom_filter_false_positives{};
  std::optional<std::int64_t> bloom_filter_distinct_values{};
};

struct ParquetOptions {
  /// "UNCOMPRESSED", "SNAPPY", "GZIP", "BROTLI", "LZ4", "LZ4_RAW" or "ZSTD".
  std::optional<std::string> compression{};
  std::optional<int> compression_level{};
  std::optional<std::int64_t> max_row_group_rows{};
  std::optional<std::int64_t> page_bytes{};
  std::optional<std::int64_t> max_page_rows{};
  std::optional<std::int64_t> dictionary_page_bytes{};
  /// The rows between two checks of a page's size.
  std::optional<std::int64_t> batch_rows{};
  /// The most bytes of a minimum or maximum inside the file.
  std::optional<std::int64_t> max_bound_bytes{};
  /// 1 or 2.
  std::optional<int> page_version{};
  ParquetColumnOptions all_columns{};
  /// On top of `all_columns`, by the name of a column or of a nested field: "a.b".
  std::map<std::string, ParquetColumnOptions> columns{};
};

}  // namespace fluvial

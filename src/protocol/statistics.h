#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/value.h"

// The `stats` of a file action.

namespace fluvial {

/// Null and absent mean unknown.
struct ColumnStatistics {
  /// Of the values that are neither null nor NaN.
  Value min;
  Value max;
  std::optional<std::int64_t> null_count;
  /// Our own addition, as "nanCount". Some writers leave NaN out of a maximum, so a maximum alone
  /// does not show that there is none.
  std::optional<std::int64_t> nan_count;
};

struct FileStatistics {
  std::optional<std::int64_t> row_count;  ///< Deleted rows included.
  std::optional<bool> tight_bounds;
  std::vector<ColumnStatistics> columns;
};

struct StatisticsColumn {
  std::vector<std::string> physical_path;
  Type type;
};

/// Adds the rows of `more`, which has the same columns, to `total`.
void Accumulate(FileStatistics& total, const FileStatistics& more);

/// Cuts long string bounds to ones that still bound the values, to keep the log small.
void ShortenStringBounds(FileStatistics& statistics);

/// `columns` of one struct are adjacent. A bound that JSON or other engines cannot take is left
/// out.
std::string StatisticsToJson(const FileStatistics& statistics,
                             std::span<const StatisticsColumn> columns);

/// Logged statistics, maybe none, with the file's row count in them. With `has_deleted_rows` they
/// also say that their bounds may no longer be reached. Numbers keep their digits.
std::string RestatedStatistics(std::string_view json, std::int64_t row_count,
                               bool has_deleted_rows);

/// Reads chosen columns from the statistics of one file after another.
class StatisticsParser {
 public:
  explicit StatisticsParser(std::vector<StatisticsColumn> columns);
  StatisticsParser(const StatisticsParser&) = delete;
  StatisticsParser& operator=(const StatisticsParser&) = delete;
  ~StatisticsParser();

  /// What cannot be read is unknown. The result is valid until the next call.
  FileStatistics& Parse(std::string_view json);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Moves logged bounds outward by what writers are known to round away, so that skipping by them
/// loses no row.
void WidenLoggedBounds(ColumnStatistics& statistics, const Field& column);

}  // namespace fluvial

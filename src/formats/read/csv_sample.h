#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/read/csv_tokenizer.h"
#include "formats/read/value_profile.h"

namespace fluvial::formats {

/// One of the first rows of a file.
struct SampleRow {
  std::vector<std::string> cells;
  std::vector<bool> quoted;
  std::int64_t line = 0;
  std::int64_t next_line = 0;
  std::size_t begin = 0;  ///< In the sampled text.
  std::size_t end = 0;
  bool follows_empty_row = false;

  std::size_t width() const { return cells.size(); }
  bool IsFilled(std::size_t column) const;
  std::size_t CountFilled() const;
  const std::string& FirstFilled() const;
  /// The width without the blank cells at the end.
  std::size_t Extent() const;
  bool IsComment() const { return cells[0].starts_with('#'); }
  /// kText for a blank cell too.
  ValueKind KindOf(std::size_t column) const;
};

/// The first rows that are not empty, as one dialect splits them.
struct CsvSample {
  /// `is_whole` says that `text` reaches the end of the file.
  CsvSample(std::string_view text, bool is_whole, CsvDialect used, std::int64_t first_line);

  /// The most common width among the rows of several cells, or 1.
  std::size_t UsualWidth() const;
  std::size_t CountRowsOfWidth(std::size_t width) const;

  /// The kind of a column's values under a row, if they all have the same; or else kText.
  ValueKind KindBelow(std::size_t index, std::size_t column) const;

  CsvDialect dialect;
  /// Another delimiter that splits the rows as evenly.
  std::optional<char> rival_delimiter;
  std::vector<SampleRow> rows;
  /// What ended the sample, if a fault did, and where.
  CsvTokenizer::Status fault = CsvTokenizer::Status::kEnd;
  std::int64_t fault_line = 0;
  std::size_t fault_field = 0;
};

/// Samples with the delimiter that splits the rows most evenly. `usual` is the extension's.
CsvSample SampleWithBestDelimiter(std::string_view text, bool is_whole, CsvDialect usual,
                                  std::int64_t first_line);

/// Throws the error for a status that is a fault. `field` counts from 0.
[[noreturn]] void FailTokenizing(CsvTokenizer::Status status, std::string_view file,
                                 std::int64_t line, std::size_t field);

}  // namespace fluvial::formats

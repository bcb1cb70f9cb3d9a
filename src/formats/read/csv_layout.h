#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/read/column_plan.h"
#include "formats/read/csv_sample.h"
#include "formats/read/input_file.h"
#include "formats/read/notices.h"

namespace fluvial::formats {

struct CsvColumn {
  std::string name;
  /// The header left it blank. It is a column only if it has a value.
  bool is_unnamed = false;
};

/// How a CSV file is laid out, as its first lines show.
struct CsvLayout {
  CsvDialect dialect;
  std::string encoding;
  std::vector<CsvColumn> columns;
  /// The header as it is written, trimmed and without blank cells at its end; if there is one.
  std::vector<std::string> header;
  std::size_t data_offset = 0;  ///< In the decoded text.
  std::int64_t data_line = 1;
  /// Spaces around text are layout, not data.
  bool trims_text = false;
  /// Quotes then say nothing about a value.
  bool quotes_everything = false;
  /// The header, or without one the first row of data, and its end in the decoded text.
  SampleRow first_row;
  std::size_t first_row_end = 0;
};

CsvLayout DetectCsvLayout(const InputFile& file, const ReadFileOptions& options,
                          const ColumnPlan& known, Notices& notices);

/// The columns that the first row stands for.
std::vector<CsvColumn> NameCsvColumns(const SampleRow& first, const InputFile& file,
                                      const ReadFileOptions& options, const ColumnPlan& known,
                                      Notices& notices);

/// Whether the start of an input has rows enough for DetectCsvLayout. If it `may_grow`, what it has
/// so far could be a title and a header.
bool ShowsCsvLayout(const InputFile& file, const ReadFileOptions& options, bool may_grow);

/// For messages: "','" or "tabs".
std::string DescribeDelimiter(char delimiter);

}  // namespace fluvial::formats

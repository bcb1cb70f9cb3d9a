#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/read/column_plan.h"
#include "formats/read/csv_tokenizer.h"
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
};

CsvLayout DetectCsvLayout(const InputFile& file, const ReadFileOptions& options,
                          const ColumnPlan& known, Notices& notices);

/// For messages: "','" or "tabs".
std::string DescribeDelimiter(char delimiter);

}  // namespace fluvial::formats

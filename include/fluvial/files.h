#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fluvial/error.h"
#include "fluvial/options.h"
#include "fluvial/stream.h"
#include "fluvial/table.h"

// Rows from and to plain local files. docs/files.md has the rules of each format.

namespace fluvial {

enum class FileFormat {
  kCsv = 0,
  kTsv = 1,
  kJson = 2,       ///< One array of objects.
  kJsonLines = 3,  ///< One object a line.
  kParquet = 4,
  kArrow = 5,     ///< Arrow's IPC file. Its IPC stream is read too.
  kTable = 6,     ///< Aligned columns, for people. Only written.
  kVertical = 7,  ///< One column a line, for people. Only written.
};

/// How 03/04/05 is read.
enum class DateOrder {
  kDayMonthYear = 0,
  kMonthDayYear = 1,
  kYearMonthDay = 2,
};

/// What is absent is worked out from the file.
struct ReadFileOptions {
  std::optional<FileFormat> format{};
  /// The table that the rows are meant for. Its names, types and NOT NULLs guide the parsing.
  std::optional<Snapshot> table{};
  /// Delta types, such as "decimal(9,2)", by column name, or by a nested field's: "a.b".
  std::map<std::string, std::string> column_types{};
  /// A name that iconv knows, such as "GBK". A byte order mark overrides it.
  std::optional<std::string> encoding{};
  /// '.' or ','.
  std::optional<char> decimal_mark{};
  std::optional<DateOrder> date_order{};
  /// Texts that mean null in every column.
  std::vector<std::string> null_values{};

  // For CSV and TSV alone.
  std::optional<char> delimiter{};
  /// Whether double quotes enclose values. If not, they are text like any other.
  bool quoting = true;
  bool header = true;
  /// The lines above the header.
  std::optional<std::int64_t> skip_rows{};
  /// The lines between the header and the data.
  std::optional<std::int64_t> skip_after_header{};
  /// The lines below the data, not counting empty ones at the very end.
  std::optional<std::int64_t> skip_footer{};
  /// Reads empty rows as rows of nulls.
  bool keep_empty_rows = false;
  /// Removes the spaces around text that is not in quotes.
  bool trim = false;

  Resources resources{};
  Control control{};
  /// Hears of choices that the user may not expect, on the thread that reads the rows.
  std::function<void(std::string_view)> on_notice{};

  /// For CSV and TSV: inside quotes, this character makes the quote after it text.
  std::optional<char> escape{};
  /// Reads the folders in a path that are named COLUMN=VALUE as columns.
  bool partition_folders = false;
  /// Throws kSchemaMismatch, naming the file, for a column that `table` lacks.
  bool refuse_new_columns = false;
  /// For rows that update some of `table`'s columns: a file may lack any, even a NOT NULL one, but
  /// not one that another file has.
  bool partial_rows = false;
};

/// The rows of the files, one file after another. "-" is standard input. To choose the types of
/// text columns it reads all of the input before it returns, unless the options settle them.
///
/// This call and the stream throw kInvalidInput for a malformed file, naming line and column, and
/// kAmbiguousInput for one that has several readings, naming the option that settles it.
FLUVIAL_API Stream ReadFiles(const std::vector<std::string>& paths,
                             const ReadFileOptions& options = {});

struct WriteFileOptions {
  /// Absent means that of the extension, or CSV for "-".
  std::optional<FileFormat> format{};
  /// With kTable: columns that get a line of their own under each row, to keep the table narrow.
  std::vector<std::string> detail_columns{};
  Resources resources{};
  Control control{};
  /// Whether CSV and TSV start with the columns' names.
  bool header = true;
  /// In CSV and TSV, puts an apostrophe before text that a spreadsheet would run as a formula.
  bool inert_formulas = false;
};

/// Writes the rows to `path`, compressed if it ends in .gz or .zst, and returns their number. A
/// file appears complete or not at all. "-" is standard output; if its reader leaves early, this
/// throws kCancelled in a process that ignores SIGPIPE.
FLUVIAL_API std::int64_t WriteFile(Stream rows, const std::string& path,
                                   const WriteFileOptions& options = {});

}  // namespace fluvial

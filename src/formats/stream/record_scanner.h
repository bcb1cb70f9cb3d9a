#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "formats/read/csv_tokenizer.h"

namespace fluvial::formats {

/// Finds the end of each record in text that is still coming, and looks at no byte twice. A blank
/// line is a record too. A malformed record ends somewhere, for its parser to say what is wrong.
class RecordScanner {
 public:
  /// Without a dialect the records are JSON objects, each starting on a line of its own or right
  /// after another.
  explicit RecordScanner(std::optional<CsvDialect> dialect = std::nullopt) : dialect_(dialect) {}

  /// The size of the first record of `text`, with its line end, or 0 if more text could still
  /// change it. After a 0, the next call must have the same text, or a longer one.
  std::size_t Next(std::string_view text);

 private:
  enum class State { kFieldStart, kPlain, kQuoted, kEscaped, kAfterQuote };

  std::size_t NextCsv(std::string_view text, CsvDialect dialect);
  std::size_t NextJson(std::string_view text);
  void TakeJsonToken(char c);

  std::optional<CsvDialect> dialect_;
  std::size_t scanned_ = 0;
  State state_ = State::kFieldStart;
  // For JSON.
  int depth_ = 0;
  char last_token_ = '\0';
  std::size_t open_line_end_ = 0;  // Of a line that ended within braces, with no token since.
};

}  // namespace fluvial::formats

#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fluvial::formats {

struct CsvDialect {
  char delimiter = ',';
  bool quoting = true;
  /// Inside quotes, it makes a quote or itself text. A doubled quote is always text.
  char escape = '"';
};

struct CsvField {
  std::string_view text;
  bool quoted = false;
};

/// Splits text into rows and fields as RFC 4180 says. Lines also end with LF or CR, spaces may
/// surround a quoted field, and a quote inside a field that does not start with one is text.
class CsvTokenizer {
 public:
  enum class Status { kRow, kEnd, kUnclosedQuote, kTextAfterQuote, kTooManyFields };

  CsvTokenizer(std::string_view text, CsvDialect dialect, std::int64_t first_line,
               std::size_t max_fields);

  /// After a status other than kRow, fields() are those before the fault.
  Status Next();

  /// They last until the next call.
  std::span<const CsvField> fields() const { return {fields_.data(), field_count_}; }

  /// The line on which a field of this row starts.
  std::int64_t LineOf(std::size_t field) const;
  std::int64_t row_line() const { return row_line_; }

  /// Where the next row starts.
  std::size_t position() const { return next_ - text_.data(); }
  std::int64_t next_line() const { return next_line_; }

 private:
  const char* FindFieldEnd(const char* start) const;
  Status ReadQuoted(const char*& position, CsvField& field);

  std::string_view text_;
  const char* next_;
  const char* end_;
  CsvDialect dialect_;
  std::size_t max_fields_;
  std::int64_t row_line_;
  std::int64_t next_line_;
  std::vector<CsvField> fields_;
  std::size_t field_count_ = 0;
  std::deque<std::string> unescaped_;
};

/// The size of the whole rows at the start of `text`, as CsvTokenizer would find them.
std::size_t FindCsvCut(std::string_view text, CsvDialect dialect);

/// Whether the field is not quoted and has only spaces.
bool IsBlank(const CsvField& field);

}  // namespace fluvial::formats

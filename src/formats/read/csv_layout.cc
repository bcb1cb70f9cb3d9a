#include "formats/read/csv_layout.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/control.h"
#include "base/text.h"
#include "formats/read/csv_header.h"
#include "formats/read/csv_sample.h"
#include "formats/read/text_blocks.h"

namespace fluvial::formats {
namespace {

/// The header must end within this much of the text that is not skipped.
constexpr std::size_t kHeadBytes = 2 << 20;

/// The start of a file's text, from which lines can be dropped.
class Head {
 public:
  explicit Head(DecodedText text) : reader_(std::move(text.reader)) { Refill(); }

  const TextBlock& block() const { return block_; }
  std::size_t offset() const { return offset_; }

  std::string_view FirstLine() const {
    return std::string_view(block_.text).substr(0, block_.text.find_first_of("\r\n"));
  }

  void DropLines(std::int64_t count, const Control& control) {
    while (count > 0 && !block_.text.empty()) {
      CheckStop(control);
      const std::string& text = block_.text;
      // The last byte waits for the next, which may complete a CRLF.
      const std::size_t usable = text.size() - (block_.is_last ? 0 : 1);
      std::size_t dropped = 0;
      while (count > 0 && dropped < usable) {
        const char c = text[dropped++];
        if (c == '\n' || (c == '\r' && text[dropped] != '\n')) {
          --count;
          ++block_.first_line;
        }
      }
      block_.text.erase(0, dropped);
      offset_ += dropped;
      Refill();
    }
  }

 private:
  void Refill() {
    block_.is_last = !reader_->Fill(block_.text, kHeadBytes);
    if (block_.is_last) DropEndOfFileMark(block_.text);
  }

  std::unique_ptr<ByteReader> reader_;
  TextBlock block_;
  std::size_t offset_ = 0;
};

/// The delimiter that a first line such as `sep=;` gives Excel.
std::optional<char> ReadSeparatorLine(std::string_view line) {
  if (line.size() == 7 && line.front() == '"' && line.back() == '"') line = line.substr(1, 5);
  if (line.size() != 5 || !EqualsIgnoringCase(line.substr(0, 4), "sep=")) return std::nullopt;
  return line.back();
}

CsvSample TakeSample(Head& head, const InputFile& file, const ReadFileOptions& options) {
  const std::optional<char> stated = ReadSeparatorLine(head.FirstLine());
  head.DropLines(std::max<std::int64_t>(options.skip_rows.value_or(0), stated ? 1 : 0),
                 options.control);
  const TextBlock& block = head.block();
  const std::optional<char> delimiter = options.delimiter ? options.delimiter : stated;
  const CsvDialect dialect{delimiter.value_or(file.format() == FileFormat::kTsv ? '\t' : ','),
                           options.quoting, options.escape.value_or('"')};
  if (delimiter) return {block.text, block.is_last, dialect, block.first_line};
  return SampleWithBestDelimiter(block.text, block.is_last, dialect, block.first_line);
}

[[noreturn]] void FailWithoutRows(const CsvSample& sample, const Head& head,
                                  const InputFile& file) {
  if (sample.fault != CsvTokenizer::Status::kEnd) {
    FailTokenizing(sample.fault, file.name(), sample.fault_line, sample.fault_field);
  }
  if (!head.block().is_last) {
    Fail(ErrorCode::kLimitExceeded,
         "{} has no complete first row within {} MiB. Check that it is CSV and its quotes close.",
         file.name(), kHeadBytes >> 20);
  }
  Fail(ErrorCode::kInvalidInput, "{} has no rows{}. Check the file.", file.name(),
       head.offset() > 0 ? " after the skipped lines" : ", not even a header");
}

std::string PositionalName(std::size_t column) { return std::format("_c{}", column); }

std::vector<CsvColumn> NameByPosition(const SampleRow& row, const ColumnPlan& known,
                                      const InputFile& file) {
  // A column that only --type names has no position. Those come last.
  const auto placed = std::ranges::find(known.children, TypeOrigin::kUser, &ColumnPlan::origin);
  const auto fields = std::span(known.field->type.children).first(placed - known.children.begin());
  const bool has_own_names = fields.empty() || std::ranges::all_of(fields, [](const Field& field) {
                               return field.name.starts_with("_c");
                             });
  if (!has_own_names && (fields.size() < row.Extent() || fields.size() > row.width())) {
    Fail(ErrorCode::kSchemaMismatch,
         "{}, line {}: there are {} values and no header, but the table has {} columns. Add a "
         "header that names them.",
         file.name(), row.line, row.width(), fields.size());
  }
  std::vector<CsvColumn> columns;
  for (std::size_t i = 0; i < (has_own_names ? row.width() : fields.size()); ++i) {
    columns.push_back({has_own_names ? PositionalName(i) : fields[i].name});
  }
  return columns;
}

std::vector<CsvColumn> NameByHeader(const SampleRow& header, const ColumnPlan& known,
                                    const InputFile& file, Notices& notices) {
  std::vector<CsvColumn> columns;
  std::unordered_set<std::string> written;
  for (std::size_t i = 0; i < header.width(); ++i) {
    const std::string_view name = header.quoted[i] ? header.cells[i] : TrimValue(header.cells[i]);
    columns.push_back(
        {header.IsFilled(i) ? std::string(name) : PositionalName(i), !header.IsFilled(i)});
    written.insert(FoldCase(columns.back().name));
  }
  std::unordered_set<std::string> taken;
  for (CsvColumn& column : columns) {
    std::string& name = column.name;
    if (const auto index = known.names.Find(name)) {
      // A loose match gives way to a column that has the very name.
      const std::string& known_name = known.children[*index].field->name;
      if (!written.contains(FoldCase(known_name))) name = known_name;
      column.is_unnamed = false;
    }
    if (taken.insert(FoldCase(name)).second) continue;
    const std::string repeated = name;
    for (int number = 2; written.contains(FoldCase(name)) || taken.contains(FoldCase(name));
         ++number) {
      name = std::format("{}_{}", repeated, number);
    }
    taken.insert(FoldCase(name));
    notices.Add(std::format("{}: the header has {} more than once, so a later one is named {}.",
                            file.name(), Quoted(repeated), Quoted(name)));
  }
  return columns;
}

/// Whether a space follows every delimiter of the first row, as in `id, name`.
bool HasSpaceAfterDelimiters(const SampleRow& row, std::string_view line, char delimiter) {
  const auto columns = std::views::iota(std::size_t{1}, std::max<std::size_t>(row.Extent(), 1));
  return !columns.empty() && line.contains(std::string{delimiter, ' '}) &&
         std::ranges::all_of(columns, [&](std::size_t i) {
           return row.quoted[i] ? line.contains(std::string{delimiter, ' ', '"'})
                                : row.cells[i].starts_with(' ');
         });
}

/// If so, their types tell better than the first rows whether a value is out of place.
bool AreAllKnown(const CsvLayout& layout, const ColumnPlan& known) {
  return std::ranges::all_of(layout.columns, [&](const CsvColumn& column) {
    return column.is_unnamed || known.names.FindExact(column.name);
  });
}

/// Whether the rows do not make a table yet, and some delimiter splits the last whole one into more
/// cells than any above.
bool EndsInPossibleHeader(const CsvSample& sample, std::string_view text) {
  const std::size_t width = sample.rows.back().width();
  if (width > 1 && sample.CountRowsOfWidth(width) > 1) return false;
  return std::ranges::any_of(std::string_view(",;\t|"), [&](char delimiter) {
    const CsvSample split(text, true, {delimiter, sample.dialect.quoting, sample.dialect.escape},
                          1);
    const auto widest = std::ranges::max_element(split.rows, {}, &SampleRow::width);
    return split.rows.size() > 1 && widest == split.rows.end() - 1;
  });
}

}  // namespace

std::vector<CsvColumn> NameCsvColumns(const SampleRow& first, const InputFile& file,
                                      const ReadFileOptions& options, const ColumnPlan& known,
                                      Notices& notices) {
  return options.header ? NameByHeader(first, known, file, notices)
                        : NameByPosition(first, known, file);
}

bool ShowsCsvLayout(const InputFile& file, const ReadFileOptions& options, bool may_grow) {
  Head head(OpenAsText(file, options.encoding));
  const CsvSample sample = TakeSample(head, file, options);
  const bool is_open = may_grow && sample.fault == CsvTokenizer::Status::kUnclosedQuote;
  if (!head.block().is_last || (sample.fault != CsvTokenizer::Status::kEnd && !is_open))
    return true;
  if (sample.rows.empty()) return false;
  if (!may_grow || !options.header || options.skip_rows) return true;
  return sample.rows.size() > kMaxTitleRows ||
         (sample.rows.size() > 1 && !EndsInPossibleHeader(sample, head.block().text));
}

std::string DescribeDelimiter(char delimiter) {
  return delimiter == '\t' ? "tabs" : Quoted({&delimiter, 1});
}

CsvLayout DetectCsvLayout(const InputFile& file, const ReadFileOptions& options,
                          const ColumnPlan& known, Notices& notices) {
  DecodedText text = OpenAsText(file, options.encoding);
  CsvLayout layout{.encoding = text.encoding};
  Head head(std::move(text));
  const CsvSample sample = TakeSample(head, file, options);
  if (sample.rows.empty()) FailWithoutRows(sample, head, file);
  // Ahead of the search for the header, since text in the wrong encoding would mislead it.
  RequireUtf8(file.name(), layout.encoding, head.block(), sample.rows.back().end);

  if (sample.rival_delimiter) {
    notices.Add(std::format(
        "{}: split the rows at {}, though {} would do too. If so, give --delimiter.", file.name(),
        DescribeDelimiter(sample.dialect.delimiter), DescribeDelimiter(*sample.rival_delimiter)));
  }

  const bool searches = options.header && !options.skip_rows;
  const std::size_t index = searches ? FindHeader(sample, known.names, file.name(), notices) : 0;
  const SampleRow& first = sample.rows[index];
  const auto line =
      std::string_view(head.block().text).substr(first.begin, first.end - first.begin);
  if (options.header && line.contains('\0')) {
    Fail(ErrorCode::kInvalidInput,
         "{}, line {}: the header has a NUL byte. If the file is text, name its --encoding.",
         file.name(), first.line);
  }
  layout.dialect = sample.dialect;
  layout.first_row = first;
  layout.first_row_end = head.offset() + first.end;
  layout.columns = NameCsvColumns(first, file, options, known, notices);
  if (first.Extent() > kMaxColumns) {
    FailTokenizing(CsvTokenizer::Status::kTooManyFields, file.name(), first.line, 0);
  }
  layout.trims_text =
      options.trim || HasSpaceAfterDelimiters(first, line, sample.dialect.delimiter);
  layout.quotes_everything = std::ranges::none_of(
      sample.rows | std::views::drop(index),
      [](const SampleRow& row) { return std::ranges::contains(row.quoted, false); });

  if (options.header) {
    if (!options.skip_after_header && !AreAllKnown(layout, known)) {
      CheckForRowOfUnits(sample, index, options.null_values, file.name());
    }
    for (const std::string& cell : first.cells | std::views::take(first.Extent()))
      layout.header.emplace_back(TrimValue(cell));
    head.DropLines(first.next_line - head.block().first_line, options.control);
    head.DropLines(options.skip_after_header.value_or(0), options.control);
  }
  layout.data_offset = head.offset();
  layout.data_line = head.block().first_line;
  return layout;
}

}  // namespace fluvial::formats

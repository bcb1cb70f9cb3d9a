#include "formats/read/csv_sample.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "formats/read/column_plan.h"

namespace fluvial::formats {
namespace {

using Status = CsvTokenizer::Status;

constexpr std::size_t kSampleRows = 100;
constexpr std::size_t kFooterRows = 3;

/// How well a delimiter explains the rows; 0 if it is just a character in some of their values.
std::size_t Score(const CsvSample& sample) {
  const std::vector<SampleRow>& rows = sample.rows;
  const std::size_t width = sample.UsualWidth();
  if (width == 1) return 0;
  const std::size_t even_rows = sample.CountRowsOfWidth(width);
  if (rows[0].width() == 1) {
    // That is a title only if the table below it is unbroken.
    const auto first = std::ranges::find(rows, width, &SampleRow::width);
    const auto broken = std::ranges::find(first, rows.end(), 1, &SampleRow::width);
    if (even_rows < 2 || std::cmp_greater(rows.end() - broken, kFooterRows)) return 0;
  }
  // A delimiter that the first row has too wins over one that is as common in the others.
  return 2 * even_rows + (rows[0].width() > 1 ? 1 : 0);
}

}  // namespace

bool SampleRow::IsFilled(std::size_t column) const {
  return column < width() && !TrimValue(cells[column]).empty();
}

std::size_t SampleRow::CountFilled() const {
  return std::ranges::count_if(std::views::iota(std::size_t{0}, width()),
                               [this](std::size_t column) { return IsFilled(column); });
}

const std::string& SampleRow::FirstFilled() const {
  std::size_t column = 0;
  while (!IsFilled(column)) ++column;
  return cells[column];
}

std::size_t SampleRow::Extent() const {
  std::size_t extent = width();
  while (extent > 0 && !IsFilled(extent - 1)) --extent;
  return extent;
}

ValueKind SampleRow::KindOf(std::size_t column) const {
  if (column >= width()) return ValueKind::kText;
  const std::string_view text = TrimValue(cells[column]);
  std::string scratch;
  if (ReadNumber(text, '.', scratch) || ReadNumber(text, ',', scratch)) return ValueKind::kNumber;
  if (ReadBoolean(text)) return ValueKind::kBoolean;
  return DateText::Read(text) ? ValueKind::kDate : ValueKind::kText;
}

CsvSample::CsvSample(std::string_view text, bool is_whole, CsvDialect used, std::int64_t first_line)
    : dialect(used) {
  if (!is_whole) text = text.substr(0, FindCsvCut(text, dialect));
  CsvTokenizer tokenizer(text, dialect, first_line, kMaxColumns + 1);
  bool follows_empty_row = false;
  while (rows.size() < kSampleRows) {
    const std::size_t begin = tokenizer.position();
    if (const Status status = tokenizer.Next(); status != Status::kRow) {
      fault = status;
      fault_field = tokenizer.fields().size();
      fault_line = tokenizer.LineOf(fault_field);
      return;
    }
    // Above the header a row of empty quotes is as empty as any.
    const auto is_empty = [&](const CsvField& field) { return TrimValue(field.text).empty(); };
    if (std::ranges::all_of(tokenizer.fields(), is_empty)) {
      follows_empty_row = true;
      continue;
    }
    SampleRow row{.line = tokenizer.row_line(),
                  .next_line = tokenizer.next_line(),
                  .begin = begin,
                  .end = tokenizer.position(),
                  .follows_empty_row = std::exchange(follows_empty_row, false)};
    for (const CsvField& field : tokenizer.fields()) {
      row.cells.emplace_back(field.text);
      row.quoted.push_back(field.quoted);
    }
    rows.push_back(std::move(row));
  }
}

std::size_t CsvSample::CountRowsOfWidth(std::size_t width) const {
  return std::ranges::count(rows, width, &SampleRow::width);
}

std::size_t CsvSample::UsualWidth() const {
  std::size_t usual = 1;
  std::size_t most = 0;
  for (const SampleRow& row : rows) {
    const std::size_t count = CountRowsOfWidth(row.width());
    if (row.width() > 1 && count > most) {
      usual = row.width();
      most = count;
    }
  }
  return usual;
}

ValueKind CsvSample::KindBelow(std::size_t index, std::size_t column) const {
  std::optional<ValueKind> kind;
  for (const SampleRow& row : rows | std::views::drop(index + 1)) {
    if (!row.IsFilled(column) || IsNullMarker(TrimValue(row.cells[column]))) continue;
    const ValueKind own = row.KindOf(column);
    if (own == ValueKind::kText || own != kind.value_or(own)) return ValueKind::kText;
    kind = own;
  }
  return kind.value_or(ValueKind::kText);
}

CsvSample SampleWithBestDelimiter(std::string_view text, bool is_whole, CsvDialect usual,
                                  std::int64_t first_line) {
  CsvSample best(text, is_whole, usual, first_line);
  const bool expects_tabs = usual.delimiter == '\t';
  if (best.fault == Status::kTooManyFields || (expects_tabs && best.UsualWidth() > 1)) return best;
  std::size_t best_score = 0;
  // In a tie the earlier wins: commas are often inside values, and pipes are seldom delimiters.
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (!text.contains(delimiter)) continue;
    CsvSample sample(text, is_whole, {delimiter, usual.quoting, usual.escape}, first_line);
    if (sample.rows.empty() && sample.fault == Status::kTooManyFields) return sample;
    const std::size_t score = Score(sample);
    if (score == 0 || (expects_tabs && sample.rows[0].width() == 1)) continue;
    if (score == best_score && best.dialect.delimiter != '\t') best.rival_delimiter = delimiter;
    if (score > best_score) {
      best = std::move(sample);
      best_score = score;
    }
  }
  return best;
}

void FailTokenizing(Status status, std::string_view file, std::int64_t line, std::size_t field) {
  if (status == Status::kTooManyFields) {
    Fail(ErrorCode::kLimitExceeded, "{}, line {}: there are more than {} columns. Use fewer.", file,
         line, kMaxColumns);
  }
  Fail(
      ErrorCode::kInvalidInput,
      "{}, line {}, column {}: {}. Inside quotes a quote is written twice (\"\"). If this file "
      "writes \\\" instead, give --escape '\\'; if it does not quote its values, give --no-quotes.",
      file, line, field + 1,
      status == Status::kUnclosedQuote
          ? "a quote opens here and is never closed"
          : "the quote that opens here is not closed, or text follows its closing quote");
}

}  // namespace fluvial::formats

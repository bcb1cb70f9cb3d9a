#include "formats/read/csv_header.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kMaxRowsAboveFence = 10;
constexpr std::int64_t kFirstLabelYear = 1800;
constexpr std::int64_t kLastLabelYear = 2200;

/// Whether the numbers could be names: years, or positions from 0, in rising order.
bool AreLabels(std::span<const std::string> cells) {
  std::int64_t previous = -1;
  for (const std::string& cell : cells) {
    const std::int64_t number = ParseShortInteger(TrimValue(cell)).value_or(-1);
    const bool is_year = number >= kFirstLabelYear && number <= kLastLabelYear;
    if (number <= previous || (!is_year && number != previous + 1)) return false;
    previous = number;
  }
  return true;
}

/// Whether the row has only text, apart from a run of years.
bool HasOnlyNames(const SampleRow& row) {
  std::vector<std::string> others;
  for (std::size_t column = 0; column < row.width(); ++column) {
    if (row.KindOf(column) != ValueKind::kText) others.push_back(row.cells[column]);
  }
  return others.empty() || (others.size() > 1 && AreLabels(others) &&
                            ParseShortInteger(TrimValue(others[0])) >= kFirstLabelYear);
}

/// Whether the row is a phrase that only its punctuation split, as in `Orders, March`.
bool IsPhraseAbove(const SampleRow& row, const SampleRow& header) {
  const auto is_spaced = [](const std::string& cell) { return cell.starts_with(' '); };
  return row.Extent() < header.Extent() && std::ranges::none_of(header.cells, is_spaced) &&
         std::ranges::all_of(row.cells | std::views::take(row.Extent()) | std::views::drop(1),
                             is_spaced);
}

class HeaderSearch {
 public:
  HeaderSearch(const CsvSample& sample, const NameIndex& known_names)
      : sample_(sample),
        rows_(sample.rows),
        known_names_(known_names),
        width_(sample.UsualWidth()) {}

  std::size_t Find(std::string_view file) const {
    if (NamesKnownColumns(rows_[0]) && (rows_[0].CountFilled() > 1 || !HasOtherHeader())) return 0;
    const Columns used = FindColumns(/*mostly_filled=*/false);
    if (const auto index = FindHeaderOver(used)) return *index;
    // Notes beside the table are under no name.
    const Columns usual = FindColumns(/*mostly_filled=*/true);
    if (const auto index = usual.size() > 1 ? FindHeaderOver(usual) : std::nullopt) return *index;

    const SampleRow& first = rows_[0];
    const auto rival = FindFullRow(used);
    if (first.CountFilled() > 1) {
      // If it is too short for the rows, the first of them is reported.
      if (first.width() < width_ || !rival || !TopsTypedColumn(*rival)) return 0;
      Fail(ErrorCode::kAmbiguousInput,
           "{}: the header may be line {} or line {}. Give --skip-rows {} or --skip-rows {}.", file,
           first.line, rows_[*rival].line, first.line - 1, rows_[*rival].line - 1);
    }
    if (first.width() > 1 && used.size() <= 2 && !(rival && HasOnlyNames(rows_[*rival]))) return 0;
    Fail(ErrorCode::kAmbiguousInput,
         "{}, line {}: {} may be the header or a title, since the rows below have up to {} values. "
         "Give --skip-rows with the number of lines above the header, or for a single column a "
         "--delimiter that it does not contain.",
         file, first.line, Quoted(first.FirstFilled()), used.size());
  }

  bool NamesKnownColumns(const SampleRow& row) const {
    const auto known = std::ranges::count_if(
        row.cells, [&](const std::string& cell) { return known_names_.Find(cell).has_value(); });
    return std::cmp_greater(2 * known, row.CountFilled());
  }

 private:
  /// The positions that the table takes up, without its margins and spacers.
  using Columns = std::vector<std::size_t>;

  Columns FindColumns(bool mostly_filled) const {
    std::vector<std::size_t> filled(width_);
    std::size_t rows = 0;
    for (const SampleRow& row : rows_) {
      // A title stands alone, often in the first column.
      if (row.width() != width_ || (row.CountFilled() == 1 && (mostly_filled || row.IsFilled(0))))
        continue;
      ++rows;
      for (std::size_t column = 0; column < width_; ++column)
        filled[column] += row.IsFilled(column) ? 1 : 0;
    }
    Columns columns;
    for (std::size_t column = 0; column < width_; ++column) {
      if (filled[column] > (mostly_filled ? rows / 2 : 0)) columns.push_back(column);
    }
    return columns;
  }

  bool HasOtherHeader() const {
    return std::ranges::any_of(rows_ | std::views::drop(1), [&](const SampleRow& row) {
      return row.CountFilled() > 1 && NamesKnownColumns(row);
    });
  }

  /// The first with a cell for each column. The first cell may be blank, as over pandas' index.
  std::optional<std::size_t> FindFullRow(const Columns& columns) const {
    for (std::size_t index = 0; index < std::min(rows_.size(), kMaxTitleRows); ++index) {
      const SampleRow& row = rows_[index];
      if (row.IsComment() && row.width() != width_) continue;
      const auto is_filled = [&](std::size_t column) { return row.IsFilled(column); };
      if (std::ranges::all_of(columns | std::views::drop(1), is_filled)) return index;
    }
    return std::nullopt;
  }

  std::optional<std::size_t> FindHeaderOver(const Columns& columns) const {
    const auto index = FindFullRow(columns);
    return !index || *index == 0 || IsHeaderUnderTitle(*index, columns) ? index : std::nullopt;
  }

  bool TopsTypedColumn(std::size_t index) const {
    return HasOnlyNames(rows_[index]) &&
           std::ranges::any_of(std::views::iota(std::size_t{0}, rows_[index].width()),
                               [&](std::size_t column) {
                                 return sample_.KindBelow(index, column) != ValueKind::kText;
                               });
  }

  /// Whether the rows that adjoin this one from above could be the start of the same table.
  bool ContinuesTable(std::size_t index, const Columns& columns) const {
    for (std::size_t below = index; below > 0 && !rows_[below].follows_empty_row; --below) {
      const SampleRow& row = rows_[below - 1];
      const bool is_remark = row.IsComment() || TrimValue(row.FirstFilled()).ends_with(':') ||
                             IsPhraseAbove(row, rows_[index]);
      if (row.CountFilled() > 1 && row.width() == width_ && !is_remark &&
          !IsRowOfGroups(row, columns))
        return true;
    }
    return false;
  }

  bool IsHeaderUnderTitle(std::size_t index, const Columns& columns) const {
    const SampleRow& row = rows_[index];
    const auto above = std::span(rows_).first(index);
    if (NamesKnownColumns(row)) return true;
    if (ContinuesTable(index, columns)) return false;

    // A row with a value for most columns is no title, though one may group the columns.
    const bool has_dense_row = std::ranges::any_of(above, [&](const SampleRow& title) {
      return !title.IsComment() && !IsPhraseAbove(title, row) &&
             2 * title.CountFilled() > columns.size() &&
             (title.width() >= row.Extent() || (index == 1 && !row.follows_empty_row));
    });
    if (has_dense_row)
      return index == 1 && TopsTypedColumn(index) && IsRowOfGroups(rows_[0], columns);
    if (TopsTypedColumn(index)) return true;
    if (row.KindOf(columns.empty() ? 0 : columns[0]) != ValueKind::kText) return false;

    const bool is_set_off =
        row.follows_empty_row && (index + 1 == rows_.size() || !rows_[index + 1].follows_empty_row);
    const bool is_padded_title =
        columns.size() > 2 && std::ranges::all_of(above, [&](const auto& title) {
          return title.width() == width_ && title.CountFilled() == 1;
        });
    return is_set_off || std::ranges::all_of(above, &SampleRow::IsComment) ||
           (HasOnlyNames(row) && is_padded_title);
  }

  /// Whether the row has gaps between its names, as merged cells leave.
  static bool IsRowOfGroups(const SampleRow& row, const Columns& columns) {
    const std::size_t extent = row.Extent();
    return row.width() > columns.back() && std::ranges::any_of(columns, [&](std::size_t column) {
             return column < extent && !row.IsFilled(column);
           });
  }

  const CsvSample& sample_;
  const std::vector<SampleRow>& rows_;
  const NameIndex& known_names_;
  std::size_t width_;
};

void CheckForFence(const CsvSample& sample, std::string_view file) {
  for (const SampleRow& row : sample.rows | std::views::take(kMaxRowsAboveFence)) {
    if (row.width() > 1 || row.quoted[0] || !row.cells[0].starts_with("```")) continue;
    Fail(ErrorCode::kAmbiguousInput,
         "{}, line {}: this is a Markdown code fence. Remove the fences, or give --skip-rows {} "
         "--skip-footer 1; if it is data, give --skip-rows 0.",
         file, row.line, row.line);
  }
}

void CheckIsNotData(const CsvSample& sample, std::size_t index, std::string_view file,
                    Notices& notices) {
  const SampleRow& header = sample.rows[index];
  std::vector<std::string> like_their_columns;
  for (std::size_t column = 0; column < header.width(); ++column) {
    const ValueKind below = sample.KindBelow(index, column);
    if (below == ValueKind::kText || !header.IsFilled(column)) continue;
    if (header.KindOf(column) != below) return;
    like_their_columns.push_back(header.cells[column]);
  }
  if (like_their_columns.empty()) return;
  const std::string finding =
      std::format("{}, line {}: the header looks like data, since it has {}.", file, header.line,
                  ListNames(like_their_columns));
  if (!AreLabels(like_their_columns)) {
    Fail(ErrorCode::kAmbiguousInput,
         "{} If it is data, give --no-header; if it is the header, give --skip-rows {}.", finding,
         header.line - 1);
  }
  notices.Add(finding + " If it is data, give --no-header.");
}

}  // namespace

std::size_t FindHeader(const CsvSample& sample, const NameIndex& known_names, std::string_view file,
                       Notices& notices) {
  CheckForFence(sample, file);
  const HeaderSearch search(sample, known_names);
  const bool is_one_column = sample.UsualWidth() == 1;
  const std::size_t index = is_one_column ? 0 : search.Find(file);
  const SampleRow& header = sample.rows[index];
  if (index > 0) {
    notices.Add(std::format(
        "{}: took line {} for the header, and left out what is above it, starting with {}. If that "
        "is wrong, give --skip-rows.",
        file, header.line, Quoted(sample.rows[0].FirstFilled())));
  }
  if (!search.NamesKnownColumns(header)) CheckIsNotData(sample, index, file, notices);
  return index;
}

void CheckForRowOfUnits(CsvSample sample, std::size_t header,
                        std::span<const std::string> null_values, std::string_view file) {
  if (header + 2 >= sample.rows.size() || sample.rows[header].width() < 2) return;
  for (SampleRow& below : sample.rows | std::views::drop(header + 1)) {
    for (std::string& cell : below.cells) {
      if (std::ranges::contains(null_values, TrimValue(cell))) cell.clear();
    }
  }
  const SampleRow& row = sample.rows[header + 1];
  if (row.CountFilled() == 0) return;
  for (std::size_t column = 0; column < row.width(); ++column) {
    if (!row.IsFilled(column)) continue;
    const std::string_view text = TrimValue(row.cells[column]);
    const bool is_unit = row.KindOf(column) == ValueKind::kText && !IsNullMarker(text) &&
                         !ReadNonFinite(text) &&
                         sample.KindBelow(header + 1, column) != ValueKind::kText;
    if (!is_unit) return;
  }
  Fail(ErrorCode::kAmbiguousInput,
       "{}, line {}: the row with {} looks like units, or like the header under a title. Give "
       "--skip-after-header 1 to leave it out, --skip-rows {} if it is the header, or "
       "--skip-after-header 0 if it is data.",
       file, row.line, Quoted(row.FirstFilled()), row.line - 1);
}

}  // namespace fluvial::formats

#include "formats/read/csv_header.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kMaxTitleRows = 50;

class HeaderSearch {
 public:
  HeaderSearch(const CsvSample& sample, const NameIndex& known_names)
      : sample_(sample),
        rows_(sample.rows),
        known_names_(known_names),
        width_(sample.UsualWidth()) {
    for (const SampleRow& row : rows_) {
      if (row.width() == width_) extent_ = std::max(extent_, row.Extent());
    }
  }

  std::size_t Find(std::string_view file) const {
    if (NamesKnownColumns(rows_[0]) && (rows_[0].CountFilled() > 1 || !HasOtherHeader())) return 0;
    const auto candidates = std::span(rows_).first(std::min(rows_.size(), kMaxTitleRows));
    const auto full =
        std::ranges::find_if(candidates, [&](const auto& row) { return IsFull(row); });
    const auto index = static_cast<std::size_t>(full - candidates.begin());
    if (index == 0) return 0;
    if (full != candidates.end() && IsHeaderUnderTitle(index)) return index;
    if (rows_[0].CountFilled() > 1 || (rows_[0].width() > 1 && extent_ <= 2)) return 0;
    Fail(ErrorCode::kAmbiguousInput,
         "{}, line {}: {} may be the header or a title, since the rows below have up to {} values. "
         "Give --skip-rows with the number of lines above the header, or for a single column a "
         "--delimiter that it does not contain.",
         file, rows_[0].line, Quoted(rows_[0].FirstFilled()), extent_);
  }

  bool NamesKnownColumns(const SampleRow& row) const {
    const auto known = std::ranges::count_if(
        row.cells, [&](const std::string& cell) { return known_names_.Find(cell).has_value(); });
    return std::cmp_greater(2 * known, row.CountFilled());
  }

 private:
  bool HasOtherHeader() const {
    return std::ranges::any_of(rows_ | std::views::drop(1), [&](const SampleRow& row) {
      return row.CountFilled() > 1 && NamesKnownColumns(row);
    });
  }

  /// Whether the row has a cell for each column. The first may be blank, as over pandas' index.
  bool IsFull(const SampleRow& row) const {
    if (row.IsComment() && row.width() != width_) return false;
    return row.Extent() >= extent_ &&
           std::ranges::all_of(std::views::iota(std::size_t{1}, std::max<std::size_t>(extent_, 1)),
                               [&](std::size_t column) { return row.IsFilled(column); });
  }

  bool IsHeaderUnderTitle(std::size_t index) const {
    const SampleRow& row = rows_[index];
    const auto above = std::span(rows_).first(index);
    const auto columns = std::views::iota(std::size_t{0}, row.width());
    const bool is_all_text = std::ranges::all_of(
        columns, [&](std::size_t column) { return row.KindOf(column) == ValueKind::kText; });
    const bool tops_typed_column = is_all_text && std::ranges::any_of(columns, [&](std::size_t c) {
                                     return sample_.KindBelow(index, c) != ValueKind::kText;
                                   });
    if (NamesKnownColumns(row)) return true;

    // A row with a value for most columns is no title, though one may group the columns.
    const bool has_dense_row = std::ranges::any_of(above, [&](const SampleRow& title) {
      return !title.IsComment() && 2 * title.CountFilled() > extent_ &&
             (title.width() >= extent_ || (index == 1 && !row.follows_empty_row));
    });
    if (has_dense_row) return index == 1 && tops_typed_column && IsRowOfGroups(rows_[0]);
    if (tops_typed_column) return true;
    if (row.KindOf(0) != ValueKind::kText) return false;

    const bool is_set_off =
        row.follows_empty_row && (index + 1 == rows_.size() || !rows_[index + 1].follows_empty_row);
    const bool is_padded_title = extent_ > 2 && std::ranges::all_of(above, [&](const auto& title) {
                                   return title.width() == width_ && title.Extent() == 1;
                                 });
    return is_set_off || std::ranges::all_of(above, &SampleRow::IsComment) ||
           (is_all_text && is_padded_title);
  }

  /// Whether the row has gaps between its names, as merged cells leave.
  bool IsRowOfGroups(const SampleRow& row) const {
    return row.width() >= extent_ && row.CountFilled() < row.Extent();
  }

  const CsvSample& sample_;
  const std::vector<SampleRow>& rows_;
  const NameIndex& known_names_;
  std::size_t width_;
  std::size_t extent_ = 1;
};

/// Whether the numbers could be names: years, or positions from 0, in rising order.
bool AreLabels(std::span<const std::string> cells) {
  std::int64_t previous = -1;
  for (const std::string& cell : cells) {
    const std::int64_t number = ParseShortInteger(TrimValue(cell)).value_or(-1);
    const bool is_year = number >= 1800 && number <= 2200;
    if (number <= previous || (!is_year && number != previous + 1)) return false;
    previous = number;
  }
  return true;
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

void CheckForRowOfUnits(const CsvSample& sample, std::size_t header, std::string_view file) {
  if (header + 2 >= sample.rows.size() || sample.rows[header].width() < 2) return;
  const SampleRow& row = sample.rows[header + 1];
  for (std::size_t column = 0; column < row.width(); ++column) {
    if (!row.IsFilled(column)) continue;
    const std::string_view text = TrimValue(row.cells[column]);
    const bool is_unit = row.KindOf(column) == ValueKind::kText && !IsNullMarker(text) &&
                         !ReadNonFinite(text) &&
                         sample.KindBelow(header + 1, column) != ValueKind::kText;
    if (!is_unit) return;
  }
  Fail(ErrorCode::kAmbiguousInput,
       "{}, line {}: the row with {} looks like units or more of the header. Give "
       "--skip-after-header 1 to leave it out, or --skip-after-header 0 if it is data.",
       file, row.line, Quoted(row.FirstFilled()));
}

}  // namespace fluvial::formats

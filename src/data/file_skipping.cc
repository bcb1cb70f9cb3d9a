#include "data/file_skipping.h"

#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "data/row_assembler.h"
#include "expr/skipping.h"
#include "log/file_statistics.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

/// With fewer, looking at the index costs about what it could save.
constexpr std::int64_t kRowsWorthPageIndex = 8192;

/// For each part, what its page says. Every page starts at the start of a part.
std::vector<ColumnStatistics> StatisticsOfParts(std::span<const PageStatistics> pages,
                                                std::span<const std::int64_t> part_rows) {
  std::vector<ColumnStatistics> parts(part_rows.size());
  for (std::size_t part = 0; const PageStatistics& page : pages) {
    for (std::int64_t rows = 0; rows < page.row_count; rows += part_rows[part++]) {
      parts[part] = page.statistics;
      if (page.statistics.null_count == page.row_count) {
        parts[part].null_count = part_rows[part];
      } else if (page.statistics.null_count != 0) {
        parts[part].null_count.reset();
      }
    }
  }
  return parts;
}

}  // namespace

class FileSkipping::PartBounds final : public expr::BoundsSource {
 public:
  using StatisticsOf = std::function<std::vector<ColumnStatistics>(const ColumnPath&)>;

  PartBounds(const FileSkipping& skipping, std::span<const std::int64_t> part_rows,
             StatisticsOf statistics_of)
      : table_(skipping.table_),
        file_(skipping.file_),
        part_rows_(part_rows),
        statistics_of_(std::move(statistics_of)) {}

  std::int64_t group_count() const override { return std::ssize(part_rows_); }

  ArrayPtr Constants(int column) override {
    return table_.IsPartitionColumn(column)
               ? RepeatedPartitionValue(table_, file_, column, group_count())
               : nullptr;
  }

  expr::ColumnBounds Bounds(const ColumnPath& column) override {
    const Type& type = FieldAt(table_.schema, column).type;
    if (type.is_nested() || type.kind == TypeKind::kVariant || table_.IsPartitionColumn(column[0]))
      return {};
    std::vector<ColumnStatistics> statistics = statistics_of_(column);
    if (type.is_floating()) {
      StatisticsParser logged(StatisticsColumns(table_, {&column, 1}));
      if (logged.Parse(file_.statistics.value_or("")).columns[0].nan_count == 0) {
        for (ColumnStatistics& part : statistics) part.nan_count = 0;
      }
    }
    return ToBounds(statistics, type);
  }

  std::shared_ptr<arrow::Int64Array> RowCounts() override {
    return ArrayOfNumbers<arrow::Int64Array>({part_rows_.begin(), part_rows_.end()});
  }

 private:
  const TableDefinition& table_;
  const FileAction& file_;
  std::span<const std::int64_t> part_rows_;
  StatisticsOf statistics_of_;
};

std::vector<ParquetReader::RowGroup> FileSkipping::Groups(
    std::span<const ParquetReader::RowGroup> groups) const {
  std::vector<std::int64_t> rows;
  for (const ParquetReader::RowGroup& group : groups) rows.push_back(group.row_count);
  PartBounds bounds(*this, rows, [&](const ColumnPath& column) {
    return reader_.Statistics(groups, table_.schema, column, table_.mapping);
  });
  std::vector<ParquetReader::RowGroup> matching;
  for (const auto [group, may_match] : std::views::zip(groups, expr::MayMatch(filter_, bounds))) {
    if (may_match != 0) matching.push_back(group);
  }
  return matching;
}

std::vector<RowRange> FileSkipping::Rows(const ParquetReader::RowGroup& group) const {
  const RowRange whole{group.first_row, group.first_row + group.row_count};
  if (group.row_count < kRowsWorthPageIndex) return {whole};

  // A first pass shows which columns the filter can use.
  std::map<ColumnPath, std::vector<PageStatistics>> pages;
  std::set<std::int64_t> ends = {group.row_count};
  PartBounds asked(*this, {&group.row_count, 1}, [&](const ColumnPath& column) {
    for (const PageStatistics& page :
         pages[column] = reader_.PageIndex(group, table_.schema, column, table_.mapping))
      ends.insert(page.first_row + page.row_count);
    return std::vector<ColumnStatistics>(1);
  });
  expr::MayMatch(filter_, asked);
  if (ends.size() == 1) return {whole};

  std::vector<std::int64_t> rows;
  for (std::int64_t start = 0; const std::int64_t end : ends)
    rows.push_back(end - std::exchange(start, end));
  PartBounds bounds(*this, rows, [&](const ColumnPath& column) {
    return StatisticsOfParts(pages[column], rows);
  });
  std::vector<RowRange> ranges;
  std::int64_t end = whole.start;
  for (const auto [count, may_match] : std::views::zip(rows, expr::MayMatch(filter_, bounds))) {
    const std::int64_t start = std::exchange(end, end + count);
    if (may_match == 0) continue;
    if (ranges.empty() || ranges.back().end != start) ranges.push_back({start, start});
    ranges.back().end = end;
  }
  return ranges;
}

}  // namespace fluvial

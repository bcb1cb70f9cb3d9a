#include "data/foreign_parquet.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <arrow/record_batch.h>

#include "base/text.h"
#include "log/file_statistics.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

bool IsSamePartitionValue(const Value& stored, const Value& given) {
  if (IsNull(given)) return IsNull(stored) || stored == Value(std::string());
  const auto is_nan = [](const Value& value) {
    return std::holds_alternative<double>(value) && std::isnan(std::get<double>(value));
  };
  return stored == given || (is_nan(stored) && is_nan(given));
}

}  // namespace

std::string StatisticsOfFooter(const ParquetReader& reader, const TableDefinition& table,
                               std::span<const ColumnPath> paths) {
  const auto& groups = reader.row_groups();
  std::vector<FileStatistics> of_groups;
  for (const ParquetReader::RowGroup& group : groups)
    of_groups.push_back({.row_count = group.row_count});
  for (const ColumnPath& path : paths) {
    for (std::size_t group = 0;
         ColumnStatistics& column : reader.Statistics(groups, table.schema, path, table.mapping)) {
      // A footer's maximum may leave NaN out, which other engines would take for none.
      if (FieldAt(table.schema, path).type.is_floating()) column.min = column.max = Value();
      of_groups[group++].columns.push_back(std::move(column));
    }
  }
  if (groups.empty()) return StatisticsToJson({.row_count = 0}, {});
  for (const FileStatistics& more : of_groups | std::views::drop(1)) Accumulate(of_groups[0], more);
  ShortenStringBounds(of_groups[0]);
  return StatisticsToJson(of_groups[0], StatisticsColumns(table, paths));
}

bool StoresOtherPartition(ParquetReader& reader, const Field& column, std::string_view text) {
  const auto stored = reader.StoredTypeAt({&column.name, 1});
  if (!stored) return false;
  if (stored->kind == TypeKind::kVoid) return !text.empty() && reader.row_count() > 0;
  if (stored->is_nested() || stored->kind == TypeKind::kVariant) return true;
  const Type& type = IsWidening(*stored, column.type) ? column.type : *stored;
  const auto given = text.empty() ? Value() : ParseValue(text, type);
  if (!given) return true;

  const Schema alone = Type::Struct({{column.name, type}});
  const auto& groups = reader.row_groups();
  const auto footers = reader.Statistics(groups, alone, {0}, ColumnMapping::kNone);
  std::vector<ParquetReader::RowGroup> unproven;
  for (const auto [group, footer] : std::views::zip(groups, footers)) {
    // Bounds say nothing of NaN.
    const bool is_proven = IsNull(*given) ? footer.null_count == group.row_count
                                          : !type.is_floating() && footer.null_count == 0 &&
                                                footer.min == *given && footer.max == *given;
    if (!is_proven) unproven.push_back(group);
  }
  return !reader.Read(unproven, alone, ColumnMapping::kNone,
                      [&](const BatchPtr& rows, std::int64_t) {
                        const ArrayPtr values = rows->column(0);
                        for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
                          if (!IsSamePartitionValue(ValueAt(*values, row, type), *given))
                            return false;
                        }
                        return true;
                      });
}

void RequireSameSpelling(const Field& wanted, const Field& stored, std::string_view file) {
  if (wanted.name == stored.name) return;
  Fail(ErrorCode::kSchemaMismatch,
       "{} spells the column {} as {}, which other engines would read as nulls. Write the file "
       "anew with the former.",
       Quoted(file), Quoted(wanted.name), Quoted(stored.name));
}

}  // namespace fluvial

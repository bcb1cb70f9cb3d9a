#include "log/file_statistics.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

std::shared_ptr<arrow::Int64Array> Longs(std::span<const Value> values) {
  return std::static_pointer_cast<arrow::Int64Array>(ArrayOfValues(values, {TypeKind::kLong}));
}

template <typename T>
Value NumberOrNull(const std::optional<T>& number) {
  return number ? Value(static_cast<std::int64_t>(*number)) : Value();
}

ArrayPtr StructOf(const std::vector<ArrayPtr>& fields, const std::vector<std::string>& names) {
  return fields.empty() ? nullptr : Unwrap(arrow::StructArray::Make(fields, names));
}

/// A struct of `leaves`, nested as their `paths` are below `depth`.
ArrayPtr Nest(const Type& parent, std::span<const ColumnPath> paths,
              std::span<const ArrayPtr> leaves, std::size_t depth, ColumnMapping mapping) {
  std::vector<ArrayPtr> fields;
  std::vector<std::string> names;
  while (!paths.empty()) {
    const int child = paths[0][depth];
    const auto count = static_cast<std::size_t>(
        std::ranges::find_if(paths, [&](const ColumnPath& path) { return path[depth] != child; }) -
        paths.begin());
    const Field& field = parent.children[child];
    names.push_back(PhysicalName(field, mapping));
    fields.push_back(
        field.type.kind == TypeKind::kStruct
            ? Nest(field.type, paths.first(count), leaves.first(count), depth + 1, mapping)
            : leaves[0]);
    paths = paths.subspan(count);
    leaves = leaves.subspan(count);
  }
  return StructOf(fields, names);
}

class LoggedBounds final : public expr::BoundsSource {
 public:
  LoggedBounds(const TableDefinition& table, const FileBatch& files, const FileMask& wanted,
               bool use_statistics)
      : table_(table), files_(files), wanted_(wanted), use_statistics_(use_statistics) {}

  std::int64_t group_count() const override { return files_.size(); }

  ArrayPtr Constants(int column) override {
    return table_.IsPartitionColumn(column) ? files_.PartitionValues(table_, column, wanted_)
                                            : nullptr;
  }

  expr::ColumnBounds Bounds(const ColumnPath& column) override {
    const Field& field = FieldAt(table_.schema, column);
    if (!use_statistics_ || field.type.is_nested() || field.type.kind == TypeKind::kVariant)
      return {};
    std::vector<ColumnStatistics> groups(files_.size());
    Parse({{PhysicalPath(table_.schema, column, table_.mapping), field.type}},
          [&](std::int64_t row, FileStatistics& parsed) {
            WidenLoggedBounds(parsed.columns[0], field);
            groups[row] = std::move(parsed.columns[0]);
          });
    return ToBounds(groups, field.type);
  }

  std::shared_ptr<arrow::Int64Array> RowCounts() override {
    if (use_statistics_ && !row_counts_) Parse({}, [](std::int64_t, FileStatistics&) {});
    return row_counts_;
  }

 private:
  void Parse(std::vector<StatisticsColumn> columns,
             const std::function<void(std::int64_t, FileStatistics&)>& take) {
    StatisticsParser parser(std::move(columns));
    std::vector<Value> counts(files_.size());
    for (std::int64_t row = 0; row < files_.size(); ++row) {
      if (wanted_[row] == 0) continue;
      FileStatistics& parsed = parser.Parse(files_.statistics(row));
      counts[row] = NumberOrNull(parsed.row_count);
      take(row, parsed);
    }
    row_counts_ = Longs(counts);
  }

  const TableDefinition& table_;
  const FileBatch& files_;
  const FileMask& wanted_;
  bool use_statistics_;
  std::shared_ptr<arrow::Int64Array> row_counts_;
};

}  // namespace

std::vector<StatisticsColumn> StatisticsColumns(const TableDefinition& table,
                                                std::span<const ColumnPath> paths) {
  std::vector<StatisticsColumn> columns;
  for (const ColumnPath& path : paths)
    columns.push_back(
        {PhysicalPath(table.schema, path, table.mapping), FieldAt(table.schema, path).type});
  return columns;
}

expr::ColumnBounds ToBounds(std::span<const ColumnStatistics> groups, const Type& type) {
  const auto each = [&](const auto& get) {
    std::vector<Value> values;
    values.reserve(groups.size());
    for (const ColumnStatistics& group : groups) values.push_back(get(group));
    return values;
  };
  return {
      ArrayOfValues(each([](const ColumnStatistics& group) { return group.min; }), type),
      ArrayOfValues(each([](const ColumnStatistics& group) { return group.max; }), type),
      Longs(each([](const ColumnStatistics& group) { return NumberOrNull(group.null_count); })),
      type.is_floating()
          ? Longs(each([](const ColumnStatistics& group) { return NumberOrNull(group.nan_count); }))
          : nullptr};
}

StatisticsArrays StatisticsArrays::Of(const FileBatch& files, const FileMask& wanted,
                                      const TableDefinition& table, ColumnMapping names) {
  const std::vector<ColumnPath> paths = table.IndexedColumns();
  StatisticsParser parser(StatisticsColumns(table, paths));
  std::vector<Value> row_counts(files.size());
  std::vector<Value> tight_bounds(files.size());
  std::vector columns(paths.size(), std::vector<ColumnStatistics>(files.size()));
  for (std::int64_t row = 0; row < files.size(); ++row) {
    if (wanted[row] == 0) continue;
    FileStatistics& parsed = parser.Parse(files.statistics(row));
    row_counts[row] = NumberOrNull(parsed.row_count);
    tight_bounds[row] = NumberOrNull(parsed.tight_bounds);
    for (std::size_t i = 0; i < paths.size(); ++i) columns[i][row] = std::move(parsed.columns[i]);
  }
  std::vector<ArrayPtr> mins;
  std::vector<ArrayPtr> maxes;
  std::vector<ArrayPtr> null_counts;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const expr::ColumnBounds bounds = ToBounds(columns[i], FieldAt(table.schema, paths[i]).type);
    mins.push_back(bounds.min);
    maxes.push_back(bounds.max);
    null_counts.push_back(bounds.null_count);
  }
  return {Longs(row_counts), ArrayOfValues(tight_bounds, {TypeKind::kBoolean}),
          Nest(table.schema, paths, mins, 0, names), Nest(table.schema, paths, maxes, 0, names),
          Nest(table.schema, paths, null_counts, 0, names)};
}

ArrayPtr PartitionStruct(const FileBatch& files, const FileMask& wanted,
                         const TableDefinition& table, ColumnMapping names) {
  std::vector<ArrayPtr> fields;
  std::vector<std::string> field_names;
  for (const int column : table.partition_columns) {
    fields.push_back(files.PartitionValues(table, column, wanted));
    field_names.push_back(PhysicalName(table.schema.children[column], names));
  }
  return StructOf(fields, field_names);
}

FileSelector FilesThatMayMatch(DefinitionPtr table, expr::BoundExpression condition) {
  return [table = std::move(table), condition = std::move(condition)](const FileBatch& files,
                                                                      FileMask& chosen) {
    const auto narrow = [&](bool use_statistics) {
      LoggedBounds bounds(*table, files, chosen, use_statistics);
      std::ranges::transform(chosen, expr::MayMatch(condition, bounds), chosen.begin(),
                             std::bit_and());
    };
    const auto on_partitions = std::ranges::count_if(
        condition.columns(), [&](int column) { return table->IsPartitionColumn(column); });
    // Partitions first: statistics are then parsed only for the files that remain.
    if (on_partitions > 0 || condition.columns().empty()) narrow(false);
    if (on_partitions < std::ssize(condition.columns()) && std::ranges::contains(chosen, 1))
      narrow(true);
  };
}

FileSelector PartitionsWhere(DefinitionPtr table, expr::BoundExpression condition) {
  return [table = std::move(table), condition = std::move(condition)](const FileBatch& files,
                                                                      FileMask& chosen) {
    const FileBatch candidates(files.Filtered(chosen));
    const FileMask all(candidates.size(), 1);
    arrow::FieldVector fields;
    std::vector<ArrayPtr> columns;
    for (const int column : condition.columns()) {
      fields.push_back(ToArrowField(table->schema.children[column]));
      columns.push_back(candidates.PartitionValues(*table, column, all));
    }
    const auto matches = condition.Matches(
        *arrow::RecordBatch::Make(arrow::schema(fields), candidates.size(), columns));
    for (std::int64_t next = 0; std::uint8_t& entry : chosen) {
      if (entry != 0) entry = matches->Value(next++) ? 1 : 0;
    }
  };
}

bool ReadsOnlyPartitions(const TableDefinition& table, const expr::BoundExpression& condition) {
  return std::ranges::all_of(condition.columns(),
                             [&](int column) { return table.IsPartitionColumn(column); });
}

}  // namespace fluvial

#include "data/scan_task.h"

#include <algorithm>
#include <numeric>

#include <arrow/compute/api.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "base/uri.h"
#include "columnar/parquet_reader.h"
#include "data/file_rows.h"
#include "expr/skipping.h"
#include "log/file_statistics.h"
#include "protocol/arrow_types.h"
#include "protocol/error_cause.h"
#include "protocol/partition_values.h"

namespace fluvial {
namespace {

using RowGroup = ParquetReader::RowGroup;

ArrayPtr RepeatedPartitionValue(const TableDefinition& table, const FileAction& file, int column,
                                std::int64_t rows) {
  const Field& field = table.schema.children[column];
  const std::string key = PhysicalName(field, table.mapping);
  const auto entry = std::ranges::find_if(
      file.partition_values, [&](const auto& each) { return EqualsIgnoringCase(each.first, key); });
  const Value value =
      entry == file.partition_values.end() ? Value() : ParsePartitionValue(entry->second, field);
  return Unwrap(arrow::MakeArrayFromScalar(
      *Unwrap(ArrayOfValues({&value, 1}, field.type)->GetScalar(0)), rows));
}

class RowGroupBounds final : public expr::BoundsSource {
 public:
  RowGroupBounds(const TableDefinition& table, const FileAction& file, const ParquetReader& reader,
                 std::span<const RowGroup> groups)
      : table_(table), file_(file), reader_(reader), groups_(groups) {}

  std::int64_t group_count() const override { return std::ssize(groups_); }

  ArrayPtr Constants(int column) override {
    return table_.IsPartitionColumn(column)
               ? RepeatedPartitionValue(table_, file_, column, group_count())
               : nullptr;
  }

  expr::ColumnBounds Bounds(const ColumnPath& column) override {
    const Type& type = FieldAt(table_.schema, column).type;
    if (type.is_nested() || type.kind == TypeKind::kVariant || table_.IsPartitionColumn(column[0]))
      return {};
    std::vector<ColumnStatistics> statistics =
        reader_.Statistics(groups_, table_.schema, column, table_.mapping);
    if (type.is_floating()) {
      StatisticsParser logged(StatisticsColumns(table_, {&column, 1}));
      if (logged.Parse(file_.statistics.value_or("")).columns[0].nan_count == 0) {
        for (ColumnStatistics& group : statistics) group.nan_count = 0;
      }
    }
    return ToBounds(statistics, type);
  }

  std::shared_ptr<arrow::Int64Array> RowCounts() override {
    std::vector<Value> counts;
    for (const RowGroup& group : groups_) counts.emplace_back(group.row_count);
    return std::static_pointer_cast<arrow::Int64Array>(ArrayOfValues(counts, {TypeKind::kLong}));
  }

 private:
  const TableDefinition& table_;
  const FileAction& file_;
  const ParquetReader& reader_;
  std::span<const RowGroup> groups_;
};

/// A column that a file lacks is read as nulls, so a damaged name or a swapped file would pass.
void RequireFileAsLogged(const ParquetReader& reader, const FileAction& file, const Schema& wanted,
                         ColumnMapping mapping, const std::string& location) {
  if (!file.statistics) return;
  std::vector<StatisticsColumn> absent;
  for (const ColumnPath& path : reader.AbsentFields(wanted, mapping)) {
    const Type& type = FieldAt(wanted, path).type;
    if (!type.is_nested() && type.kind != TypeKind::kVariant && type.kind != TypeKind::kVoid)
      absent.push_back({PhysicalPath(wanted, path, mapping), type});
  }
  StatisticsParser parser(absent);
  const FileStatistics& logged = parser.Parse(*file.statistics);
  const auto fail = [&](const std::string& difference) {
    Fail(ErrorCode::kCorruptData,
         "{} is not the file that the log describes: {}. Restore it from a backup, or read a "
         "version that does not need it.",
         location, difference);
  };
  if (logged.row_count.value_or(reader.row_count()) != reader.row_count())
    fail(std::format("it has {} rows instead of {}", reader.row_count(), logged.row_count.value()));
  for (std::size_t i = 0; i < absent.size(); ++i) {
    const ColumnStatistics& column = logged.columns[i];
    if (!IsNull(column.min) || (column.null_count == 0 && reader.row_count() > 0))
      fail("it lacks the column " + Quoted(Join(absent[i].physical_path, ".")));
  }
}

std::vector<RowGroup> GroupsToRead(const ScanSpec& spec, const ScanTask& task,
                                   const ParquetReader& reader, const RowSet* only_rows) {
  std::vector<RowGroup> groups = reader.row_groups();
  std::erase_if(groups, [&](const RowGroup& group) {
    const std::int64_t middle = std::clamp<std::int64_t>(group.middle_offset, 0, INT64_MAX - 1);
    return middle < task.start_offset || middle >= task.end_offset ||
           (only_rows != nullptr && !only_rows->ContainsAnyOf(group.first_row, group.row_count));
  });
  if (!spec.filter || groups.empty()) return groups;
  RowGroupBounds bounds(*spec.table, task.file, reader, groups);
  std::vector<RowGroup> matching;
  for (std::size_t i = 0; const std::uint8_t may_match : expr::MayMatch(*spec.filter, bounds)) {
    if (may_match != 0) matching.push_back(groups[i]);
    ++i;
  }
  return matching;
}

/// A null pointer if all are wanted.
MaskPtr WantedRows(const RowSet* only_rows, const RowSet& deleted, std::int64_t first,
                   std::int64_t count) {
  if (only_rows != nullptr) return only_rows->Mask(first, count, true);
  return deleted.ContainsAnyOf(first, count) ? deleted.Mask(first, count, false) : nullptr;
}

ArrayPtr Counting(std::int64_t first, std::int64_t count, std::int64_t step = 1) {
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = first + i * step;
  return ArrayOfNumbers<arrow::Int64Array>(std::move(numbers));
}

ArrayPtr Coalesced(const ArrayPtr& stored, const ArrayPtr& fallback) {
  return Unwrap(arrow::compute::CallFunction("coalesce", {stored, fallback})).make_array();
}

/// Makes the rows of a scan's result from those of one file.
class RowAssembler {
 public:
  RowAssembler(const ScanSpec& spec, const FileAction& file)
      : spec_(spec), file_(file), needed_(spec.columns) {
    if (spec.filter && !spec.filter_only_skips) {
      filter_ = &*spec.filter;
      needed_.append_range(filter_->columns());
    }
    std::ranges::sort(needed_);
    needed_.erase(std::ranges::unique(needed_).begin(), needed_.end());
    Schema needed_columns = Type::Struct({});
    for (const int column : needed_) {
      needed_columns.children.push_back(spec.table->schema.children[column]);
      if (!spec.table->IsPartitionColumn(column))
        stored_.children.push_back(needed_columns.children.back());
    }
    needed_schema_ = ToArrowSchema(needed_columns);
    for (const int column : spec.columns) {
      output_positions_.push_back(
          static_cast<int>(std::ranges::lower_bound(needed_, column) - needed_.begin()));
    }
    if (spec.with_positions) output_positions_.push_back(static_cast<int>(needed_.size()));
  }

  /// The columns to read from the file.
  const Schema& stored() const { return stored_; }

  BatchPtr Assemble(const arrow::RecordBatch& stored, std::int64_t first_row,
                    const MaskPtr& remaining) {
    const std::int64_t count = stored.num_rows();
    std::vector<ArrayPtr> columns;
    for (int next_stored = 0; const int column : needed_) {
      columns.push_back(spec_.table->IsPartitionColumn(column)
                            ? PartitionColumn(column, count)
                            : WithFileDefaults(column, stored.column(next_stored++), first_row));
    }
    BatchPtr rows = arrow::RecordBatch::Make(needed_schema_, count, std::move(columns));
    if (spec_.with_positions) rows = WithColumn(rows, kPositionColumn, Counting(first_row, count));
    // Deleted rows go first, since the filter might fail on one of them.
    rows = Filtered(rows, remaining);
    return Filtered(Unwrap(rows->SelectColumns(output_positions_)),
                    filter_ != nullptr ? filter_->Matches(*rows) : nullptr);
  }

 private:
  /// A row's id and commit version are stored only where they are not those that its file implies.
  ArrayPtr WithFileDefaults(int column, const ArrayPtr& values, std::int64_t first_row) const {
    const int hidden = spec_.table->has_row_ids ? column - spec_.table->visible_columns() : -1;
    if (hidden == 0 && file_.base_row_id)
      return Coalesced(values, Counting(*file_.base_row_id + first_row, values->length()));
    if (hidden == 1 && file_.default_row_commit_version)
      return Coalesced(values, Counting(*file_.default_row_commit_version, values->length(), 0));
    return values;
  }

  ArrayPtr PartitionColumn(int column, std::int64_t rows) {
    ArrayPtr& repeated = partition_columns_[column];
    if (!repeated || repeated->length() < rows)
      repeated = RepeatedPartitionValue(*spec_.table, file_, column, rows);
    return repeated->Slice(0, rows);
  }

  const ScanSpec& spec_;
  const FileAction& file_;
  const expr::BoundExpression* filter_ = nullptr;
  std::vector<int> needed_;
  Schema stored_ = Type::Struct({});
  ArrowSchemaPtr needed_schema_;
  std::vector<int> output_positions_;
  std::map<int, ArrayPtr> partition_columns_;
};

}  // namespace

ScanSpec ScanSpec::Everything(DefinitionPtr table) {
  std::vector<int> columns(table->schema.children.size());
  std::ranges::iota(columns, 0);
  return {std::move(table), std::move(columns)};
}

ArrowSchemaPtr ScanSpec::OutputSchema() const {
  arrow::FieldVector fields;
  for (const int column : columns) fields.push_back(ToArrowField(table->schema.children[column]));
  if (with_positions) fields.push_back(arrow::field(kPositionColumn, arrow::int64()));
  return arrow::schema(std::move(fields));
}

void RunScanTask(const TableContext& context, const ScanSpec& spec, const ScanTask& task,
                 const BatchHandler& handle, const RowSet* only_rows) {
  const std::string location = ResolveLogPath(context.location, task.file.path);
  RowAssembler assembler(spec, task.file);
  std::optional<ParquetReader> reader;
  RowSet deleted;
  std::vector<RowGroup> groups;
  try {
    const bool is_part = task.start_offset > 0 || task.end_offset < INT64_MAX;
    reader.emplace(task.shared_opens != nullptr && is_part
                       ? task.shared_opens->Open(*context.store, location, task.file.size_bytes)
                       : context.store->Open(location, task.file.size_bytes),
                   location);
    RequireFileAsLogged(*reader, task.file, assembler.stored(), spec.table->mapping, location);
    groups = GroupsToRead(spec, task, *reader, only_rows);
    if (groups.empty()) return;
    if (only_rows == nullptr)
      deleted = DeletedRowsOf(context, task.file, reader->row_count(), task.shared_opens);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) throw;
    Fail(ErrorCode::kFileNotFound,
         "a file that this version of the table needs is gone ({}). If the table was vacuumed, "
         "read a newer version; otherwise restore the file from a backup.",
         CauseOf(error));
  }
  reader->Read(
      groups, assembler.stored(), spec.table->mapping,
      [&](const BatchPtr& stored, std::int64_t first_row) {
        return handle(assembler.Assemble(
            *stored, first_row, WantedRows(only_rows, deleted, first_row, stored->num_rows())));
      },
      task.pacer);
}

std::span<const std::int64_t> PositionsOf(const arrow::RecordBatch& batch) {
  return {batch.GetColumnByName(kPositionColumn)->data()->GetValues<std::int64_t>(1),
          static_cast<std::size_t>(batch.num_rows())};
}

MaskPtr RowsIn(const RowSet& rows, const arrow::RecordBatch& batch) {
  const auto positions = PositionsOf(batch);
  if (positions.empty()) return ToBooleans({});
  MaskPtr range = rows.Mask(positions.front(), positions.back() - positions.front() + 1, true);
  if (range->length() == batch.num_rows()) return range;
  std::vector<std::uint8_t> mask(positions.size());
  for (std::size_t i = 0; i < mask.size(); ++i)
    mask[i] = range->Value(positions[i] - positions.front()) ? 1 : 0;
  return ToBooleans(mask);
}

}  // namespace fluvial

#include "data/scan_task.h"

#include <algorithm>
#include <numeric>

#include <arrow/compute/api.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "base/uri.h"
#include "columnar/parquet_reader.h"
#include "expr/skipping.h"
#include "log/file_statistics.h"
#include "protocol/arrow_types.h"
#include "protocol/deletion_vector.h"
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
                                   const ParquetReader& reader) {
  std::vector<RowGroup> groups = reader.row_groups();
  std::erase_if(groups, [&](const RowGroup& group) {
    const std::int64_t middle = std::clamp<std::int64_t>(group.middle_offset, 0, INT64_MAX - 1);
    return middle < task.start_offset || middle >= task.end_offset;
  });
  if (!spec.filter || spec.invert_filter || groups.empty()) return groups;
  RowGroupBounds bounds(*spec.table, task.file, reader, groups);
  std::vector<RowGroup> matching;
  for (std::size_t i = 0; const std::uint8_t may_match : expr::MayMatch(*spec.filter, bounds)) {
    if (may_match != 0) matching.push_back(groups[i]);
    ++i;
  }
  return matching;
}

DeletionVector LoadDeletionVector(const TableContext& context,
                                  const DeletionVectorDescriptor& descriptor,
                                  const std::string& data_file, std::int64_t rows) {
  std::string place = "in the log";
  try {
    const auto extent = DeletionVector::Locate(descriptor, context.location);
    std::string bytes;
    if (extent) {
      place = extent->location;
      const auto file = context.store->Open(extent->location, std::nullopt);
      bytes.resize(std::min(extent->size, file->size()));
      bytes.resize(file->ReadAt(extent->offset, bytes));
    }
    DeletionVector vector = extent ? DeletionVector::FromExtent(descriptor, bytes)
                                   : DeletionVector::FromInline(descriptor);
    if (!vector.FitsIn(rows))
      Fail(ErrorCode::kCorruptData, "it deletes a row that the file does not have");
    return vector;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptData) throw;
    Fail(ErrorCode::kCorruptData,
         "the deletion vector {} of {} is damaged: {}. Restore it from a backup.", place, data_file,
         error.what());
  }
}

BatchPtr Filtered(const BatchPtr& batch, const std::shared_ptr<arrow::BooleanArray>& keep) {
  if (!keep) return batch;
  const std::int64_t kept = keep->true_count();
  if (kept == batch->num_rows()) return batch;
  if (kept == 0 || batch->num_columns() == 0) return batch->Slice(0, kept);
  return Unwrap(arrow::compute::Filter(batch, keep)).record_batch();
}

/// Makes the rows of a scan's result from those of one file.
class RowAssembler {
 public:
  RowAssembler(const ScanSpec& spec, const FileAction& file)
      : spec_(spec), file_(file), needed_(spec.columns) {
    if (spec.filter) needed_.append_range(spec.filter->columns());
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
  }

  /// The columns to read from the file.
  const Schema& stored() const { return stored_; }

  BatchPtr Assemble(const arrow::RecordBatch& stored,
                    const std::shared_ptr<arrow::BooleanArray>& remaining) {
    std::vector<ArrayPtr> columns;
    for (int next_stored = 0; const int column : needed_) {
      columns.push_back(spec_.table->IsPartitionColumn(column)
                            ? PartitionColumn(column, stored.num_rows())
                            : stored.column(next_stored++));
    }
    // Deleted rows go first, since the filter might fail on one of them.
    const BatchPtr rows = Filtered(
        arrow::RecordBatch::Make(needed_schema_, stored.num_rows(), std::move(columns)), remaining);
    std::shared_ptr<arrow::BooleanArray> wanted =
        spec_.filter ? spec_.filter->Matches(*rows) : nullptr;
    if (wanted && spec_.invert_filter)
      wanted = Unwrap(arrow::compute::Invert(wanted)).array_as<arrow::BooleanArray>();
    return Filtered(Unwrap(rows->SelectColumns(output_positions_)), wanted);
  }

 private:
  ArrayPtr PartitionColumn(int column, std::int64_t rows) {
    ArrayPtr& repeated = partition_columns_[column];
    if (!repeated || repeated->length() < rows)
      repeated = RepeatedPartitionValue(*spec_.table, file_, column, rows);
    return repeated->Slice(0, rows);
  }

  const ScanSpec& spec_;
  const FileAction& file_;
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
  return arrow::schema(std::move(fields));
}

void RunScanTask(const TableContext& context, const ScanSpec& spec, const ScanTask& task,
                 const std::function<bool(BatchPtr)>& handle) {
  const std::string location = ResolveLogPath(context.location, task.file.path);
  RowAssembler assembler(spec, task.file);
  std::optional<ParquetReader> reader;
  std::optional<DeletionVector> deleted;
  std::vector<RowGroup> groups;
  try {
    reader.emplace(*context.store, location, task.file.size_bytes);
    RequireFileAsLogged(*reader, task.file, assembler.stored(), spec.table->mapping, location);
    groups = GroupsToRead(spec, task, *reader);
    if (groups.empty()) return;
    if (task.file.deletion_vector) {
      deleted =
          LoadDeletionVector(context, *task.file.deletion_vector, location, reader->row_count());
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) throw;
    const std::string_view cause = error.what();
    Fail(ErrorCode::kFileNotFound,
         "a file that this version of the table needs is gone ({}). If the table was vacuumed, "
         "read a newer version; otherwise restore the file from a backup.",
         cause.substr(0, cause.rfind(". ")));
  }
  reader->Read(groups, assembler.stored(), spec.table->mapping,
               [&](const BatchPtr& stored, std::int64_t first_row) {
                 BatchPtr rows = assembler.Assemble(
                     *stored,
                     deleted ? deleted->RemainingRows(first_row, stored->num_rows()) : nullptr);
                 return handle(std::move(rows));
               });
}

}  // namespace fluvial

#include "data/scan_task.h"

#include <algorithm>
#include <numeric>

#include <arrow/record_batch.h>

#include "base/text.h"
#include "base/uri.h"
#include "columnar/parquet_projection.h"
#include "data/file_rows.h"
#include "data/file_skipping.h"
#include "data/row_assembler.h"
#include "log/file_statistics.h"
#include "protocol/arrow_types.h"
#include "protocol/error_cause.h"

namespace fluvial {
namespace {

using RowGroup = ParquetReader::RowGroup;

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

std::vector<RowGroup> GroupsToRead(const ScanTask& task, const ParquetReader& reader,
                                   const std::optional<FileSkipping>& skipping,
                                   const RowSet* only_rows) {
  std::vector<RowGroup> groups = reader.row_groups();
  std::erase_if(groups, [&](const RowGroup& group) {
    const std::int64_t middle = std::clamp<std::int64_t>(group.middle_offset, 0, INT64_MAX - 1);
    return middle < task.start_offset || middle >= task.end_offset ||
           (only_rows != nullptr && !only_rows->ContainsAnyOf(group.first_row, group.row_count));
  });
  return skipping && !groups.empty() ? skipping->Groups(groups) : groups;
}

/// A null pointer if all are wanted.
MaskPtr WantedRows(const RowSet* only_rows, const RowSet& deleted, std::int64_t first,
                   std::int64_t count) {
  if (only_rows != nullptr) return only_rows->Mask(first, count, true);
  return deleted.ContainsAnyOf(first, count) ? deleted.Mask(first, count, false) : nullptr;
}

/// Scans the row groups of one file.
class FileScan {
 public:
  /// Of `count` rows from `first` on. A null pointer if all are.
  using Wanted = std::function<MaskPtr(std::int64_t first, std::int64_t count)>;

  FileScan(ParquetReader& reader, RowAssembler& assembler, ColumnMapping mapping,
           const BatchHandler& handle)
      : reader_(reader),
        assembler_(assembler),
        handle_(handle),
        tested_(reader, assembler.tested_columns(), mapping),
        others_(reader, assembler.other_columns(), mapping) {}

  void Run(std::span<const RowGroup> groups, const std::optional<FileSkipping>& skipping,
           const Wanted& wanted, FetchPacer* pacer) {
    const auto visit = [&](const RowGroup& group) {
      const auto scan = [&](RowRange rows) { return Scan(group, rows, wanted); };
      return skipping ? std::ranges::all_of(skipping->Rows(group), scan)
                      : scan({group.first_row, group.first_row + group.row_count});
    };
    reader_.ForEachGroup(groups, {&tested_, &others_}, visit, pacer);
  }

 private:
  /// Passing over fewer rows saves less than it costs.
  static constexpr std::int32_t kLeastSkippedRows = 2048;

  bool Scan(const RowGroup& group, RowRange rows, const Wanted& wanted) {
    for (std::int64_t row = rows.start; row < rows.end;) {
      const BatchPtr tested = assembler_.Tested(*tested_.Read(group, row, rows.end - row), row);
      const std::int64_t count = tested->num_rows();
      if (!Deliver(group, row, tested, assembler_.Matches(tested, wanted(row, count))))
        return false;
      row += count;
    }
    return true;
  }

  /// Reads the other columns from the first of the places to the last.
  bool Deliver(const RowGroup& group, std::int64_t first_row, const BatchPtr& tested,
               const RowAssembler::Places& places) {
    if (places && places->empty()) return handle_(assembler_.NoRows());
    std::int64_t start = 0;
    std::int64_t end = tested->num_rows();
    if (places && places->front() >= kLeastSkippedRows) start = places->front();
    if (places && end - places->back() > kLeastSkippedRows) end = places->back() + 1;
    while (start < end) {
      const BatchPtr others = others_.Read(group, first_row + start, end - start);
      const std::int64_t count = others->num_rows();
      const bool is_whole = count == tested->num_rows();
      if (!handle_(is_whole ? assembler_.Assemble(*tested, *others, first_row, places)
                            : assembler_.Assemble(*tested->Slice(start, count), *others,
                                                  first_row + start, Within(places, start, count))))
        return false;
      start += count;
    }
    return true;
  }

  static RowAssembler::Places Within(const RowAssembler::Places& places, std::int64_t start,
                                     std::int64_t count) {
    if (!places) return std::nullopt;
    std::vector<std::int32_t> some(std::ranges::lower_bound(*places, start),
                                   std::ranges::lower_bound(*places, start + count));
    for (std::int32_t& place : some) place -= static_cast<std::int32_t>(start);
    return some;
  }

  ParquetReader& reader_;
  RowAssembler& assembler_;
  const BatchHandler& handle_;
  ParquetProjection tested_;
  ParquetProjection others_;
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
  std::optional<FileSkipping> skipping;
  RowSet deleted;
  std::vector<RowGroup> groups;
  try {
    const bool is_part = task.start_offset > 0 || task.end_offset < INT64_MAX;
    reader.emplace(task.shared_opens != nullptr && is_part
                       ? task.shared_opens->Open(*context.store, location, task.file.size_bytes)
                       : context.store->Open(location, task.file.size_bytes),
                   location);
    RequireFileAsLogged(*reader, task.file, assembler.AllColumns(), spec.table->mapping, location);
    if (spec.filter) skipping.emplace(*spec.filter, *spec.table, task.file, *reader);
    groups = GroupsToRead(task, *reader, skipping, only_rows);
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
  FileScan(*reader, assembler, spec.table->mapping, handle)
      .Run(groups, skipping, std::bind_front(WantedRows, only_rows, std::cref(deleted)),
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

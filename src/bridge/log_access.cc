#include "bridge/log_access.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "api/internals.h"
#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "data/file_rows.h"
#include "data/scan.h"
#include "log/file_statistics.h"
#include "log/summaries.h"
#include "ops/inspect.h"

namespace fluvial::bridge {
namespace {

/// Columns in the making. Those that are null pointers, or structs without fields, are left out.
struct ActionColumns {
  arrow::FieldVector fields;
  std::vector<ArrayPtr> arrays;

  void Add(const std::string& name, const ArrayPtr& array, bool flatten, bool nullable = true) {
    if (!array) return;
    if (!flatten || array->type_id() != arrow::Type::STRUCT) {
      fields.push_back(arrow::field(name, array->type(), nullable));
      arrays.push_back(array);
      return;
    }
    const auto& parent = static_cast<const arrow::StructArray&>(*array);
    for (int i = 0; i < parent.num_fields(); ++i)
      Add(name + "." + parent.type()->field(i)->name(), Unwrap(parent.GetFlattenedField(i)), true);
  }
};

/// No engine logs bounds of binary columns. A null pointer if nothing else is left.
ArrayPtr WithoutBinary(const ArrayPtr& bounds) {
  if (!bounds || bounds->type_id() == arrow::Type::BINARY) return nullptr;
  if (bounds->type_id() != arrow::Type::STRUCT) return bounds;
  ActionColumns kept;
  for (int i = 0; i < bounds->num_fields(); ++i) {
    kept.Add(bounds->type()->field(i)->name(),
             WithoutBinary(static_cast<const arrow::StructArray&>(*bounds).field(i)), false);
  }
  return kept.arrays.empty() ? nullptr : Unwrap(arrow::StructArray::Make(kept.arrays, kept.fields));
}

BatchPtr AddActionRows(const FileBatch& files, const TableDefinition& table, bool flatten,
                       bool has_vectors) {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> times;
  for (std::int64_t row = 0; row < files.size(); ++row) {
    sizes.push_back(files.size_bytes(row));
    times.push_back(files.time_millis(row));
  }
  const FileMask all(files.size(), 1);
  const auto statistics = StatisticsArrays::Of(files, all, table, ColumnMapping::kNone);
  ActionColumns columns;
  columns.Add("path", files.columns()[FileBatch::kPath], flatten, false);
  columns.Add("size_bytes", ArrayOfNumbers<arrow::Int64Array>(std::move(sizes)), flatten, false);
  columns.Add("modification_time", ArrayOfNumbers<arrow::Int64Array>(std::move(times)), flatten,
              false);
  columns.Add("num_records", statistics.row_counts, flatten);
  columns.Add("null_count", statistics.null_counts, flatten);
  columns.Add("min", WithoutBinary(statistics.min), flatten);
  columns.Add("max", WithoutBinary(statistics.max), flatten);
  columns.Add("partition", PartitionStruct(files, all, table, ColumnMapping::kNone), flatten);
  if (has_vectors)
    columns.Add("deletion_vector", files.columns()[FileBatch::kDeletionVector], flatten);
  return arrow::RecordBatch::Make(arrow::schema(std::move(columns.fields)), files.size(),
                                  std::move(columns.arrays));
}

/// A batch for each file, so that only one vector is in memory.
class SelectionVectors final : public BatchSource {
 public:
  SelectionVectors(TableContext context, const TableState& state, Control control)
      : context_(std::move(context)),
        control_(std::move(control)),
        files_(SelectFiles(state, {}, context_.resources.threads)) {
    std::erase_if(files_,
                  [](const FileRef& file) { return !file.files->deletion_vector(file.row); });
  }

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    if (next_ == std::ssize(files_)) return nullptr;
    ReportProgress(control_, {.activity = "reading deletion vectors",
                              .bytes_done = next_,
                              .bytes_total = std::ssize(files_)});
    const FileAction file = files_[next_++].action();
    const std::string location = ResolveLogPath(context_.location, file.path);
    const std::int64_t rows = RowCountOf(context_, file);
    if (rows < 0 || rows > INT32_MAX)
      Fail(ErrorCode::kLimitExceeded, "{} has {} rows, which no list can hold. Optimize the table.",
           location, rows);
    arrow::LargeStringBuilder uri;
    Check(uri.Append(IsRemote(location) ? UriOf(location) : "file://" + EncodeLogPath(location)));
    const auto selection = std::make_shared<arrow::ListArray>(
        schema_->field(1)->type(), 1,
        arrow::Buffer::FromVector<std::int32_t>({0, static_cast<std::int32_t>(rows)}),
        DeletedRowsOf(context_, file, rows).Mask(0, rows, /*member=*/false));
    return arrow::RecordBatch::Make(schema_, 1,
                                    std::vector<ArrayPtr>{Unwrap(uri.Finish()), selection});
  }

 private:
  const ArrowSchemaPtr schema_ = arrow::schema(
      {arrow::field("filepath", arrow::large_utf8(), false),
       arrow::field("selection_vector", arrow::list(arrow::field("item", arrow::boolean(), false)),
                    false)});
  TableContext context_;
  Control control_;
  std::vector<FileRef> files_;
  std::int64_t next_ = 0;
};

}  // namespace

Stream AddActions(const Snapshot& snapshot, bool flatten) {
  return AtBoundary([&] {
    const StatePtr& state = Internals::StateOf(snapshot);
    const bool has_vectors = state->files.totals().deletion_vectors > 0;
    return Internals::MakeStream(
        ListFiles(state, [=](const FileBatch& files, const TableDefinition& table) {
          return AddActionRows(files, table, flatten, has_vectors);
        }));
  });
}

Stream DeletionVectors(const Snapshot& snapshot, const Control& control) {
  return AtBoundary([&] {
    return Internals::MakeStream(std::make_unique<SelectionVectors>(
        Internals::ContextOf(snapshot), *Internals::StateOf(snapshot), control));
  });
}

std::int64_t CountLoggedRows(const Snapshot& snapshot) {
  return AtBoundary([&] {
    StatisticsParser parser({});
    std::int64_t total = 0;
    Internals::StateOf(snapshot)->files.ForEachLive(
        {}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
          const auto count = parser.Parse(files->statistics(row)).row_count;
          const auto vector = files->deletion_vector(row);
          if (count) total += *count - (vector ? vector->cardinality : 0);
        });
    return total;
  });
}

Snapshot JustCommitted(const Table& table, Version version) {
  TableLog& log = Internals::LogOf(table);
  const StatePtr known = log.remembered();
  if (!known || known->version != version) return table.AtVersion(version);
  return AtBoundary([&] { return Internals::MakeSnapshot(log.context(), known); });
}

void Checkpoint(const Snapshot& snapshot) {
  AtBoundary([&] {
    TableLog log(Internals::ContextOf(snapshot));
    log.Remember(Internals::StateOf(snapshot));
    WriteCheckpointOf(log, Internals::StateOf(snapshot));
  });
}

void CompactLog(const Table& table, Version first, Version last) {
  AtBoundary([&] { WriteLogCompaction(Internals::LogOf(table), first, last); });
}

}  // namespace fluvial::bridge

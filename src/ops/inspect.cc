#include "ops/inspect.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/text.h"
#include "base/uri.h"
#include "columnar/json_rows.h"
#include "log/file_statistics.h"
#include "log/history.h"
#include "protocol/features.h"

namespace fluvial {
namespace {

std::int64_t DeletedRows(const FileBatch& files, std::int64_t row) {
  const auto vector = files.deletion_vector(row);
  return vector ? vector->cardinality : 0;
}

BatchPtr FileRows(const FileBatch& files, const TableDefinition& table) {
  std::vector<Value> paths;
  std::vector<Value> times;
  std::vector<Value> deleted;
  for (std::int64_t row = 0; row < files.size(); ++row) {
    std::string path = DecodeLogPath(files.path(row));
    paths.emplace_back(IsValidUtf8(path) ? std::move(path) : std::string(files.path(row)));
    times.push_back(MicrosOfMillis(files.time_millis(row)));
    deleted.emplace_back(DeletedRows(files, row));
  }
  const FileMask all(files.size(), 1);
  const auto statistics = StatisticsArrays::Of(files, all, table, ColumnMapping::kNone);
  arrow::FieldVector fields;
  std::vector<ArrayPtr> columns;
  const auto add = [&](const char* name, const ArrayPtr& column) {
    if (!column) return;
    fields.push_back(arrow::field(name, column->type()));
    columns.push_back(column);
  };
  add("path", ArrayOfValues(paths, {TypeKind::kString}));
  add("size_bytes", files.columns()[FileBatch::kSize]);
  add("modification_time", ArrayOfValues(times, {TypeKind::kTimestamp}));
  add("num_records", statistics.row_counts);
  add("num_deleted", ArrayOfValues(deleted, {TypeKind::kLong}));
  add("partition", PartitionStruct(files, all, table, ColumnMapping::kNone));
  add("min", statistics.min);
  add("max", statistics.max);
  add("null_count", statistics.null_counts);
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), files.size(),
                                  std::move(columns));
}

class FileListing final : public BatchSource {
 public:
  FileListing(StatePtr state, RowsOfFiles rows_of)
      : state_(std::move(state)),
        rows_of_(std::move(rows_of)),
        schema_(rows_of_(FileBatch(FileBatch::NoRows()), *state_->definition)->schema()) {}

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    for (const auto& segments = state_->files.segments(); next_ < segments.size();) {
      const FileSet::Segment& segment = segments[next_++];
      if (segment.live_totals.files == 0) continue;
      return rows_of_(FileBatch(segment.files->Filtered(segment.Current(FileActionKind::kAdd))),
                      *state_->definition);
    }
    return nullptr;
  }

 private:
  StatePtr state_;
  RowsOfFiles rows_of_;
  ArrowSchemaPtr schema_;
  std::size_t next_ = 0;
};

Schema DescriptionColumns() {
  const Type text{TypeKind::kString};
  const Type number{TypeKind::kLong};
  const Type time{TypeKind::kTimestamp};
  const Type column = Type::Struct(
      {{"name", text}, {"type", text}, {"nullable", {TypeKind::kBoolean}}, {"comment", text}});
  return Type::Struct({{"format", text},
                       {"id", text},
                       {"name", text},
                       {"description", text},
                       {"location", text},
                       {"version", number},
                       {"createdAt", time},
                       {"lastModified", time},
                       {"partitionColumns", Type::Array(text)},
                       {"numFiles", number},
                       {"numRecords", number},
                       {"sizeInBytes", number},
                       {"properties", Type::Map(text, text)},
                       {"minReaderVersion", {TypeKind::kInteger}},
                       {"minWriterVersion", {TypeKind::kInteger}},
                       {"tableFeatures", Type::Array(text)},
                       {"columns", Type::Array(column)}});
}

}  // namespace

std::unique_ptr<BatchSource> ListFiles(StatePtr state) {
  return ListFiles(std::move(state), FileRows);
}

std::unique_ptr<BatchSource> ListFiles(StatePtr state, RowsOfFiles rows_of) {
  return std::make_unique<FileListing>(std::move(state), std::move(rows_of));
}

std::optional<std::int64_t> LoggedRowCount(const TableState& state) {
  StatisticsParser parser({});
  std::optional<std::int64_t> total = -state.files.totals().deleted_rows;
  state.files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    const auto count = parser.Parse(files->statistics(row)).row_count;
    total = total && count ? std::optional(*total + *count) : std::nullopt;
  });
  return total;
}

BatchPtr DescribeTable(const TableContext& context, const TableState& state) {
  const TableDefinition& table = *state.definition;
  const FileSet::Totals totals = state.files.totals();
  Json row = {{"format", "delta"},
              {"id", table.metadata.id},
              {"location", context.location},
              {"version", state.version},
              {"partitionColumns", table.metadata.partition_columns},
              {"numFiles", totals.files},
              {"sizeInBytes", totals.bytes},
              {"properties", table.metadata.properties},
              {"minReaderVersion", table.protocol.reader_version},
              {"minWriterVersion", table.protocol.writer_version},
              {"tableFeatures", FeaturesOf(table.protocol)},
              {"columns", Json::array()}};
  SetIfPresent(row, "name", table.metadata.name);
  SetIfPresent(row, "description", table.metadata.description);
  SetIfPresent(row, "createdAt", table.metadata.created_millis);
  SetIfPresent(row, "lastModified", CommitMillis(context, state));
  SetIfPresent(row, "numRecords", LoggedRowCount(state));
  for (const Field& field : table.schema.children) {
    Json column = {
        {"name", field.name}, {"type", ToString(field.type)}, {"nullable", field.nullable}};
    if (const auto comment = field.metadata.find("comment"); comment != field.metadata.end()) {
      column["comment"] = ParseJson(comment->second);
    }
    row["columns"].push_back(std::move(column));
  }
  return BatchOfJson({&row, 1}, DescriptionColumns());
}

}  // namespace fluvial

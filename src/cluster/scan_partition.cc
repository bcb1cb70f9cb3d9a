#include "cluster/scan_partition.h"

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "cluster/wire.h"

namespace fluvial::cluster {
namespace {

constexpr std::int64_t kLocalPartitionBytes = 16 << 20;

[[noreturn]] void FailOtherShape(std::string_view column) {
  Fail(ErrorCode::kSchemaChanged,
       "the column {} is not as it was when this query was analysed. Make the query again.",
       Quoted(column));
}

const char* ShapeKindOf(const Type& type) {
  if (type.kind == TypeKind::kStruct) return "struct";
  return type.kind == TypeKind::kArray ? "array" : "map";
}

/// The caller reads the result by address, so every type is checked.
Type CutToShape(const Type& type, const Json& shape, const std::string& path) {
  if (!type.is_nested()) {
    if (shape != ToString(type)) FailOtherShape(path);
    return type;
  }
  const Json* children = FindMember(shape, ShapeKindOf(type));
  if (children == nullptr) FailOtherShape(path);
  Type cut{type.kind};
  for (const auto& [name, child_shape] : children->items()) {
    const std::string child_path = path.empty() ? name : std::format("{}.{}", path, name);
    const auto index = type.Find(name);
    if (!index) FailOtherShape(child_path);
    Field& child = cut.children.emplace_back(type.children[*index]);
    child.type = CutToShape(child.type, child_shape, child_path);
  }
  return cut;
}

/// A view of the table with nothing but the wanted fields.
DefinitionPtr ViewInShape(const TableDefinition& table, const Json& shape) {
  const auto view = std::make_shared<TableDefinition>(table);
  view->schema = CutToShape(table.schema, shape, "");
  view->partition_columns.clear();
  for (const int column : table.partition_columns) {
    if (const auto kept = view->schema.Find(table.schema.children[column].name))
      view->partition_columns.push_back(*kept);
  }
  return view;
}

ScanSpec SpecOfRequest(const ScanRequest& request) {
  DefinitionPtr view = ViewInShape(*request.table, request.shape);
  if (request.is_feed) view = AllowingNulls(*view);
  if (request.with_row_ids) {
    view = WithRowIds(view);
    if (!view->has_row_ids) FailOtherShape("_row_id");
  }
  ScanSpec spec = ScanSpec::Everything(view);
  if (request.condition) spec.filter = BindScanCondition(*request.condition, view->schema);
  spec.filter_only_skips = true;
  spec.with_positions = request.with_positions;
  return spec;
}

/// Runs the engine's tasks, which cover whole files, as far as they lie in the partition's ranges.
class RangeRunner {
 public:
  RangeRunner(TableContext context, const ScanRequest& request, std::vector<FileRange> ranges)
      : context_(std::move(context)),
        spec_(SpecOfRequest(request)),
        is_feed_(request.is_feed),
        ranges_(std::move(ranges)),
        missing_rows_(request.enough_rows) {
    const ArrowSchemaPtr rows = is_feed_ ? FeedSchema(spec_.table) : spec_.OutputSchema();
    schema_ = Unwrap(rows->AddField(rows->num_fields(), arrow::field("range", arrow::int32())));
  }

  const ArrowSchemaPtr& schema() const { return schema_; }

  void Run(ScanTask task, const BatchHandler& handle) {
    const FileRange& range = ranges_[task.file_index];
    task.start_offset = std::max(task.start_offset, range.start);
    task.end_offset = std::min(task.end_offset, range.end);
    if (task.start_offset >= task.end_offset || missing_rows_ <= 0) return;
    ArrayPtr indices;
    const auto label = [&](const BatchPtr& rows) {
      const std::int64_t count = rows->num_rows();
      if (!indices || indices->length() < count) {
        indices = ArrayOfNumbers<arrow::Int32Array>(
            std::vector(count, static_cast<std::int32_t>(task.file_index)));
      }
      std::vector<ArrayPtr> columns = rows->columns();
      columns.push_back(indices->Slice(0, count));
      return handle(arrow::RecordBatch::Make(schema_, count, std::move(columns))) &&
             (missing_rows_ -= count) > 0;
    };
    if (is_feed_) {
      RunFeedTask(context_, spec_.table, range.file.source, task, label);
    } else {
      RunScanTask(context_, spec_, task, label);
    }
  }

 private:
  const TableContext context_;
  const ScanSpec spec_;
  const bool is_feed_;
  const std::vector<FileRange> ranges_;
  ArrowSchemaPtr schema_;
  std::atomic<std::int64_t> missing_rows_;
};

}  // namespace

std::vector<FileRange> PartitionFromWire(const Json& wire) {
  const std::vector<FileRef> actions = FilesFromWire(wire.at("actions").get<std::string>());
  std::vector<FileRange> ranges;
  for (const Json& given : wire.at("ranges")) {
    FileRange& range = ranges.emplace_back();
    FeedFile& source = range.file.source;
    source.changed.file = actions.at(given.at("action").get<std::size_t>());
    if (const auto before = OptionalMember<std::size_t>(given, "before"))
      source.changed.before = actions.at(*before);
    source.version = given.value("version", kNoVersion);
    source.millis = given.value("millis", std::int64_t{0});
    range.file.number = given.at("number").get<std::int64_t>();
    range.start = given.at("start").get<std::int64_t>();
    range.end = given.value("end", INT64_MAX);
  }
  return ranges;
}

std::unique_ptr<BatchSource> OpenPartition(const TableContext& context, const ScanRequest& request,
                                           std::vector<FileRange> ranges, Control control) {
  std::vector<FileRef> files;
  for (const FileRange& range : ranges) files.push_back(range.file.ref());
  const auto runner = std::make_shared<RangeRunner>(context, request, std::move(ranges));
  TableContext reading = context;
  // Where there is no request to wait for, reading further ahead only takes fresh memory.
  if (!context.is_remote()) {
    std::int64_t& budget = reading.resources.memory_budget_bytes;
    budget = std::min(budget, kLocalPartitionBytes);
  }
  return StreamTasks(
      reading, runner->schema(), std::move(files),
      [runner](const ScanTask& task, const BatchHandler& handle) { runner->Run(task, handle); },
      "reading", std::move(control));
}

}  // namespace fluvial::cluster

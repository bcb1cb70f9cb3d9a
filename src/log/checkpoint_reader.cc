#include <algorithm>

#include <arrow/record_batch.h>

#include "base/uri.h"
#include "base/work_queue.h"
#include "columnar/json_rows.h"
#include "columnar/parquet_reader.h"
#include "log/checkpoint.h"
#include "log/checkpoint_schema.h"
#include "log/damage.h"
#include "log/json_log.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

constexpr const char* kParsedStatistics = "stats_parsed";

struct Source {
  std::string location;
  std::optional<std::int64_t> size;
};

/// Turns `stats_parsed` into the JSON that a snapshot holds, for checkpoints that have only that.
class StructStatistics {
 public:
  StructStatistics(const ArrayPtr& structs, const Type& type) : structs_(structs) {
    for (int i = 0; i < std::ssize(type.children); ++i) {
      const auto& [name, child, nullable, metadata] = type.children[i];
      const ArrayPtr values =
          Unwrap(static_cast<const arrow::StructArray&>(*structs).GetFlattenedField(i));
      if (name == "numRecords" && child.kind == TypeKind::kLong) row_counts_ = values;
      if (name == "tightBounds" && child.kind == TypeKind::kBoolean) tight_bounds_ = values;
      if (name == "minValues") Collect(values, child, {}, &Leaf::min);
      if (name == "maxValues") Collect(values, child, {}, &Leaf::max);
      if (name == "nullCount") Collect(values, child, {}, &Leaf::null_count);
    }
    for (const auto& [path, leaf] : leaves_) columns_.push_back({path, leaf.type});
  }

  Value JsonOf(std::int64_t row) const {
    if (structs_->IsNull(row)) return {};
    FileStatistics statistics{.row_count = Count(row_counts_, row)};
    if (tight_bounds_)
      statistics.tight_bounds = static_cast<const arrow::BooleanArray&>(*tight_bounds_)[row];
    for (const auto& [path, leaf] : leaves_) {
      const auto bound = [&](const ArrayPtr& values) {
        return values ? ValueAt(*values, row, leaf.type) : Value();
      };
      statistics.columns.push_back({bound(leaf.min), bound(leaf.max), Count(leaf.null_count, row)});
    }
    return StatisticsToJson(statistics, columns_);
  }

 private:
  struct Leaf {
    Type type;
    ArrayPtr min;
    ArrayPtr max;
    ArrayPtr null_count;
  };

  static std::optional<std::int64_t> Count(const ArrayPtr& counts, std::int64_t row) {
    return counts ? static_cast<const arrow::Int64Array&>(*counts)[row] : std::nullopt;
  }

  void Collect(const ArrayPtr& values, const Type& type, const std::vector<std::string>& path,
               ArrayPtr Leaf::* slot) {
    if (type.kind == TypeKind::kStruct) {
      for (int i = 0; i < std::ssize(type.children); ++i) {
        std::vector<std::string> deeper = path;
        deeper.push_back(type.children[i].name);
        Collect(Unwrap(static_cast<const arrow::StructArray&>(*values).GetFlattenedField(i)),
                type.children[i].type, deeper, slot);
      }
    } else if (slot == &Leaf::null_count) {
      if (!path.empty() && type.kind == TypeKind::kLong) leaves_[path].null_count = values;
    } else if (!path.empty() && !type.is_nested() && type.kind != TypeKind::kBinary) {
      Leaf& leaf = leaves_[path];
      if (!leaf.min && !leaf.max) leaf.type = type;
      if (leaf.type == type) leaf.*slot = values;
    }
  }

  ArrayPtr structs_;
  ArrayPtr row_counts_;
  ArrayPtr tight_bounds_;
  std::map<std::vector<std::string>, Leaf> leaves_;
  std::vector<StatisticsColumn> columns_;
};

ArrayPtr FillStatistics(const arrow::Array& json, const ArrayPtr& structs, const Type& type) {
  const StructStatistics parsed(structs, type);
  const Type text{TypeKind::kString};
  std::vector<Value> filled;
  filled.reserve(json.length());
  for (std::int64_t row = 0; row < json.length(); ++row) {
    filled.push_back(json.IsValid(row) ? ValueAt(json, row, text) : parsed.JsonOf(row));
  }
  return ArrayOfValues(filled, text);
}

/// Uses the checkpoint's arrays as they are; the rows of other actions get no kind.
FileBatchPtr ToFileBatch(const arrow::StructArray& actions, const Type& type,
                         const FileActionLayout& layout) {
  std::vector<ArrayPtr> columns(FileBatch::Columns().children.size());
  columns[FileBatch::kKind] = std::make_shared<arrow::Int8Array>(
      actions.length(),
      arrow::Buffer::FromString(std::string(actions.length(), std::to_underlying(layout.kind))),
      actions.null_bitmap());
  for (int i = 0; i < std::ssize(layout.sources); ++i)
    columns[layout.sources[i]] = actions.field(i);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i]) continue;
    columns[i] = Unwrap(arrow::MakeArrayOfNull(ToArrowType(FileBatch::Columns().children[i].type),
                                               actions.length()));
  }
  if (const Field& last = type.children.back(); last.name == kParsedStatistics) {
    columns[FileBatch::kStatistics] =
        FillStatistics(*columns[FileBatch::kStatistics], actions.fields().back(), last.type);
  }
  return std::make_shared<const FileBatch>(std::move(columns));
}

/// The columns of the actions that the row group has, by its footer. Most have one kind alone.
Schema ColumnsToRead(const ParquetReader& reader, const ParquetReader::RowGroup& group) {
  const auto null_count = [&](const Field& action, std::string_view field) {
    const ColumnPath path = {0, RequireColumn(action.type, field)};
    return reader.Statistics({&group, 1}, Type::Struct({action}), path, ColumnMapping::kNone)[0]
        .null_count;
  };
  std::vector<Field> columns = OtherActionColumns().children;
  for (const FileActionLayout& layout : FileActionLayouts()) columns.push_back(layout.column);
  std::erase_if(columns, [&](const Field& action) {
    return null_count(action, action.type.children[0].name) == group.row_count;
  });
  for (Field& action : columns) {
    if (action.name != "add") continue;
    if (const auto absent = null_count(action, "stats");
        absent && absent == null_count(action, "path"))
      continue;
    if (auto parsed = reader.StoredTypeAt(std::array<std::string, 2>{"add", kParsedStatistics});
        parsed && parsed->kind == TypeKind::kStruct) {
      action.type.children.push_back({kParsedStatistics, *std::move(parsed)});
    }
  }
  return Type::Struct(std::move(columns));
}

void AddColumn(const arrow::StructArray& column, const Field& field, LogActions& actions) {
  if (column.null_count() == column.length()) return;
  for (const FileActionLayout& layout : FileActionLayouts()) {
    if (layout.column.name != field.name) continue;
    actions.files.push_back(ToFileBatch(column, field.type, layout));
    return;
  }
  for (std::int64_t row = 0; row < column.length(); ++row) {
    if (column.IsValid(row) && column.field(0)->IsValid(row))
      actions.Add({{field.name, JsonAt(column, row, field.type)}});
  }
}

LogActions ReadRowGroup(ParquetReader& reader, std::size_t index, std::string_view location) {
  const ParquetReader::RowGroup& group = reader.row_groups().at(index);
  const Schema columns = ColumnsToRead(reader, group);
  LogActions actions;
  reader.Read({&group, 1}, columns, ColumnMapping::kNone, [&](const BatchPtr& batch, std::int64_t) {
    try {
      for (int i = 0; i < batch->num_columns(); ++i) {
        AddColumn(static_cast<const arrow::StructArray&>(*batch->column(i)), columns.children[i],
                  actions);
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorruptLog) throw;
      FailDamagedLog(location, error.what());
    }
    return true;
  });
  return actions;
}

LogActions ReadFile(Store& store, const Source& source, int threads) {
  if (source.location.ends_with(".json"))
    return ReadJsonLog(store, source.location, source.size, threads);
  // Opened once, since another checkpoint of this version may take the name meanwhile.
  const std::shared_ptr<ReadableFile> file = store.Open(source.location, source.size);
  ParquetReader first(file, source.location);
  std::vector<LogActions> groups(first.row_groups().size());
  const std::size_t lanes = std::min(groups.size(), static_cast<std::size_t>(threads));
  ParallelFor(lanes, threads, [&](std::size_t lane) {
    std::optional<ParquetReader> own;
    ParquetReader& reader = lane == 0 ? first : own.emplace(file, source.location);
    for (std::size_t i = lane; i < groups.size(); i += lanes)
      groups[i] = ReadRowGroup(reader, i, source.location);
  });
  return LogActions::Joined(std::move(groups));
}

LogActions ReadFiles(const TableContext& context, const std::vector<Source>& sources) {
  const int threads = context.DecodingThreads();
  std::vector<LogActions> files(sources.size());
  ParallelFor(sources.size(), threads, [&](std::size_t i) {
    files[i] = ReadFile(*context.store, sources[i],
                        std::max(1, threads / static_cast<int>(sources.size())));
  });
  return LogActions::Joined(std::move(files));
}

std::vector<Source> PartsOf(const TableContext& context, const LogListing::Checkpoint& checkpoint) {
  std::vector<Source> parts;
  for (const FileInfo& part : checkpoint.parts)
    parts.push_back({context.LogFile(part.name), part.size});
  return parts;
}

/// They always lie in one folder, so a table that has moved still finds them.
std::vector<std::string> SidecarNames(const LogActions& checkpoint) {
  std::vector<std::string> names;
  for (const std::string& path : checkpoint.sidecar_paths)
    names.push_back(PercentDecode(path.substr(path.rfind('/') + 1)));
  return names;
}

}  // namespace

TableState StateOfCheckpoint(const TableContext& context,
                             const LogListing::Checkpoint& checkpoint) {
  LogActions actions = ReadCheckpoint(context, checkpoint);
  TableState start;
  start.files = FileSet(std::exchange(actions.files, {}));
  return start.After(actions, checkpoint.version, context.location);
}

std::vector<std::string> SidecarsOf(const TableContext& context,
                                    const LogListing::Checkpoint& checkpoint) {
  return SidecarNames(ReadFiles(context, PartsOf(context, checkpoint)));
}

LogActions ReadCheckpoint(const TableContext& context, const LogListing::Checkpoint& checkpoint) {
  const std::vector<Source> parts = PartsOf(context, checkpoint);
  try {
    LogActions actions = ReadFiles(context, parts);
    if (!actions.protocol || !actions.metadata)
      FailDamagedLog(parts[0].location, "it lacks the protocol or the metadata");
    if (actions.checkpoint_version.value_or(checkpoint.version) != checkpoint.version) {
      FailDamagedLog(parts[0].location, "it is the checkpoint of another version");
    }
    std::vector<Source> sidecars;
    for (const std::string& name : SidecarNames(actions))
      sidecars.push_back({context.LogFile(kSidecarFolder) + "/" + name});
    actions.files.append_range(ReadFiles(context, sidecars).files);
    return actions;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptData && error.code() != ErrorCode::kFileNotFound) throw;
    const std::string message = std::format("the checkpoint of version {} is damaged: {}",
                                            checkpoint.version, error.what());
    if (error.code() == ErrorCode::kFileNotFound)
      throw CheckpointFileGone(ErrorCode::kCorruptLog, message);
    throw Error(ErrorCode::kCorruptLog, message);
  }
}

std::optional<Version> LastCheckpointHint(const TableContext& context) {
  const auto text = ReadFileIfPresent(*context.store, context.LogFile(kLastCheckpointName));
  if (!text) return std::nullopt;
  try {
    const auto version = OptionalMember<Version>(ParseJson(*text), "version");
    return version >= 0 ? version : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace fluvial

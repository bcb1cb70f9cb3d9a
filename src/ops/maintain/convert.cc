#include "ops/maintain/convert.h"

#include <mutex>

#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "base/work_queue.h"
#include "columnar/parquet_reader.h"
#include "data/data_files.h"
#include "log/file_statistics.h"
#include "ops/commit.h"
#include "ops/define/draft.h"
#include "ops/define/new_columns.h"
#include "protocol/json.h"
#include "protocol/partition_values.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

constexpr std::size_t kFootersPerStep = 256;

struct FoundFile {
  FileInfo info;
  /// From its folders' names, in their order.
  NullableStringMap partition;
};

/// A log is let through, to be noticed.
bool IsHiddenFromReaders(std::string_view name) {
  return IsHiddenName(name) && name != "_delta_log";
}

NullableStringMap PartitionOfPath(std::string_view path) {
  NullableStringMap values;
  for (std::size_t end = 0; (end = path.find('/')) != std::string_view::npos;
       path.remove_prefix(end + 1)) {
    const std::string_view folder = path.substr(0, end);
    const std::size_t equals = folder.find('=');
    if (equals == std::string_view::npos || equals == 0) continue;
    const std::string value = PercentDecode(folder.substr(equals + 1));
    const bool is_null = value.empty() || value == "__HIVE_DEFAULT_PARTITION__";
    values.emplace_back(PercentDecode(folder.substr(0, equals)),
                        is_null ? std::nullopt : std::optional(value));
  }
  return values;
}

std::vector<std::string> PartitionNames(const FoundFile& file) {
  return file.partition | std::views::keys | std::ranges::to<std::vector>();
}

std::vector<FoundFile> FindDataFiles(const TableContext& context) {
  std::vector<FoundFile> files;
  for (FileInfo& info : context.store->ListTree(context.location, IsHiddenFromReaders)) {
    if (const auto end = info.name.find("/_delta_log/"); end != std::string::npos)
      Fail(ErrorCode::kInvalidInput,
           "the folder {} is a Delta table of its own. Move it out, or convert another folder.",
           Quoted(info.name.substr(0, end)));
    if (info.is_link)
      Fail(ErrorCode::kInvalidInput,
           "{} is a link, and a table must own its files. Copy them in, or import them into a new "
           "table.",
           Quoted(info.name));
    if (info.name.starts_with("_delta_log/")) continue;
    if (info.size == 0) continue;  // A marker of Hadoop's.
    NullableStringMap partition = PartitionOfPath(info.name);
    files.push_back({std::move(info), std::move(partition)});
    if (std::ranges::equal(PartitionNames(files.front()), PartitionNames(files.back()),
                           EqualsIgnoringCase))
      continue;
    Fail(ErrorCode::kInvalidInput,
         "the files {} and {} do not lie in the same levels of name=value folders. Move one of "
         "them.",
         Quoted(files.front().info.name), Quoted(files.back().info.name));
  }
  if (files.empty())
    Fail(ErrorCode::kFileNotFound, "there is no Parquet file in {}. Check the path.",
         context.location);
  return files;
}

/// Calls `visit` for each file, on all threads.
void ForEachFooter(const TableContext& context, const std::vector<FoundFile>& files,
                   const Control& control,
                   const std::function<void(std::size_t, const ParquetReader&)>& visit) {
  for (std::size_t first = 0; first < files.size(); first += kFootersPerStep) {
    ReportProgress(control, {.activity = "reading footers",
                             .bytes_done = static_cast<std::int64_t>(first),
                             .bytes_total = std::ssize(files)});
    ParallelFor(std::min(kFootersPerStep, files.size() - first), context.resources.threads,
                [&](std::size_t i) {
                  const FileInfo& file = files[first + i].info;
                  try {
                    visit(first + i, ParquetReader(*context.store,
                                                   context.location + "/" + file.name, file.size));
                  } catch (const Error& error) {
                    if (error.code() != ErrorCode::kCorruptData) throw;
                    const std::string_view cause = error.what();
                    Fail(ErrorCode::kInvalidInput, "{}. Move it out of the folder.",
                         cause.substr(0, cause.rfind(". ")));
                  }
                });
  }
}

void RequireSameTypes(const Type& table, const Type& stored, const std::string& path,
                      const std::string& file) {
  if (stored.kind == TypeKind::kVoid) return;
  if (stored.kind != table.kind || (!stored.is_nested() && stored != table)) {
    Fail(ErrorCode::kSchemaMismatch,
         "column {} is {} in {}, and {} in an earlier file. Import the files into a new table "
         "instead.",
         Quoted(path), ToString(stored), Quoted(file), ToString(table));
  }
  for (const Field& field : stored.children)
    RequireSameTypes(table.children[RequireColumn(table, field.name)].type, field.type,
                     path.empty() ? field.name : path + "." + field.name, file);
}

Schema SchemaOfFiles(const TableContext& context, const std::vector<FoundFile>& files,
                     const Control& control) {
  // Each schema that occurs, with the first file that has it.
  std::vector<std::pair<std::size_t, Schema>> kinds;
  std::mutex mutex;
  ForEachFooter(context, files, control, [&](std::size_t index, const ParquetReader& reader) {
    if (reader.HasNanoseconds()) {
      Fail(ErrorCode::kSchemaMismatch,
           "{} has times in nanoseconds, which Delta tables cannot hold. Import the files into a "
           "new table instead.",
           Quoted(files[index].info.name));
    }
    Schema schema = reader.StoredSchema();
    const std::scoped_lock lock(mutex);
    const auto known = std::ranges::find(kinds, schema, &std::pair<std::size_t, Schema>::second);
    if (known == kinds.end()) {
      kinds.emplace_back(index, std::move(schema));
    } else {
      known->first = std::min(known->first, index);
    }
  });
  std::ranges::sort(kinds, {}, &std::pair<std::size_t, Schema>::first);
  Schema merged = Type::Struct({});
  for (const auto& [index, schema] : kinds) {
    ValidateSchema(schema, {});
    merged = MergeSchemas(merged, schema);
    RequireSameTypes(merged, schema, "", files[index].info.name);
  }
  return merged;
}

/// Only a type that gives every value back as it is spelled, so that "007" stays text.
Type InferredPartitionType(const std::vector<FoundFile>& files, std::size_t level) {
  for (const Type& type : {Type{TypeKind::kLong}, Type{TypeKind::kDate}}) {
    bool has_value = false;
    const auto fits = [&](const FoundFile& file) {
      const std::optional<std::string>& text = file.partition[level].second;
      has_value |= text.has_value();
      const auto value = text ? ParseValue(*text, type) : std::nullopt;
      return !text || (value && FormatValue(*value, type) == *text);
    };
    if (std::ranges::all_of(files, fits) && has_value) return type;
  }
  return {TypeKind::kString};
}

void AddPartitionColumns(const std::vector<FoundFile>& files, const ConvertOptions& options,
                         DefinitionDraft& draft) {
  const std::vector<std::string> found = PartitionNames(files[0]);
  if (options.partition_by && !std::ranges::equal(found, *options.partition_by, EqualsIgnoringCase,
                                                  {}, &ColumnDefinition::name)) {
    Fail(ErrorCode::kInvalidArgument,
         "the folders are partitioned by {}. Name just those columns, in that order, or leave the "
         "partitioning out.",
         found.empty() ? "nothing" : Join(found));
  }
  for (std::size_t level = 0; level < found.size(); ++level) {
    const auto stored = draft.schema.Find(found[level]);
    Field column = options.partition_by ? PlainField((*options.partition_by)[level])
                   : stored             ? draft.schema.children[*stored]
                                        : Field{found[level], InferredPartitionType(files, level)};
    draft.metadata.partition_columns.push_back(column.name);
    (stored ? draft.schema.children[*stored] : draft.schema.children.emplace_back()) =
        std::move(column);
  }
}

FileAction ActionOfFound(const FoundFile& file, const TableDefinition& table) {
  FileAction action{.path = EncodeLogPath(file.info.name),
                    .size_bytes = file.info.size,
                    .time_millis = file.info.modified_millis};
  for (std::size_t level = 0; level < file.partition.size(); ++level) {
    const Field& column = table.schema.children[table.partition_columns[level]];
    const std::optional<std::string>& text = file.partition[level].second;
    const auto value = text ? ParseValue(*text, column.type) : Value();
    if (!value || !IsValidUtf8(text.value_or(""))) {
      Fail(ErrorCode::kInvalidInput,
           "{} in the path {} is no {}. Give the column {} another type, or rename the folder.",
           Quoted(text.value_or("")), Quoted(file.info.name), ToString(column.type),
           Quoted(column.name));
    }
    action.partition_values.emplace_back(PhysicalName(column, table.mapping),
                                         FormatPartitionValue(*value, column));
  }
  return action;
}

/// A partition column's stored values are never read, so they must be the folder's.
void RequireAgreesWithFolders(const ParquetReader& reader, const FoundFile& file,
                              const TableDefinition& table) {
  for (std::size_t level = 0; level < file.partition.size(); ++level) {
    const Field& column = table.schema.children[table.partition_columns[level]];
    if (reader.StoredTypeAt({&column.name, 1}) != column.type) continue;
    const auto& text = file.partition[level].second;
    const Value value = text ? ParseValue(*text, column.type).value() : Value();
    for (const ColumnStatistics& stored :
         reader.Statistics(reader.row_groups(), table.schema, {table.partition_columns[level]},
                           ColumnMapping::kNone)) {
      if (IsNull(stored.min) || (stored.min == value && stored.max == value) ||
          (IsNull(value) && stored.max == Value(std::string())))
        continue;
      Fail(ErrorCode::kInvalidInput,
           "{} has other values in column {} than its folder's name gives. Import the files into a "
           "new table instead.",
           Quoted(file.info.name), Quoted(column.name));
    }
  }
}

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

}  // namespace

CommitResult ConvertToTable(LogTransaction transaction, const ConvertOptions& options) {
  const TableContext& context = transaction.context();
  if (transaction.definition())
    return {.version = transaction.view()->version,
            .notices = {context.location + " is a Delta table already."}};
  const std::vector<FoundFile> files = FindDataFiles(context);
  DefinitionDraft draft(transaction);
  draft.schema = SchemaOfFiles(context, files, options.control);
  draft.AdoptFiles(ColumnMapping::kNone);
  AddPartitionColumns(files, options, draft);
  draft.SetProperties(options.properties);
  Change change{.operation = "CONVERT",
                .parameters = {{"numFiles", std::to_string(files.size())},
                               {"partitionedBy", ToText(draft.metadata.partition_columns)},
                               {"collectStats", options.collect_statistics ? "true" : "false"},
                               {"sourceFormat", "parquet"}},
                .metrics = {{"numConvertedFiles", std::ssize(files)}}};
  const DefinitionPtr table = draft.Finish(change);
  for (const FoundFile& file : files) change.files.push_back(ActionOfFound(file, *table));
  const auto indexed =
      options.collect_statistics ? table->IndexedColumns() : std::vector<ColumnPath>();
  ForEachFooter(context, files, options.control,
                [&](std::size_t index, const ParquetReader& reader) {
                  RequireAgreesWithFolders(reader, files[index], *table);
                  change.files[index].statistics = StatisticsOfFooter(reader, *table, indexed);
                });
  return CommitChange(std::move(transaction), std::move(change), options.control);
}

}  // namespace fluvial

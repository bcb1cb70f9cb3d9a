#include "ops/maintain/convert.h"

#include <mutex>

#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "columnar/parquet_reader.h"
#include "data/data_files.h"
#include "data/foreign_parquet.h"
#include "ops/commit.h"
#include "ops/define/draft.h"
#include "ops/define/new_columns.h"
#include "ops/watch.h"
#include "protocol/error_cause.h"
#include "protocol/json.h"
#include "protocol/partition_values.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

constexpr std::string_view kCopyRemedy =
    "Copy the rows into a new table instead, with `fluvial import` or, in Python, write_deltalake.";

struct FoundFile {
  FileInfo info;
  /// From its folders' names, in their order.
  NullableStringMap partition;
};

/// A log is let through, to be noticed.
bool IsHiddenFromReaders(std::string_view name) {
  return IsHiddenName(name) && name != "_delta_log";
}

std::optional<std::string> ValueOfFolder(std::string_view text) {
  if (text.empty() || text == "__HIVE_DEFAULT_PARTITION__") return std::nullopt;
  return PercentDecode(text);
}

NullableStringMap PartitionOfPath(std::string_view path) {
  NullableStringMap values;
  for (std::size_t end = 0; (end = path.find('/')) != std::string_view::npos;
       path.remove_prefix(end + 1)) {
    const std::string_view folder = path.substr(0, end);
    const std::size_t equals = folder.find('=');
    if (equals == std::string_view::npos || equals == 0) continue;
    values.emplace_back(PercentDecode(folder.substr(0, equals)),
                        ValueOfFolder(folder.substr(equals + 1)));
  }
  return values;
}

NullableStringMap PartitionOfBarePath(std::string_view path,
                                      std::span<const ColumnDefinition> columns) {
  if (std::ranges::count(path, '/') != std::ssize(columns))
    Fail(
        ErrorCode::kInvalidInput,
        "{} does not lie in one level of folders for each of the {} partition columns. Move it, or "
        "name other columns.",
        Quoted(path), columns.size());
  NullableStringMap values;
  for (const auto [column, part] : std::views::zip(columns, std::views::split(path, '/'))) {
    const std::string_view folder(part);
    if (FoldCase(folder).starts_with(FoldCase(column.name) + "="))
      Fail(ErrorCode::kInvalidInput,
           "the folder {} is named name=value, and not by a bare value. Convert it as such.",
           Quoted(folder));
    values.emplace_back(column.name, ValueOfFolder(folder));
  }
  return values;
}

std::vector<std::string> PartitionNames(const FoundFile& file) {
  return file.partition | std::views::keys | std::ranges::to<std::vector>();
}

std::vector<FoundFile> FindDataFiles(const TableContext& context, const ConvertOptions& options) {
  if (options.bare_folder_names && !options.partition_by)
    Fail(ErrorCode::kInvalidArgument,
         "bare folder names do not tell their columns. Give the partition columns.");
  std::vector<FileInfo> listed;
  RunWatched(options.control, "listing files", [&](const Control& control) {
    listed = context.store->ListTree(context.location, [&](std::string_view name) {
      CheckStop(control);
      return IsHiddenFromReaders(name);
    });
  });
  std::vector<FoundFile> files;
  for (FileInfo& info : listed) {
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
    NullableStringMap partition = options.bare_folder_names
                                      ? PartitionOfBarePath(info.name, options.partition_by.value())
                                      : PartitionOfPath(info.name);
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
                   const std::function<void(std::size_t, ParquetReader&)>& visit) {
  WatchedFor(
      files.size(), context.RequestThreads(), control, "reading footers", [&](std::size_t i) {
        const FileInfo& file = files[i].info;
        try {
          ParquetReader reader(*context.store, context.location + "/" + file.name, file.size);
          visit(i, reader);
        } catch (const Error& error) {
          if (error.code() != ErrorCode::kCorruptData) throw;
          Fail(ErrorCode::kInvalidInput, "{}. Move it out of the folder.", CauseOf(error));
        }
      });
}

void RequireSameTypes(const Type& table, const Type& stored, const std::string& path,
                      const std::string& file) {
  if (stored.kind == TypeKind::kVoid) return;
  if (stored.kind != table.kind || (!stored.is_nested() && stored != table)) {
    Fail(ErrorCode::kSchemaMismatch, "column {} is {} in {}, and {} in an earlier file. {}",
         Quoted(path), ToString(stored), Quoted(file), ToString(table), kCopyRemedy);
  }
  for (const Field& field : stored.children) {
    const Field& column = table.children[RequireColumn(table, field.name)];
    RequireSameSpelling(column, field, file);
    RequireSameTypes(column.type, field.type, path.empty() ? field.name : path + "." + field.name,
                     file);
  }
}

Schema SchemaOfFiles(const TableContext& context, const std::vector<FoundFile>& files,
                     const Control& control) {
  // Each schema that occurs, with the first file that has it.
  std::vector<std::pair<std::size_t, Schema>> kinds;
  std::mutex mutex;
  ForEachFooter(context, files, control, [&](std::size_t index, const ParquetReader& reader) {
    if (reader.HasNanoseconds()) {
      Fail(ErrorCode::kSchemaMismatch,
           "{} has times in nanoseconds, which Delta tables cannot hold and Spark cannot read. {} "
           "That rounds them down to microseconds.",
           Quoted(files[index].info.name), kCopyRemedy);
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
void RequireAgreesWithFolders(ParquetReader& reader, const FoundFile& file,
                              const TableDefinition& table) {
  for (std::size_t level = 0; level < file.partition.size(); ++level) {
    const Field& column = table.schema.children[table.partition_columns[level]];
    if (StoresOtherPartition(reader, column, file.partition[level].second.value_or("")))
      Fail(ErrorCode::kInvalidInput,
           "{} has other values in column {} than its folder's name gives. {}",
           Quoted(file.info.name), Quoted(column.name), kCopyRemedy);
  }
}

}  // namespace

CommitResult ConvertToTable(LogTransaction transaction, const ConvertOptions& options) {
  const TableContext& context = transaction.context();
  if (transaction.definition())
    return {.version = transaction.view()->version,
            .notices = {context.location + " is a Delta table already."}};
  const std::vector<FoundFile> files = FindDataFiles(context, options);
  DefinitionDraft draft(transaction);
  draft.schema = SchemaOfFiles(context, files, options.control);
  draft.AdoptFiles(ColumnMapping::kNone);
  AddPartitionColumns(files, options, draft);
  draft.metadata.name = options.name;
  draft.metadata.description = options.comment;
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
  ForEachFooter(context, files, options.control, [&](std::size_t index, ParquetReader& reader) {
    RequireAgreesWithFolders(reader, files[index], *table);
    change.files[index].statistics = StatisticsOfFooter(reader, *table, indexed);
  });
  return CommitChange(std::move(transaction), std::move(change), options.control);
}

}  // namespace fluvial

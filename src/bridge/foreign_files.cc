#include "bridge/foreign_files.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "columnar/parquet_reader.h"
#include "data/foreign_parquet.h"
#include "data/row_rules.h"
#include "log/file_statistics.h"
#include "ops/define/column_names.h"
#include "ops/watch.h"
#include "protocol/arrow_types.h"
#include "protocol/column_metadata.h"
#include "protocol/conform.h"
#include "protocol/error_cause.h"
#include "protocol/partition_values.h"
#include "protocol/schema_rules.h"

namespace fluvial::bridge {
namespace {

auto NamesOfPath(std::string_view path) {
  return std::views::split(path, '/') |
         std::views::transform([](auto name) { return std::string_view(name); });
}

std::string PathInTable(const TableContext& context, std::string_view path) {
  if (path.starts_with(context.location + "/")) path.remove_prefix(context.location.size() + 1);
  const auto leads_astray = [](std::string_view name) {
    return name.empty() || name == "." || name == ".." || name == "_delta_log" ||
           name == "_change_data";
  };
  if (path.empty() || !IsValidUtf8(path) || std::ranges::any_of(NamesOfPath(path), leads_astray))
    Fail(ErrorCode::kInvalidArgument,
         "{} is no place for a data file. Give a plain path from the table's folder, outside its "
         "log and change data.",
         Quoted(path));
  return std::string(path);
}

/// By a listing, which follows no link out of the table, of just the folders on these paths.
std::map<std::string, std::int64_t> SizesOnPaths(const TableContext& context,
                                                 std::span<const std::string> paths) {
  std::set<std::string_view> names;
  for (const std::string& path : paths) names.insert_range(NamesOfPath(path));
  std::map<std::string, std::int64_t> sizes;
  for (const FileInfo& file : context.store->ListTree(
           context.location, [&](std::string_view name) { return !names.contains(name); })) {
    if (!file.is_link) sizes[file.name] = file.size;
  }
  return sizes;
}

NullableStringMap CheckedPartition(const FileChange& file, const TableDefinition& table) {
  NullableStringMap values;
  for (const int index : table.partition_columns) {
    const Field& column = table.schema.children[index];
    const auto given = std::ranges::find_if(file.partition_values, [&](const auto& entry) {
      return EqualsIgnoringCase(entry.first, column.name);
    });
    if (given == file.partition_values.end()) break;
    const std::string text = given->second.value_or("");
    const auto value = text.empty() ? Value() : ParseValue(text, column.type);
    if (!value)
      Fail(ErrorCode::kInvalidValue,
           "{} has the value {} for the partition column {}, which is {}. Correct it.",
           Quoted(file.path), Quoted(text), Quoted(column.name), ToString(column.type));
    values.emplace_back(column.name, FormatPartitionValue(*value, column));
  }
  if (values.size() == table.partition_columns.size() &&
      values.size() == file.partition_values.size())
    return values;
  const auto& names = table.metadata.partition_columns;
  Fail(ErrorCode::kSchemaMismatch,
       "the partition values of {} do not fit the table, which is partitioned by {}. Give one for "
       "each such column, and no other.",
       Quoted(file.path), names.empty() ? "nothing" : Join(names));
}

void RequireStatisticsObject(const FileChange& file) {
  const std::string text = file.statistics_json.value_or("");
  try {
    if (text.empty() || (ParseJson(text).is_object() && !text.contains('\0'))) return;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptLog) throw;
  }
  Fail(ErrorCode::kInvalidArgument,
       "the statistics of {} are no JSON object. Correct them, or leave them out.",
       Quoted(file.path));
}

/// Readers convert more than this, but other engines do not, and a value might not fit.
void RequireStoredAs(const Type& wanted, const Type& stored, const std::string& column,
                     const std::string& file) {
  if (stored.kind == TypeKind::kVoid ||
      (wanted.kind == TypeKind::kVariant && stored.kind == TypeKind::kStruct))
    return;
  const bool is_readable = stored.is_nested()
                               ? stored.kind == wanted.kind
                               : stored == wanted || IsWidening(stored, wanted) ||
                                     (stored.is_timestamp() && wanted.is_timestamp());
  if (!is_readable)
    Fail(ErrorCode::kSchemaMismatch,
         "column {} is {} in {}, and {} in the table. Write it as that.", Quoted(column),
         ToString(stored), Quoted(file), ToString(wanted));
  for (const Field& field : stored.children) {
    const std::string inner = column.empty() ? field.name : column + "." + field.name;
    const auto index = wanted.Find(field.name);
    if (!index)
      Fail(ErrorCode::kSchemaMismatch, "{} has a column {}, which the table lacks. Add it first.",
           Quoted(file), Quoted(inner));
    RequireSameSpelling(wanted.children[*index], field, file);
    if (std::ranges::count(stored.children, field.name, &Field::name) > 1)
      Fail(ErrorCode::kSchemaMismatch, "{} has the column {} twice. Write it once.", Quoted(file),
           Quoted(inner));
    RequireStoredAs(wanted.children[*index].type, field.type, inner, file);
  }
}

void RequireNoForbiddenNulls(ParquetReader& reader, const TableDefinition& table,
                             const Control& control) {
  Schema unproven = Type::Struct({});
  for (int i = 0; i < std::ssize(table.schema.children); ++i) {
    const Field& column = table.schema.children[i];
    if (table.IsPartitionColumn(i) || column == AsNullable(column)) continue;
    if (column.type.is_nested() ||
        !std::ranges::all_of(
            reader.Statistics(reader.row_groups(), table.schema, {i}, table.mapping),
            [](const ColumnStatistics& group) { return group.null_count == 0; }))
      unproven.children.push_back(column);
  }
  if (unproven.children.empty()) return;
  const Schema lenient = AsNullable({.type = unproven}).type;
  const Conformer conformer(*ToArrowSchema(lenient), unproven);
  reader.Read(reader.row_groups(), lenient, table.mapping, [&](const BatchPtr& rows, std::int64_t) {
    conformer.RequireStorable(*conformer.Convert(*rows));
    CheckStop(control);
    return true;
  });
}

void RequireAgreesWithPartition(ParquetReader& reader, const TableDefinition& table,
                                const FileChange& file) {
  for (const auto& [name, text] : file.partition_values) {
    const Field& column = table.schema.children[RequireColumn(table.schema, name)];
    if (StoresOtherPartition(reader, column, text.value_or("")))
      Fail(ErrorCode::kInvalidInput,
           "{} has other values in column {} than its partition value. Write a file for each "
           "partition.",
           Quoted(file.path), Quoted(column.name));
  }
}

/// Whether the footer shows a value or a null that the caller rules out. Footers may shorten
/// strings and misplace NaN, so those bounds prove nothing.
bool Contradicts(std::span<const ColumnStatistics> groups, ColumnStatistics claimed,
                 const Field& field) {
  WidenLoggedBounds(claimed, field);
  const auto is_below = [](const Value& a, const Value& b) {
    const bool is_exact =
        std::holds_alternative<std::int64_t>(a) || std::holds_alternative<Int128>(a);
    return is_exact && a.index() == b.index() && a < b;
  };
  std::optional<std::int64_t> nulls = 0;
  for (const ColumnStatistics& group : groups) {
    if (is_below(group.min, claimed.min) || is_below(claimed.max, group.max)) return true;
    nulls = nulls && group.null_count ? std::optional(*nulls + *group.null_count) : std::nullopt;
  }
  return nulls && claimed.null_count && nulls != claimed.null_count;
}

/// The caller's statistics are never logged, but false ones hint at the wrong file.
std::string CheckedStatistics(const ParquetReader& reader, const TableDefinition& table,
                              const FileChange& file) {
  const std::string text = file.statistics_json.value_or("");
  const std::vector<ColumnPath> paths = table.IndexedColumns();
  StatisticsParser parser(StatisticsColumns(table, paths));
  const FileStatistics& claimed = parser.Parse(text);
  const auto fail = [&](const std::string& what) {
    Fail(ErrorCode::kInvalidArgument,
         "the statistics of {} disagree with the file about {}. Correct them, or leave them out.",
         Quoted(file.path), what);
  };
  if (claimed.row_count.value_or(reader.row_count()) != reader.row_count())
    fail(std::format("its {} rows", reader.row_count()));
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (Contradicts(reader.Statistics(reader.row_groups(), table.schema, paths[i], table.mapping),
                    claimed.columns[i], FieldAt(table.schema, paths[i])))
      fail("column " + Quoted(NamesToSql(NamesAt(table.schema, paths[i]))));
  }
  return StatisticsOfFooter(reader, table, paths);
}

void CheckContents(const TableContext& context, const TableDefinition& table,
                   const FileChange& file, const Control& control, FileAction& action) {
  try {
    ParquetReader reader(*context.store, ResolveLogPath(context.location, action.path),
                         action.size_bytes);
    if (reader.HasNanoseconds())
      Fail(ErrorCode::kSchemaMismatch,
           "{} has times in nanoseconds, which Delta tables cannot hold. Write microseconds.",
           Quoted(file.path));
    RequireStoredAs(table.schema, reader.StoredSchema(), "", file.path);
    RequireNoForbiddenNulls(reader, table, control);
    RequireAgreesWithPartition(reader, table, file);
    action.statistics = CheckedStatistics(reader, table, file);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptData) throw;
    Fail(ErrorCode::kInvalidInput, "{}. Give a whole Parquet file.", CauseOf(error));
  }
}

}  // namespace

void RequireTakesForeignFiles(const TableDefinition& table) {
  const auto fail = [](const std::string& what) {
    Fail(ErrorCode::kUnsupportedFeature,
         "the table has {}, which Fluvial cannot honour for files that it did not write. Write "
         "their rows to the table instead.",
         what);
  };
  if (table.mapping != ColumnMapping::kNone) fail("column mapping (columnMapping)");
  for (const Field& column : table.schema.children) {
    if (!IsComputedByTable(column)) continue;
    fail((column.metadata.contains(column_key::kGeneration) ? "the generated column "
                                                            : "the identity column ") +
         Quoted(column.name));
  }
  if (const auto rules = RulesOf(table, {}); !rules.empty()) fail(rules[0].description);
}

std::vector<FileAction> CheckedAdds(const TableContext& context, const TableDefinition& table,
                                    std::span<const FileChange> files, const Control& control) {
  std::vector<std::string> paths;
  for (const FileChange& file : files) paths.push_back(PathInTable(context, file.path));
  const auto sizes = SizesOnPaths(context, paths);
  std::vector<FileAction> actions;
  for (const auto [file, path] : std::views::zip(files, paths)) {
    const auto found = sizes.find(path);
    if (found == sizes.end())
      Fail(ErrorCode::kFileNotFound,
           "there is no file {} in {}, or only through a link. Put it there first, and give its "
           "path without escapes.",
           Quoted(path), context.location);
    if (file.size_bytes.value_or(found->second) != found->second)
      Fail(ErrorCode::kInvalidArgument, "{} has {} bytes, not {}. Give its size once it is closed.",
           Quoted(path), found->second, file.size_bytes.value_or(0));
    RequireStatisticsObject(file);
    actions.push_back({.path = EncodeLogPath(path),
                       .partition_values = CheckedPartition(file, table),
                       .size_bytes = found->second,
                       .time_millis = file.time_millis,
                       .data_change = file.data_change});
  }
  WatchedFor(files.size(), context.DecodingThreads(), control, "checking files",
             [&](std::size_t i) { CheckContents(context, table, files[i], control, actions[i]); });
  return actions;
}

}  // namespace fluvial::bridge

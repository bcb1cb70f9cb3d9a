#include "columnar/leaf_settings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <parquet/types.h>

#include "base/text.h"

namespace fluvial {
namespace {

/// Decimals up to this precision are stored as integers.
constexpr int kMaxIntegerDecimalDigits = 18;

constexpr auto kEncodingNames = std::to_array<std::pair<std::string_view, int>>({
    {"PLAIN", parquet::Encoding::PLAIN},
    {"RLE", parquet::Encoding::RLE},
    {"DELTA_BINARY_PACKED", parquet::Encoding::DELTA_BINARY_PACKED},
    {"DELTA_LENGTH_BYTE_ARRAY", parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY},
    {"DELTA_BYTE_ARRAY", parquet::Encoding::DELTA_BYTE_ARRAY},
    {"BYTE_STREAM_SPLIT", parquet::Encoding::BYTE_STREAM_SPLIT},
});

constexpr auto kStatisticsNames = std::to_array<std::pair<std::string_view, FileStatisticsLevel>>({
    {"NONE", FileStatisticsLevel::kNone},
    {"CHUNK", FileStatisticsLevel::kChunk},
    {"PAGE", FileStatisticsLevel::kPage},
});

auto ChoiceNamed(const auto& choices, std::string_view option, const std::string& given) {
  std::vector<std::string> names;
  for (const auto& [name, choice] : choices) {
    if (EqualsIgnoringCase(name, given)) return choice;
    names.emplace_back(name);
  }
  Fail(ErrorCode::kInvalidArgument, "the Parquet option {} cannot be {}. Choose from: {}.", option,
       Quoted(given), Join(names));
}

bool EncodingSuits(int encoding, const Type& type) {
  const bool is_bytes = type.kind == TypeKind::kString || type.kind == TypeKind::kBinary ||
                        type.kind == TypeKind::kVariant;
  const bool is_boolean = type.kind == TypeKind::kBoolean;
  const bool is_fixed_bytes = type.precision > kMaxIntegerDecimalDigits;
  switch (encoding) {
    case parquet::Encoding::RLE:
      return is_boolean;
    case parquet::Encoding::DELTA_BINARY_PACKED:
      return !is_boolean && !is_bytes && !is_fixed_bytes && !type.is_floating();
    case parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY:
      return is_bytes;
    case parquet::Encoding::DELTA_BYTE_ARRAY:
      return is_bytes || is_fixed_bytes;
    case parquet::Encoding::BYTE_STREAM_SPLIT:
      return !is_boolean && !is_bytes;
    default:
      return true;
  }
}

void RequireUsableBloomFilter(const ParquetColumnOptions& options) {
  if (const auto share = options.bloom_filter_false_positives;
      share && (std::isnan(*share) || *share <= 0 || *share >= 1))
    Fail(ErrorCode::kInvalidArgument,
         "the Parquet option bloom_filter_false_positives is {}. Give a share between 0 and 1.",
         *share);
  if (const auto count = options.bloom_filter_distinct_values;
      count && (*count < 1 || *count > INT32_MAX))
    Fail(ErrorCode::kInvalidArgument,
         "the Parquet option bloom_filter_distinct_values is {}. Give 1 to {}.", *count, INT32_MAX);
}

/// A dictionary and an encoding each replace the other where that was only inherited.
LeafSettings WithOptions(LeafSettings settings, const ParquetColumnOptions& options) {
  if (options.dictionary == true) settings.encoding.reset();
  if (options.encoding) {
    settings.encoding = ChoiceNamed(kEncodingNames, "encoding", *options.encoding);
    settings.dictionary = false;
    if (options.dictionary == true && settings.encoding != parquet::Encoding::PLAIN)
      Fail(ErrorCode::kUnsupportedFeature,
           "a column with a dictionary cannot have the encoding {}, as values outside it are "
           "always PLAIN. Choose one or the other.",
           Quoted(*options.encoding));
  }
  if (options.dictionary) settings.dictionary = options.dictionary;
  if (options.statistics)
    settings.statistics = ChoiceNamed(kStatisticsNames, "statistics", *options.statistics);
  RequireUsableBloomFilter(options);
  if (options.bloom_filter_false_positives)
    settings.false_positives = options.bloom_filter_false_positives;
  if (options.bloom_filter_distinct_values)
    settings.distinct_values = options.bloom_filter_distinct_values;
  settings.bloom_filter =
      options.bloom_filter.value_or(settings.bloom_filter || options.bloom_filter_false_positives ||
                                    options.bloom_filter_distinct_values);
  return settings;
}

class LeafCollector {
 public:
  LeafCollector(const ParquetOptions& options, ColumnMapping mapping)
      : options_(options), mapping_(mapping) {
    for (const std::string& name : options.columns | std::views::keys) unused_.insert(name);
  }

  void Add(const Field& field, const std::string& path, const std::string& stored_path,
           LeafSettings settings) {
    const Type& type = field.type;
    if (type.kind == TypeKind::kVoid) return;
    for (const auto& [name, options] : options_.columns) {
      if (!EqualsIgnoringCase(name, path)) continue;
      unused_.erase(name);
      settings = WithOptions(settings, options);
      if (type.kind == TypeKind::kBoolean &&
          (options.dictionary == true || WithOptions({}, options).bloom_filter))
        Fail(ErrorCode::kUnsupportedFeature,
             "the boolean column {} can have neither a dictionary nor a bloom filter. Leave that "
             "out.",
             Quoted(path));
    }
    const char* between = type.kind == TypeKind::kArray ? ".list."
                          : type.kind == TypeKind::kMap ? ".key_value."
                                                        : ".";
    for (const Field& child : type.children)
      Add(child, path + "." + child.name, stored_path + between + PhysicalName(child, mapping_),
          settings);
    if (!type.is_nested()) AddLeaf(type, path, stored_path, settings);
  }

  std::vector<LeafSettings> Finish() && {
    if (!unused_.empty())
      Fail(ErrorCode::kInvalidArgument,
           "there are Parquet options for {}, but data files have no such column. Correct the "
           "name, or leave it out if it is a partition column.",
           Quoted(*unused_.begin()));
    return std::move(leaves_);
  }

 private:
  void AddLeaf(const Type& type, const std::string& path, const std::string& stored_path,
               LeafSettings settings) {
    if (settings.encoding && !EncodingSuits(*settings.encoding, type))
      Fail(ErrorCode::kInvalidArgument,
           "the encoding {} does not suit column {}, which is {}. Give it only to the columns "
           "that it suits.",
           parquet::EncodingToString(static_cast<parquet::Encoding::type>(*settings.encoding)),
           Quoted(path), ToString(type));
    if (type.kind == TypeKind::kBoolean) settings.bloom_filter = false;
    // Arrow's writer tells columns apart by this text alone.
    if (by_stored_path_.try_emplace(stored_path, settings).first->second != settings)
      Fail(ErrorCode::kUnsupportedFeature,
           "a column and a nested field are both named {}, and cannot differ in their Parquet "
           "options. Rename one.",
           Quoted(path));
    leaves_.insert(leaves_.end(), type.kind == TypeKind::kVariant ? 2 : 1, settings);
  }

  const ParquetOptions& options_;
  ColumnMapping mapping_;
  std::set<std::string> unused_;
  std::map<std::string, LeafSettings> by_stored_path_;
  std::vector<LeafSettings> leaves_;
};

}  // namespace

std::vector<LeafSettings> SettingsOfLeaves(const TableDefinition& table,
                                           const ParquetOptions& options) {
  const LeafSettings all = WithOptions({}, options.all_columns);
  LeafCollector collector(options, table.mapping);
  for (int i = 0; i < table.visible_columns(); ++i) {
    const Field& column = table.schema.children[i];
    if (!table.IsPartitionColumn(i))
      collector.Add(column, column.name, PhysicalName(column, table.mapping), all);
  }
  std::vector<LeafSettings> leaves = std::move(collector).Finish();
  // The user does not know of these, nor of their types.
  leaves.insert(leaves.end(), table.hidden_columns, {.statistics = all.statistics});
  return leaves;
}

}  // namespace fluvial

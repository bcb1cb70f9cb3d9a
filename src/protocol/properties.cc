#include "protocol/properties.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"

namespace fluvial {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t factor;
};

constexpr auto kTimeUnits = std::to_array<Unit>({{"millisecond", 1},
                                                 {"second", 1000},
                                                 {"minute", 60'000},
                                                 {"hour", 3'600'000},
                                                 {"day", 86'400'000},
                                                 {"week", 604'800'000}});
constexpr auto kSizeUnits =
    std::to_array<Unit>({{"", 1}, {"k", 1 << 10}, {"m", 1 << 20}, {"g", 1 << 30}});

std::optional<std::int64_t> Quantity(std::string_view count, std::string_view unit,
                                     std::span<const Unit> units) {
  const auto number = ParseNumber<std::int64_t>(count);
  const auto found = std::ranges::find(units, unit, &Unit::name);
  std::int64_t product = 0;
  if (!number || *number < 0 || found == units.end() ||
      __builtin_mul_overflow(*number, found->factor, &product)) {
    return std::nullopt;
  }
  return product;
}

std::optional<std::int64_t> ParseMillis(std::string_view text) {
  const std::string folded = FoldCase(text);
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(folded, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  if (!words.empty() && words[0] == "interval") words.erase(words.begin());
  if (words.empty() || words.size() % 2 != 0) return std::nullopt;
  std::int64_t total = 0;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (words[i + 1].ends_with('s')) words[i + 1].remove_suffix(1);
    const auto millis = Quantity(words[i], words[i + 1], kTimeUnits);
    if (!millis || __builtin_add_overflow(total, *millis, &total)) return std::nullopt;
  }
  return total;
}

std::optional<std::int64_t> ParseBytes(std::string_view text) {
  std::string folded = FoldCase(Trim(text));
  if (folded.ends_with('b')) folded.pop_back();
  const std::size_t digits = std::min(folded.find_first_not_of("0123456789"), folded.size());
  const auto bytes = Quantity(folded.substr(0, digits), folded.substr(digits), kSizeUnits);
  return bytes > 0 ? bytes : std::nullopt;
}

enum class Form { kWord, kPositive, kColumnCount, kInterval, kSize, kText };

struct Rule {
  std::string_view key;
  Form form;
  std::string_view expected;  // For kWord, the choices.
};

constexpr std::string_view kFlag = "true, false";
constexpr std::string_view kPositive = "a whole number above 0";
constexpr std::string_view kInterval =
    "a duration in weeks or smaller units, such as 'interval 7 days'";

constexpr auto kRules = std::to_array<Rule>({
    {property::kAppendOnly, Form::kWord, kFlag},
    {property::kChangeDataFeed, Form::kWord, kFlag},
    {property::kCheckpointInterval, Form::kPositive, kPositive},
    {property::kCheckpointPolicy, Form::kWord, "classic, v2"},
    {property::kColumnMappingMode, Form::kWord, "none, name, id"},
    {property::kCompression, Form::kWord, "uncompressed, none, snappy, gzip, lz4, lz4_raw, zstd"},
    {property::kDeletedFileRetention, Form::kInterval, kInterval},
    {property::kDeletionVectors, Form::kWord, kFlag},
    {property::kIndexedColumnCount, Form::kColumnCount, "a number of columns, or -1 for all"},
    {property::kInCommitTimestamps, Form::kWord, kFlag},
    {property::kLogCleanup, Form::kWord, kFlag},
    {property::kLogRetention, Form::kInterval, kInterval},
    {property::kManifests, Form::kWord, kFlag},
    {property::kRowTracking, Form::kWord, kFlag},
    {property::kMinReaderVersion, Form::kWord, "1, 2, 3"},
    {property::kMinWriterVersion, Form::kWord, "1, 2, 3, 4, 5, 6, 7"},
    {property::kStatisticsAsJson, Form::kWord, kFlag},
    {property::kStatisticsAsStruct, Form::kWord, kFlag},
    {property::kStatisticsColumns, Form::kText, ""},
    {property::kTargetFileSize, Form::kSize, "a size such as 134217728 or 128mb"},
    {property::kTransactionRetention, Form::kInterval, kInterval},
    {property::kTypeWidening, Form::kWord, kFlag},
    // Fluvial only stores these, for the other engines that share the table.
    {"delta.autoOptimize.autoCompact", Form::kText, ""},
    {"delta.autoOptimize.optimizeWrite", Form::kWord, kFlag},
    {"delta.checkpointRetentionDuration", Form::kInterval, kInterval},
    {"delta.isolationLevel", Form::kWord, "Serializable"},
    {property::kParquetVersion, Form::kWord, "1.0.0, 2.12.0"},
    {"delta.randomizeFilePrefixes", Form::kWord, kFlag},
    {"delta.randomPrefixLength", Form::kPositive, kPositive},
    {"delta.tuneFileSizesForRewrites", Form::kWord, kFlag},
});

const Rule* FindRule(std::string_view key) {
  const auto* rule = std::ranges::find_if(
      kRules, [&](const Rule& known) { return EqualsIgnoringCase(known.key, key); });
  return rule == kRules.end() ? nullptr : rule;
}

std::optional<std::string> Normalized(const Rule& rule, const std::string& value) {
  const auto keep_if = [&](bool valid) { return valid ? std::optional(value) : std::nullopt; };
  switch (rule.form) {
    case Form::kWord:
      for (const auto part : std::views::split(rule.expected, ',')) {
        const std::string_view word = Trim(std::string_view(part));
        if (EqualsIgnoringCase(word, value)) return std::string(word);
      }
      return std::nullopt;
    case Form::kPositive:
      return keep_if(ParseNumber<std::int32_t>(value) > 0);
    case Form::kColumnCount:
      return keep_if(ParseNumber<std::int32_t>(value) >= -1);
    case Form::kInterval:
      return keep_if(ParseMillis(value).has_value());
    case Form::kSize:
      return keep_if(ParseBytes(value).has_value());
    case Form::kText:
      return value;
  }
  std::unreachable();
}

std::pair<std::string, std::string> Validated(const std::string& key, const std::string& value) {
  const std::string folded = FoldCase(key);
  if (key.empty() || !IsValidUtf8(key) || !IsValidUtf8(value)) {
    Fail(ErrorCode::kInvalidArgument,
         "the property {} has an empty name or is not UTF-8. Correct it.", Quoted(key));
  }
  if (folded.starts_with(property::kKeyPrefix)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot be set as a property. Use ALTER TABLE ... ADD PRIMARY KEY, UNIQUE or FOREIGN "
         "KEY.",
         Quoted(key));
  }
  if (!folded.starts_with("delta.")) return {key, value};
  if (const std::string_view prefix = property::kFeaturePrefix; folded.starts_with(prefix)) {
    if (!EqualsIgnoringCase(value, "supported") && !EqualsIgnoringCase(value, "enabled")) {
      Fail(ErrorCode::kInvalidArgument, "{} cannot be {}. Set it to 'supported'.", Quoted(key),
           Quoted(value));
    }
    return {std::string(prefix) + key.substr(prefix.size()), "supported"};
  }
  if (folded.starts_with(property::kConstraintPrefix)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot be set as a property. Use ALTER TABLE ... ADD CONSTRAINT, which checks the "
         "rows.",
         Quoted(key));
  }
  const Rule* rule = FindRule(key);
  if (rule == nullptr) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is not a table property that Fluvial can set. Check its spelling against "
         "docs/protocol.md; properties of your own must not start with 'delta.'.",
         Quoted(key));
  }
  if (auto normal = Normalized(*rule, value)) return {std::string(rule->key), *std::move(normal)};
  if (rule->key == "delta.isolationLevel") {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot be {}: Spark accepts only Serializable there. Give that, or leave the property "
         "out. Only the command line (--isolation) and C++ can choose another level, for one "
         "transaction.",
         rule->key, Quoted(value));
  }
  Fail(ErrorCode::kInvalidArgument, "{} cannot be {}. Give {}{}.", rule->key, Quoted(value),
       rule->form == Form::kWord ? "one of: " : "", rule->expected);
}

}  // namespace

std::optional<std::string> TextProperty(const Properties& properties, std::string_view key) {
  for (const auto& [name, value] : properties) {
    if (EqualsIgnoringCase(name, key)) return value;
  }
  return std::nullopt;
}

bool FlagProperty(const Properties& properties, std::string_view key, bool fallback) {
  const std::string text = FoldCase(TextProperty(properties, key).value_or(""));
  return text == "true" || (text != "false" && fallback);
}

std::optional<std::int64_t> NumberProperty(const Properties& properties, std::string_view key) {
  return TextProperty(properties, key).and_then(ParseNumber<std::int64_t>);
}

std::optional<std::int64_t> MillisProperty(const Properties& properties, std::string_view key) {
  return TextProperty(properties, key).and_then(ParseMillis);
}

std::optional<std::int64_t> BytesProperty(const Properties& properties, std::string_view key) {
  return TextProperty(properties, key).and_then(ParseBytes);
}

std::int64_t DeletedFileRetentionMillis(const Properties& properties) {
  constexpr std::int64_t kWeekMillis = kTimeUnits.back().factor;
  return MillisProperty(properties, property::kDeletedFileRetention).value_or(kWeekMillis);
}

bool HasProperty(const Properties& properties, const std::string& key, const std::string& value) {
  if (!FoldCase(key).starts_with("delta.")) {
    const auto found = properties.find(key);
    return found != properties.end() && found->second == value;
  }
  const auto stored = TextProperty(properties, key);
  const Rule* rule = FindRule(key);
  return stored &&
         (rule != nullptr && rule->form == Form::kWord ? EqualsIgnoringCase(*stored, value)
                                                       : *stored == value);
}

bool EraseProperty(Properties& properties, std::string_view key) {
  return std::erase_if(properties,
                       [&](const auto& entry) { return EqualsIgnoringCase(entry.first, key); }) > 0;
}

bool IsMaintainedProperty(std::string_view key) {
  constexpr std::array kKeys = {property::kInCommitTimestampsSinceTime,
                                property::kInCommitTimestampsSinceVersion,
                                property::kMaxColumnId,
                                property::kProtectedBeforeVersion,
                                property::kRowIdColumn,
                                property::kRowVersionColumn};
  return key.starts_with(property::kKeyPrefix) ||
         std::ranges::any_of(
             kKeys, [&](std::string_view known) { return EqualsIgnoringCase(known, key); });
}

std::vector<std::vector<std::string>> ParseColumnList(std::string_view text) {
  if (Trim(text).empty()) return {};
  std::vector<std::vector<std::string>> columns = {{""}};
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quoted && text.substr(i).starts_with("``")) {
      columns.back().back() += text[++i];
    } else if (c == '`') {
      quoted = !quoted;
    } else if (!quoted && c == ',') {
      columns.push_back({""});
    } else if (!quoted && c == '.') {
      columns.back().emplace_back();
    } else if (quoted || c != ' ') {
      columns.back().back() += c;
    }
  }
  return columns;
}

Properties ValidateProperties(const Properties& requested) {
  Properties valid;
  for (const auto& [key, value] : requested) valid.insert(Validated(key, value));
  return valid;
}

}  // namespace fluvial

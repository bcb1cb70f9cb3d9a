#include "storage/settings.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "storage/setting_names.h"

namespace fluvial {
namespace {

constexpr std::array<std::string_view, 3> kStorePrefixes = {"aws_", "azure_", "hdfs_"};
constexpr std::array<std::string_view, 5> kHadoopPrefixes = {"dfs.", "fs.", "hadoop.", "ipc.",
                                                             "ssl."};
constexpr double kMaxDurationMillis = 365 * 86'400'000.0;

std::string InCapitals(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

std::string_view WithoutStorePrefix(std::string_view key) {
  for (const std::string_view prefix : kStorePrefixes) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return key;
}

bool IsSettingKey(std::span<const SettingNames> table, std::string_view key) {
  const auto spells = [&](std::string_view known) { return EqualsIgnoringCase(known, key); };
  return std::ranges::any_of(
      table, [&](const SettingNames& names) { return std::ranges::any_of(names.keys, spells); });
}

/// A misspelt endpoint or key must not send a table, or someone else's identity, to another place.
void RequireKnownKey(const std::string& key) {
  const std::string lower = FoldCase(key);
  const std::string_view bare = WithoutStorePrefix(lower);
  if (IsSettingKey(StoreSettingNames(), lower) || IsSettingKey(SharedSettingNames(), bare) ||
      std::ranges::contains(KeysWithoutEffect(), bare))
    return;
  // What does not look like a key may be a secret that slipped out of its place.
  const bool is_wordy =
      (key == lower || key == InCapitals(key)) &&
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.- ") == std::string::npos;
  Fail(ErrorCode::kInvalidArgument,
       "there is no storage option {}. Leave it out, or choose from those in docs/storage.md.",
       is_wordy ? Quoted(key) : "with one of the keys given");
}

std::optional<double> MillisOfUnit(std::string_view unit) {
  constexpr std::pair<std::string_view, double> kUnits[] = {{" ms msec millis milliseconds ", 1},
                                                            {" s sec secs second seconds ", 1000},
                                                            {" m min mins minute minutes ", 60'000},
                                                            {" h hr hrs hour hours ", 3'600'000},
                                                            {" d day days ", 86'400'000}};
  for (const auto& [spellings, millis] : kUnits) {
    if (spellings.contains(std::format(" {} ", unit))) return millis;
  }
  return std::nullopt;
}

std::optional<double> MillisOfDuration(std::string_view text) {
  constexpr std::string_view kNumeric = "0123456789.";
  if (const auto seconds = ParseNumber<double>(text)) return *seconds * 1000;
  double total = 0;
  while (!text.empty()) {
    const std::size_t unit = std::min(text.find_first_not_of(kNumeric), text.size());
    const std::size_t end = std::min(text.find_first_of(kNumeric, unit), text.size());
    const auto count = ParseNumber<double>(text.substr(0, unit));
    const auto millis = MillisOfUnit(Trim(text.substr(unit, end - unit)));
    if (!count || !millis) return std::nullopt;
    total += *count * *millis;
    text.remove_prefix(end);
  }
  return total;
}

}  // namespace

StorageSettings::StorageSettings(const std::map<std::string, std::string>& options,
                                 std::string_view prefix) {
  std::map<std::string, Entry> by_key;
  for (const auto& [key, value] : options) {
    if (std::ranges::any_of(kHadoopPrefixes, [&](auto start) { return key.starts_with(start); })) {
      hadoop_[key] = Trim(value);
      continue;
    }
    RequireKnownKey(key);
    // A secret that was read from a file ends in a line break.
    const Entry entry{key, std::string(Trim(value))};
    if (entry.value.empty()) continue;
    if (const Entry& first = by_key.try_emplace(FoldCase(key), entry).first->second;
        first.value != entry.value) {
      Fail(ErrorCode::kInvalidArgument, "the storage options {} and {} disagree. Give one of them.",
           first.name, key);
    }
  }
  const auto look_up = [&](Setting setting, const std::string& key) {
    if (const auto found = by_key.find(FoldCase(key)); found != by_key.end())
      given_.try_emplace(setting, found->second);
    const std::string variable = InCapitals(key);
    if (variable != key && WithoutStorePrefix(key) == key) return;
    if (const char* value = std::getenv(variable.c_str()); value != nullptr && !Trim(value).empty())
      environment_.try_emplace(setting, variable, std::string(Trim(value)));
  };
  for (const auto& [setting, keys] : SharedSettingNames()) {
    for (const std::string_view key : keys) look_up(setting, std::format("{}{}", prefix, key));
    for (const std::string_view key : keys) look_up(setting, std::string(key));
  }
  for (const auto& [setting, keys] : StoreSettingNames()) {
    for (const std::string_view key : keys) look_up(setting, std::string(key));
  }
}

std::optional<std::string> StorageSettings::Get(Setting setting) const {
  return given_.contains(setting) ? Given(setting) : FromEnvironment(setting);
}

std::optional<std::string> StorageSettings::Given(Setting setting) const {
  if (!given_.contains(setting)) return std::nullopt;
  return given_.at(setting).value;
}

std::optional<std::string> StorageSettings::FromEnvironment(Setting setting) const {
  if (!environment_.contains(setting)) return std::nullopt;
  return environment_.at(setting).value;
}

std::optional<bool> StorageSettings::Flag(Setting setting) const {
  const auto text = Get(setting);
  if (!text) return std::nullopt;
  const std::string word = std::format(" {} ", FoldCase(*text));
  if (std::string_view(" true 1 yes y on ").contains(word)) return true;
  if (std::string_view(" false 0 no n off ").contains(word)) return false;
  FailAsNo(setting, "true or false");
}

std::optional<double> StorageSettings::Number(Setting setting, double least, double most) const {
  const auto text = Get(setting);
  if (!text) return std::nullopt;
  const auto number = ParseNumber<double>(*text);
  if (number && *number >= least && *number <= most) return number;
  FailAsNo(setting, std::format("a number from {} to {}", least, most));
}

std::optional<std::chrono::milliseconds> StorageSettings::Duration(Setting setting) const {
  const auto text = Get(setting);
  if (!text) return std::nullopt;
  const auto millis = MillisOfDuration(FoldCase(*text));
  if (millis && *millis >= 0 && *millis <= kMaxDurationMillis)
    return std::chrono::milliseconds(static_cast<std::int64_t>(*millis));
  FailAsNo(setting, "a time of up to a year, such as 30s or 500ms");
}

std::optional<std::string> StorageSettings::Url(Setting setting) const {
  auto url = Get(setting);
  if (!url) return std::nullopt;
  while (url->ends_with('/')) url->pop_back();
  const UriParts parts = SplitUri(*url);
  const std::string scheme = FoldCase(parts.scheme);
  const bool is_plain =
      std::ranges::all_of(*url, [](char c) { return c > ' ' && c != '?' && c != '#' && c != '@'; });
  if ((scheme != "http" && scheme != "https") || parts.authority.empty() || !is_plain)
    FailAsNo(setting, "an address such as https://host:9000, with no password or query");
  return scheme + url->substr(scheme.size());
}

std::string StorageSettings::NameOf(Setting setting) const {
  if (given_.contains(setting)) return given_.at(setting).name;
  if (environment_.contains(setting)) return environment_.at(setting).name;
  for (const auto table : {SharedSettingNames(), StoreSettingNames()}) {
    const auto found = std::ranges::find(table, setting, &SettingNames::setting);
    if (found != table.end()) return std::string(found->keys[0]);
  }
  Fail(ErrorCode::kBug, "storage setting {} has no name.", std::to_underlying(setting));
}

void StorageSettings::FailAsNo(Setting setting, std::string_view kind) const {
  Fail(ErrorCode::kInvalidArgument, "the {} {} has a value that cannot be used. Give {}.",
       given_.contains(setting) ? "storage option" : "environment variable", NameOf(setting), kind);
}

}  // namespace fluvial

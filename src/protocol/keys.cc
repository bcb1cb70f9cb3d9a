#include "protocol/keys.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

/// In the order of KeyKind.
constexpr std::array<const char*, 3> kKeyKindNames = {"PRIMARY KEY", "UNIQUE", "FOREIGN KEY"};

bool IsKeyProperty(const Properties::value_type& entry) {
  return entry.first.starts_with(property::kKeyPrefix);
}

Key ParseKey(const Properties::value_type& entry) {
  using Names = std::vector<std::string>;
  const Json json = ParseJson(entry.second);
  const auto* kind = std::ranges::find(kKeyKindNames, RequiredMember<std::string>(json, "type"));
  Key key{entry.first.substr(std::string_view(property::kKeyPrefix).size()),
          static_cast<KeyKind>(kind - kKeyKindNames.begin()),
          RequiredMember<Names>(json, "columns"),
          OptionalMember<std::string>(json, "parentId").value_or(""),
          OptionalMember<Names>(json, "parentColumns").value_or(Names())};
  if (kind == kKeyKindNames.end() || key.columns.empty() ||
      (key.is_foreign() && key.parent_columns.size() != key.columns.size()))
    Fail(ErrorCode::kCorruptLog, "the property {} is no key that Fluvial knows.",
         Quoted(entry.first));
  return key;
}

}  // namespace

const char* Key::kind_name() const { return kKeyKindNames.at(std::to_underlying(kind)); }

std::string Key::Described() const {
  return std::format("the {} {}", kind == KeyKind::kUnique ? "UNIQUE key" : kind_name(),
                     Quoted(name));
}

bool Key::Covers(const std::vector<std::string>& names) const {
  return std::ranges::is_permutation(columns, names, EqualsIgnoringCase);
}

std::vector<Key> KeysOf(const Properties& properties) {
  std::vector<Key> keys;
  for (const auto& entry : properties) {
    if (IsKeyProperty(entry)) keys.push_back(ParseKey(entry));
  }
  return keys;
}

std::vector<Key> KeysOf(const TableDefinition& table) {
  return table.IsManaged() ? KeysOf(table.metadata.properties) : std::vector<Key>();
}

void StoreKey(const Key& key, Properties& properties) {
  Json json = {{"type", key.kind_name()}, {"columns", key.columns}};
  if (key.is_foreign()) {
    json["parentId"] = key.parent_id;
    json["parentColumns"] = key.parent_columns;
  }
  properties[property::kKeyPrefix + key.name] = ToText(json);
}

void CopyKeys(const Properties& from, Properties& to) {
  std::erase_if(to, IsKeyProperty);
  std::ranges::copy_if(from, std::inserter(to, to.end()), IsKeyProperty);
}

}  // namespace fluvial

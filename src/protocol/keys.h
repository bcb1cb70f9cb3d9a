#pragma once

#include <string>
#include <vector>

#include "fluvial/definition.h"
#include "protocol/table_definition.h"

// Keys are properties of their table, so they change with its versions. They mean something only
// while a catalog manages it.

namespace fluvial {

struct Key {
  /// In lower case.
  std::string name;
  KeyKind kind = KeyKind::kPrimary;
  /// In the schema's spelling.
  std::vector<std::string> columns;
  /// For a foreign key: the id in the parent's metadata, which a new name leaves as it is.
  std::string parent_id;
  std::vector<std::string> parent_columns;

  bool operator==(const Key&) const = default;

  bool is_foreign() const { return kind == KeyKind::kForeign; }
  /// Such as "PRIMARY KEY".
  const char* kind_name() const;
  /// For messages: "the PRIMARY KEY 'name'".
  std::string Described() const;
  /// Whether it has just these columns, in any order.
  bool Covers(const std::vector<std::string>& names) const;
};

/// By name. Throws kCorruptLog.
std::vector<Key> KeysOf(const Properties& properties);

/// None for a table that is not managed.
std::vector<Key> KeysOf(const TableDefinition& table);
inline bool HasKeys(const TableDefinition& table) { return !KeysOf(table).empty(); }

void StoreKey(const Key& key, Properties& properties);

/// Gives `to` just the keys that `from` has.
void CopyKeys(const Properties& from, Properties& to);

}  // namespace fluvial

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/arrow.h"
#include "sql/parse/statement.h"

namespace fluvial::sql {

/// Rows that were registered under a name.
struct HeldRows {
  Schema schema;
  std::vector<BatchPtr> batches;
};

/// What the paths and temporary names in statements stand for.
class Names {
 public:
  using Entry = std::variant<View, Table, std::shared_ptr<const HeldRows>>;

  explicit Names(TableOptions options) : options_(std::move(options)) {}

  /// Null if the name is free.
  const Entry* Find(std::string_view name) const;
  /// Throws kTableNotFound instead.
  const Entry& Require(std::string_view name) const;

  /// In lower case.
  std::vector<std::string> All() const;

  void Define(std::string_view name, Entry entry);
  /// Whether there was such a name.
  bool Drop(std::string_view name);

  /// The table need not exist. Throws if the name is that of anything but a Delta table.
  Table TableOf(const TableName& name);

 private:
  TableOptions options_;
  /// By folded name.
  std::map<std::string, Entry> entries_;
  /// By location. A Table remembers its newest version, which saves the next statement a replay.
  std::map<std::string, Table> opened_;
};

}  // namespace fluvial::sql

#pragma once

#include <set>
#include <string>
#include <string_view>

#include "log/table_context.h"

namespace fluvial {

/// The files and folders inside a table's folder to which symbolic links lead.
class LinkTargets {
 public:
  explicit LinkTargets(const TableContext& context);

  /// Follows all links in a location. One that ends at the table's folder or outside adds nothing.
  void Follow(const std::string& location);

  /// Whether this path from the table's folder is one of them, or lies in one.
  bool Covers(std::string_view path) const;

 private:
  /// With a slash at its end. Empty for a remote table, which has no links.
  std::string real_table_;
  std::set<std::string, std::less<>> paths_;
};

}  // namespace fluvial

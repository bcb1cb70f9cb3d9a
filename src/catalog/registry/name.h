#pragma once

#include <string>
#include <string_view>

namespace fluvial::catalog {

inline constexpr const char* kDefaultSchema = "default";
inline constexpr const char* kInformationSchema = "information_schema";

/// Of a table or view, in lower case.
struct Name {
  std::string schema;
  std::string table;

  /// Reads "table" or "schema.table". Throws kInvalidArgument.
  static Name Parse(std::string_view text, std::string_view schema = kDefaultSchema);

  std::string ToString() const { return schema + "." + table; }
  auto operator<=>(const Name&) const = default;
};

/// One part of a name, in lower case. Throws kInvalidArgument.
std::string NamePart(std::string_view text);

/// As that, with underscores for the characters that a name cannot have.
std::string NamePartOfFolder(std::string_view folder);

/// NamePart, which must not be a word that SQL gives another meaning before a point.
std::string NewSchemaName(std::string_view text);

}  // namespace fluvial::catalog

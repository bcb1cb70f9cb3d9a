#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "protocol/schema.h"

namespace fluvial::formats {

/// Finds the field of a struct that a header or a JSON key means.
class NameIndex {
 public:
  NameIndex() = default;
  explicit NameIndex(const Type& type);

  /// Adds a name that is found only in any letter case, never loosely.
  void AddExact(std::string_view name, int index);

  /// In any letter case.
  std::optional<int> FindExact(std::string_view name) const;

  /// Failing that, the only field whose name differs just in the spaces around it, in spaces for
  /// underscores or in how its accents are encoded.
  std::optional<int> Find(std::string_view name) const;

 private:
  std::unordered_map<std::string, int> exact_;
  std::unordered_map<std::string, std::optional<int>> loose_;
};

}  // namespace fluvial::formats

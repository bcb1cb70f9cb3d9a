#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/schema.h"

namespace fluvial::formats {

/// Reads a type as a user writes it: Delta's name or SQL's, `array<T>` or `map<K,V>`. Throws
/// kInvalidArgument.
Type ParseTypeName(std::string_view text);

/// The type that `column_types` gives a column or a nested field, named in any letter case.
std::optional<Type> FindChosenType(const std::map<std::string, std::string>& column_types,
                                   std::string_view path);

}  // namespace fluvial::formats

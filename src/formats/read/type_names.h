#pragma once

#include <string_view>

#include "protocol/schema.h"

namespace fluvial::formats {

/// Reads a type as a user writes it: Delta's name or SQL's, `array<T>` or `map<K,V>`. Throws
/// kInvalidArgument.
Type ParseTypeName(std::string_view text);

}  // namespace fluvial::formats

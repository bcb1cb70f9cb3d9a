#pragma once

#include <string>
#include <string_view>

#include "protocol/schema.h"

namespace fluvial {

/// Reads a `schemaString`. Throws kCorruptLog, or kUnsupportedFeature for an unknown type.
Schema ParseSchema(std::string_view json);

std::string SchemaToJson(const Schema& schema);

}  // namespace fluvial

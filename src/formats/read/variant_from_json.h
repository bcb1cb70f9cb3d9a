#pragma once

#include <string>

#include "formats/read/json_cursor.h"

namespace fluvial::formats {

struct EncodedVariant {
  std::string metadata;
  std::string value;
};

/// Reads one JSON value. As in Spark, a number becomes an integer, a decimal or failing those a
/// double.
EncodedVariant ReadVariant(JsonCursor& json);

}  // namespace fluvial::formats

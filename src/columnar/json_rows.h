#pragma once

#include <cstdint>
#include <span>

#include "base/arrow.h"
#include "protocol/json.h"
#include "protocol/schema.h"

// Between small JSON and Arrow, for the few rows that describe a table. The types may be strings,
// booleans, integers, timestamps (as milliseconds), and structs, arrays and string-keyed maps.

namespace fluvial {

Json JsonAt(const arrow::Array& array, std::int64_t row, const Type& type);

/// One row for each object. What is missing, or of another type than the schema's, is null, except
/// that any JSON becomes a string as its text.
BatchPtr BatchOfJson(std::span<const Json> rows, const Schema& schema);

}  // namespace fluvial

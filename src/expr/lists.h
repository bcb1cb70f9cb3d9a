#pragma once

#include <cstdint>
#include <vector>

#include "base/arrow.h"
#include "protocol/schema.h"

// Arrow arrays of Delta's arrays and maps.

namespace fluvial::expr {

/// The lists or maps of all rows, taken apart.
struct ListParts {
  std::int64_t rows = 0;
  BufferPtr validity;
  BufferPtr offsets;  ///< From 0.
  /// The elements, or the keys and the values.
  std::vector<ArrayPtr> children;
};

/// Leaves out entries that no row shows: those outside a slice, and those under a null.
ListParts SplitLists(const arrow::Array& lists);

/// `type` is an array or a map.
ArrayPtr JoinLists(const Type& type, const ListParts& parts);

/// Throws kLimitExceeded unless one Arrow array can hold this many entries.
std::int32_t ListOffset(std::int64_t entries);

}  // namespace fluvial::expr

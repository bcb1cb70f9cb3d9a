#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/arrow.h"
#include "protocol/schema.h"

namespace fluvial {

/// How to make one column from another: which child to take at each level, and what type to give
/// it. Writing matches children by name, reading by physical name or id; applying is the same.
struct Reshape {
  ArrowTypePtr type;
  /// The index among the children of the input's parent. Absent children become nulls.
  std::optional<int> source;
  /// For messages.
  std::string path;
  /// A struct's fields, a list's element, or a map's key and value.
  std::vector<Reshape> children;
};

/// Decodes any Arrow encoding, and converts values without loss but for nanoseconds, which are
/// rounded down. Throws kInvalidValue, naming the column, for a value that does not fit.
ArrayPtr ApplyReshape(const Reshape& reshape, const ArrayPtr& input);

/// One array for each of `columns`, whose sources are columns of `input`.
std::vector<ArrayPtr> ApplyReshape(std::span<const Reshape> columns,
                                   const arrow::RecordBatch& input);

/// A struct of `children`, which have its length, that is null where `validity_of` is.
ArrayPtr StructLike(const arrow::Array& validity_of, const ArrowTypePtr& type,
                    const std::vector<ArrayPtr>& children);

}  // namespace fluvial

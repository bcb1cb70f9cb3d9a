#pragma once

#include <string>
#include <vector>

#include "ops/changes/change_rows.h"
#include "protocol/keys.h"

// Each check takes the keys to hold in the versions before, and so reads only the keys that came or
// went, and the ranges in which those lie. They throw kConstraintViolated, showing a value.

namespace fluvial {

/// A table, from one version to another, which may be the same.
struct TableStep {
  /// For messages.
  std::string name;
  TableContext context;
  /// Null if nothing is known to hold.
  DefinitionPtr before;
  StatePtr after;
  /// At least the files whose rows differ.
  std::vector<ChangedFile> changed;
};

/// For a primary or unique key.
void RequireUnique(const TableStep& table, const Key& key, const Control& control);

/// For a foreign key. The two tables may be one.
void RequireParents(const TableStep& child, const Key& key, const TableStep& parent,
                    const Control& control);

/// Whether the step may have taken a key away from a table that refers to it.
bool MayOrphan(const TableStep& parent);

}  // namespace fluvial

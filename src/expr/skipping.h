#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/arrow.h"
#include "expr/expression.h"
#include "protocol/schema.h"

namespace fluvial::expr {

/// What is known of one column in each of several groups of rows: files or row groups. Each array
/// has one entry a group. A null entry, like a null pointer, means unknown.
struct ColumnBounds {
  /// Bounds on the values that are neither null nor NaN, in the column's type. They need not be
  /// reached. A string's bound is compared by bytes, and need not be valid UTF-8.
  ArrayPtr min;
  ArrayPtr max;
  /// Tells something only where it is 0 or the group's row count: rows may since have been deleted.
  std::shared_ptr<arrow::Int64Array> null_count;
  /// For float and double. Unless it is 0 there may be a NaN, which sorts above `max`.
  std::shared_ptr<arrow::Int64Array> nan_count;
};

/// Asked only for the columns that a condition names, and once for each.
class BoundsSource {
 public:
  virtual ~BoundsSource() = default;

  virtual std::int64_t group_count() const = 0;

  /// For a partition column the value, maybe null, that all rows of each group have. For any
  /// other top-level column a null pointer.
  virtual ArrayPtr Constants(int column) = 0;

  virtual ColumnBounds Bounds(const ColumnPath& column) = 0;

  /// Null entries, or a null pointer, where unknown.
  virtual std::shared_ptr<arrow::Int64Array> RowCounts() = 0;
};

/// For each group, 0 if `condition` cannot be true for any of its rows, else 1. Never throws
/// kInvalidValue: a term that fails, like one that is not understood, rules nothing out.
std::vector<std::uint8_t> MayMatch(const BoundExpression& condition, BoundsSource& source);

}  // namespace fluvial::expr

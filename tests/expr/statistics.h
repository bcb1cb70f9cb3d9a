#pragma once

#include <map>
#include <set>
#include <vector>

#include <gmock/gmock.h>

#include "expr/skipping.h"

namespace fluvial::expr {

/// Statistics that a test fills in. What it leaves out is unknown.
class Statistics final : public BoundsSource {
 public:
  std::int64_t groups = 0;
  std::map<int, ArrayPtr> constants;
  std::map<ColumnPath, ColumnBounds> bounds;
  std::shared_ptr<arrow::Int64Array> row_counts;

  /// MayMatch, checking that it asks for each column's bounds only once.
  std::vector<std::uint8_t> MayMatchOnce(const BoundExpression& condition) {
    asked_.clear();
    return MayMatch(condition, *this);
  }

  std::int64_t group_count() const override { return groups; }
  ArrayPtr Constants(int column) override { return constants[column]; }
  std::shared_ptr<arrow::Int64Array> RowCounts() override { return row_counts; }
  ColumnBounds Bounds(const ColumnPath& column) override {
    EXPECT_TRUE(asked_.insert(column).second);
    return bounds[column];
  }

 private:
  std::set<ColumnPath> asked_;
};

}  // namespace fluvial::expr

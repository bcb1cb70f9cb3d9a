#pragma once

#include <span>
#include <vector>

#include "base/arrow.h"
#include "expr/expression.h"
#include "ops/rows/scope.h"

namespace fluvial {

/// Rows of a merge's scope, as indices into a batch of the target, one of the source, or both. A
/// column is gathered only when an expression reads it.
class JoinedRows {
 public:
  struct Side {
    const arrow::RecordBatch* batch = nullptr;
    std::vector<std::int32_t> rows;
  };

  /// The scope and the batches outlive it.
  JoinedRows(const Scope& scope, Side target_side, Side source_side)
      : target(std::move(target_side)), source(std::move(source_side)), scope_(&scope) {}

  Side target;
  Side source;

  std::size_t size() const { return std::max(target.rows.size(), source.rows.size()); }
  BatchPtr Columns(std::span<const int> columns) const;

  /// Takes out the rows for which the condition is true, and returns them. Without one, all.
  JoinedRows ExtractWhere(const std::optional<expr::BoundExpression>& condition);

 private:
  const Scope* scope_;
};

}  // namespace fluvial

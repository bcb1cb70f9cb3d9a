#pragma once

#include <optional>
#include <vector>

#include "fluvial/rows.h"
#include "log/transaction.h"
#include "ops/merge/join_keys.h"
#include "ops/rows/row_builder.h"

namespace fluvial {

struct BoundClause {
  std::optional<expr::BoundExpression> condition;
  /// Absent for a delete.
  std::optional<RowBuilder> builder;
};

/// A merge, checked and bound to its table and source.
struct MergePlan {
  /// Enters the evolved schema and the history's parameters in `change`.
  MergePlan(LogTransaction& transaction, const Schema& source, const MergeOptions& options,
            Change& change);

  const DefinitionPtr table;
  /// Of WithRowIds(table) and the source.
  const Scope scope;
  const expr::BoundExpression on;
  const JoinKeys join;
  const std::vector<BoundClause> matched;
  const std::vector<BoundClause> not_matched;
  const std::vector<BoundClause> not_matched_by_source;

  /// Whether a target row may have several matches.
  bool allows_several_matches() const;

  /// The target's columns that tell which rows match, and which clause takes them.
  std::vector<int> TargetColumnsToMatch() const;
  /// The source's columns that anything reads, as indices into the scope.
  std::vector<int> SourceColumns() const;
};

}  // namespace fluvial

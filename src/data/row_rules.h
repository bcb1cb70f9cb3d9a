#pragma once

#include <string>
#include <vector>

#include "expr/expression.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// A condition that must be true for every row written.
struct RowRule {
  expr::BoundExpression condition;
  /// As in "the CHECK constraint 'positive' (x > 0)".
  std::string description;

  /// Throws kConstraintViolated, showing a row that breaks it.
  void Enforce(const arrow::RecordBatch& rows, const Schema& schema) const;
};

/// The table's CHECK constraints, invariants and CHAR and VARCHAR lengths. Throws
/// kUnsupportedFeature for one that Fluvial cannot evaluate, as it must not be skipped.
std::vector<RowRule> RulesOf(const TableDefinition& table);

}  // namespace fluvial

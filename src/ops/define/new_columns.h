#pragma once

#include <string>

#include "expr/expression.h"
#include "fluvial/definition.h"
#include "protocol/actions.h"

// From a user's SQL to what a table stores, in a form that Spark reads alike.

namespace fluvial {

/// The name, type and comment alone. Throws kInvalidExpression.
Field PlainField(const ColumnDefinition& column);

/// With defaults, formulas and identities. Throws kInvalidSchema too.
Schema DefineColumns(std::span<const ColumnDefinition> columns, const expr::Context& expressions);

void SetDefault(Field& column, const std::string& sql, const expr::Context& expressions);

/// Enters a CHECK constraint in `properties`, and returns its condition.
expr::BoundExpression DefineConstraint(const std::string& name, const std::string& condition,
                                       const Schema& schema, const expr::Context& expressions,
                                       Properties& properties);

}  // namespace fluvial

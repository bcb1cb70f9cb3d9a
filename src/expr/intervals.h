#pragma once

#include <optional>
#include <string_view>

#include "expr/lexer.h"
#include "expr/node.h"
#include "expr/syntax.h"

// No column holds an interval, so it is no Type: it is a long in a node that Node::interval marks.
// The binder gives such nodes to the functions here and to no others.

namespace fluvial::expr {

/// Reads an INTERVAL literal if one comes next, as opposed to a column of that name.
std::optional<Syntax> ParseInterval(TokenStream& tokens);

NodePtr MakeIntervalLiteral(const Syntax& literal);

/// Whether this takes an interval, or makes one of two dates or timestamps.
bool InvolvesInterval(const Syntax& syntax, const Nodes& operands);

/// The node for arithmetic that InvolvesInterval. Throws kInvalidExpression.
NodePtr MakeIntervalArithmetic(std::string_view symbol, NodePtr left, NodePtr right);

/// Throws kInvalidExpression unless all are intervals that compare with one another, or NULL.
void RequireComparableIntervals(const Nodes& operands);

NodePtr MarkedAs(Interval interval, const NodePtr& node);

}  // namespace fluvial::expr

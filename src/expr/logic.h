#pragma once

#include "expr/node.h"

// Conditions, and choices by them. Each coerces its operands, and throws kInvalidExpression.

namespace fluvial::expr {

/// kAnd or kOr of one or more terms.
NodePtr MakeConnective(Operation connective, const Nodes& terms);

NodePtr MakeNot(NodePtr condition);
NodePtr MakeIsNull(NodePtr operand);

/// Pairs of condition and result, then the ELSE.
NodePtr MakeCase(Nodes operands);

NodePtr MakeCoalesce(Nodes operands);

}  // namespace fluvial::expr

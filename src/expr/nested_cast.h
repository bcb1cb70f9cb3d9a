#pragma once

#include "expr/cast.h"
#include "expr/expression.h"
#include "expr/node.h"

namespace fluvial::expr {

/// MakeCast where a type is not primitive. Fields match by position. Throws kInvalidExpression.
NodePtr MakeNestedCast(NodePtr operand, const Type& to, OnBadValue on_bad_value);

/// See BoundExpression::AssignedTo.
NodePtr MakeAssignment(NodePtr value, const Field& column, FieldMatching matching);

}  // namespace fluvial::expr

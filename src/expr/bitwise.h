#pragma once

#include "expr/node.h"

// Each coerces its operands, and throws kInvalidExpression.

namespace fluvial::expr {

/// `symbol` is &, | or ^.
NodePtr MakeBitwise(char symbol, const Nodes& operands);

NodePtr MakeBitwiseNot(const NodePtr& operand);

enum class Shift { kLeft, kRight, kRightUnsigned };
NodePtr MakeShift(Shift shift, const Nodes& operands);

}  // namespace fluvial::expr

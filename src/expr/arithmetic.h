#pragma once

#include "expr/decimal.h"
#include "expr/node.h"

// Each coerces its operands, and throws kInvalidExpression.

namespace fluvial::expr {

NodePtr MakeArithmetic(Arithmetic arithmetic, NodePtr left, NodePtr right);

enum class SignChange { kNegate, kAbsolute };
NodePtr MakeSignChange(SignChange change, NodePtr operand);

/// A date plus or minus a number of days.
NodePtr MakeDateShift(Arithmetic arithmetic, NodePtr date, NodePtr days);

/// Throws kInvalidValue for a calculation, written with its values, whose result is too large.
[[noreturn]] void FailOverflow(std::string_view calculation, const Type& type);

}  // namespace fluvial::expr

#pragma once

#include "expr/cast.h"
#include "expr/decimal.h"
#include "expr/node.h"

// Each coerces its operands, and throws kInvalidExpression.

namespace fluvial::expr {

/// `on_bad_value` is for an overflow or a division by zero.
NodePtr MakeArithmetic(Arithmetic arithmetic, NodePtr left, NodePtr right,
                       OnBadValue on_bad_value = OnBadValue::kFail);

enum class SignChange { kNegate, kAbsolute };
NodePtr MakeSignChange(SignChange change, NodePtr operand);

/// A date plus or minus a number of days.
NodePtr MakeDateShift(Arithmetic arithmetic, NodePtr date, NodePtr days,
                      OnBadValue on_bad_value = OnBadValue::kFail);

/// Throws kInvalidValue for a calculation, written with its values, whose result is too large.
[[noreturn]] void FailOverflow(std::string_view calculation, const Type& type);

}  // namespace fluvial::expr

#pragma once

#include <functional>

#include "expr/lexer.h"
#include "expr/syntax.h"

namespace fluvial::expr {

/// Throws kLimitExceeded beyond kMaxDepth.
void CheckDepth(int depth);
void AddOperand(Syntax& parent, Syntax&& operand);

struct OperandParsers {
  std::function<Syntax()> expression;
  std::function<Syntax()> value;  ///< Stops before a predicate such as IN.
};

/// Reads what lies between the brackets of `call`. A form with keywords becomes the plain call
/// that means the same, where Spark has one.
void ParseArguments(TokenStream& tokens, const OperandParsers& parse, Syntax& call);

}  // namespace fluvial::expr

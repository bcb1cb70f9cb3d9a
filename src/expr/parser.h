#pragma once

#include "expr/lexer.h"
#include "expr/syntax.h"

namespace fluvial::expr {

/// Reads one expression, and stops before the first token that cannot continue it.
/// Throws kInvalidExpression or kLimitExceeded.
Syntax ParseExpression(TokenStream& tokens);

}  // namespace fluvial::expr

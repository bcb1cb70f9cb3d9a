#pragma once

#include "expr/expression.h"
#include "expr/node.h"
#include "expr/syntax.h"

namespace fluvial::expr {

/// Resolves names and checks types. Throws kColumnNotFound, kInvalidExpression,
/// kUnsupportedFeature or kLimitExceeded.
NodePtr BindSyntax(const Syntax& syntax, const Schema& schema, const Context& context = {});

}  // namespace fluvial::expr

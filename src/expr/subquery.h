#pragma once

#include <string_view>

#include "expr/expression.h"
#include "expr/node.h"

// Each runs its query at once, so that evaluation sees constants. Each throws kInvalidExpression,
// kInvalidValue, or what the query throws.

namespace fluvial::expr {

NodePtr MakeScalarSubquery(std::string_view query, const Context& context);
NodePtr MakeExists(std::string_view query, const Context& context);
NodePtr MakeInSubquery(const NodePtr& subject, std::string_view query, const Context& context);

}  // namespace fluvial::expr

#pragma once

#include "expr/node.h"

namespace fluvial::expr {

/// Compares structs or arrays part by part. Inside them, null equals null and is below all else.
/// Throws kInvalidExpression for what holds a map or a variant, or kUnsupportedFeature.
NodePtr MakeNestedComparison(Comparison comparison, const NodePtr& left, const NodePtr& right);

}  // namespace fluvial::expr

#pragma once

#include <span>

#include "expr/node.h"

// The casts that Spark's ANSI mode adds by itself. All of these throw kInvalidExpression.

namespace fluvial::expr {

/// The type in which values of two types meet.
Type CommonType(const Type& a, const Type& b);
Type CommonType(std::span<const NodePtr> nodes);

/// As MakeCast, but a string literal that does not convert is refused at once.
NodePtr Coerce(const NodePtr& node, const Type& to);

/// Each in the common type of all.
Nodes CoerceToCommonType(Nodes nodes);

/// For a function's parameter of a primitive type.
NodePtr CoerceArgument(NodePtr node, TypeKind to);

/// For a parameter of any numeric type: a string or NULL becomes a double.
NodePtr CoerceToNumber(NodePtr node);

/// Only NULL converts to a condition.
NodePtr CoerceToCondition(NodePtr node);

/// Beside a decimal, an integer literal counts as a decimal of just its own digits. Other nodes
/// stay as they are.
NodePtr WithFewestDigits(NodePtr node, const Type& other_side);

}  // namespace fluvial::expr

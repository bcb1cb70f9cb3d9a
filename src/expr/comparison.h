#pragma once

#include <utility>

#include "expr/node.h"

// The functions that make nodes coerce their operands, and throw kInvalidExpression or
// kUnsupportedFeature.

namespace fluvial::expr {

NodePtr MakeComparison(Comparison comparison, NodePtr left, NodePtr right);

/// The first operand IN the others.
NodePtr MakeIn(Nodes operands);

/// `subject` IN the values of `chunks`, which have the type `type`. False if there are none.
NodePtr MakeInValues(const NodePtr& subject, const Type& type, Arrays chunks);

/// The type in which these values are compared with one another.
Type ComparisonType(const Nodes& operands);

/// For values that are not null: what holds exactly when `comparison` does not.
Comparison Opposite(Comparison comparison);

/// For values that are not null.
template <typename T>
bool Holds(Comparison comparison, const T& left, const T& right) {
  switch (comparison) {
    case Comparison::kEqual:
    case Comparison::kNullSafeEqual:
      return !kSortsBefore(left, right) && !kSortsBefore(right, left);
    case Comparison::kNotEqual:
      return kSortsBefore(left, right) || kSortsBefore(right, left);
    case Comparison::kLess:
      return kSortsBefore(left, right);
    case Comparison::kAtMost:
      return !kSortsBefore(right, left);
    case Comparison::kGreater:
      return kSortsBefore(right, left);
    case Comparison::kAtLeast:
      return !kSortsBefore(left, right);
  }
  std::unreachable();
}

}  // namespace fluvial::expr

#pragma once

#include "expr/cast.h"
#include "expr/expression.h"
#include "expr/node.h"

namespace fluvial::expr {

/// MakeCast where a type is not primitive. Fields match by position. Throws kInvalidExpression.
NodePtr MakeNestedCast(NodePtr operand, const Type& to, OnBadValue on_bad_value);

/// How the values of primitive types are converted.
enum class Casts {
  kSpark,
  kExact,           ///< By ExactCast.
  kSparkElseExact,  ///< That only where Spark has no cast.
};

struct AssignmentRules {
  Casts casts = Casts::kSpark;
  /// A map's key never becomes null.
  OnBadValue on_bad_value = OnBadValue::kFail;
};

/// See BoundExpression::AssignedTo.
NodePtr MakeAssignment(NodePtr value, const Field& column, FieldMatching matching,
                       AssignmentRules rules = {});

}  // namespace fluvial::expr

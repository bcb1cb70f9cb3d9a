#pragma once

#include "expr/node.h"

namespace fluvial::expr {

/// What becomes of a value that does not convert.
enum class OnBadValue {
  kFail,
  kNull,     ///< As in TRY_CAST, which still fails where Spark would have a value.
  kUnknown,  ///< Null, always.
};

/// CAST or TRY_CAST. Throws kInvalidExpression if Spark has no such cast.
NodePtr MakeCast(NodePtr operand, const Type& to, OnBadValue on_bad_value = OnBadValue::kFail);

/// Converts a whole array between two primitive types. Empty if Spark has no such cast.
Kernel PrimitiveCast(const Type& from, const Type& to, OnBadValue on_bad_value);

/// Converts values that are not empty between two primitive types, with OnBadValue::kUnknown.
ArrayPtr TryCast(const ArrayPtr& values, const Type& from, const Type& to);

/// Whether a cast keeps different values different and in their order.
bool IsLossless(const Type& from, const Type& to);

}  // namespace fluvial::expr

#pragma once

#include "expr/cast.h"

namespace fluvial::expr {

/// Converts between two different primitive types, but only the values of which that loses nothing
/// beyond a float's rounding. Empty if the types are no such pair. docs/tables.md lists them.
Kernel ExactCast(const Type& from, const Type& to, OnBadValue on_bad_value = OnBadValue::kFail);

}  // namespace fluvial::expr

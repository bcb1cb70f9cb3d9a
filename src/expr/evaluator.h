#pragma once

#include "base/arrow.h"
#include "expr/node.h"

namespace fluvial::expr {

/// A value for each row of a batch that has rows, or one value for all. A node that reads no
/// column needs no batch. Throws kInvalidValue.
ArrayPtr Evaluate(const Node& node, const arrow::RecordBatch* batch);

/// A null pointer where Evaluate throws kInvalidValue.
ArrayPtr TryEvaluate(const Node& node, const arrow::RecordBatch* batch);

/// Throws kBug unless an array from the caller can be read as the kColumn `column`.
void CheckColumnType(const arrow::Array& array, const Node& column);

}  // namespace fluvial::expr

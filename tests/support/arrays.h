#pragma once

#include <string_view>

#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>

#include "base/arrow.h"

namespace fluvial {

/// An array from JSON such as `[1, null, 3]`.
inline ArrayPtr ArrayOf(const ArrowTypePtr& type, std::string_view json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

/// A batch from JSON rows such as `[[1, "a"], [2, null]]`.
inline BatchPtr BatchOf(const arrow::FieldVector& fields, std::string_view json) {
  return Unwrap(arrow::RecordBatch::FromStructArray(ArrayOf(arrow::struct_(fields), json)));
}

}  // namespace fluvial

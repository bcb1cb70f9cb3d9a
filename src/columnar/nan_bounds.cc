#include "columnar/nan_bounds.h"

#include <cmath>

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>

namespace fluvial {
namespace {

template <typename Floats>
bool HoldsNan(const arrow::Array& array) {
  const auto& floats = static_cast<const Floats&>(array);
  for (std::int64_t i = 0; i < floats.length(); ++i) {
    if (std::isnan(floats.Value(i)) && floats.IsValid(i)) return true;
  }
  return false;
}

std::size_t StoredLeafCount(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION)
    return StoredLeafCount(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  std::size_t count = type.num_fields() == 0 ? 1 : 0;
  for (const auto& field : type.fields()) count += StoredLeafCount(*field->type());
  return count;
}

/// `leaf` is the first of `columns`.
void DropBoundsOfNans(const arrow::ArrayVector& columns, std::size_t leaf,
                      std::vector<BoundsRule>& rules) {
  for (const ArrayPtr& column : columns) {
    const arrow::Type::type type = column->type_id();
    if (type == arrow::Type::STRUCT) {
      DropBoundsOfNans(static_cast<const arrow::StructArray&>(*column).fields(), leaf, rules);
    } else if ((type == arrow::Type::FLOAT && HoldsNan<arrow::FloatArray>(*column)) ||
               (type == arrow::Type::DOUBLE && HoldsNan<arrow::DoubleArray>(*column))) {
      rules.at(leaf).level = FileStatisticsLevel::kNone;
    }
    leaf += StoredLeafCount(*column->type());
  }
}

}  // namespace

std::vector<BoundsRule> WithoutBoundsOfNans(std::vector<BoundsRule> rules,
                                            std::span<const BatchPtr> batches) {
  for (const BatchPtr& batch : batches) DropBoundsOfNans(batch->columns(), 0, rules);
  return rules;
}

}  // namespace fluvial

#include "columnar/encode/nan_counts.h"

#include <cmath>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/extension_type.h>

#include "base/arrow.h"

namespace fluvial {
namespace {

template <typename Floats>
std::int64_t CountNans(const arrow::Array& array) {
  const auto& floats = static_cast<const Floats&>(array);
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < floats.length(); ++i)
    count += std::isnan(floats.Value(i)) && floats.IsValid(i) ? 1 : 0;
  return count;
}

std::size_t StoredLeafCount(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION)
    return StoredLeafCount(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  std::size_t count = type.num_fields() == 0 ? 1 : 0;
  for (const auto& field : type.fields()) count += StoredLeafCount(*field->type());
  return count;
}

/// `counts` start at the array's first leaf.
void AddNanCounts(const arrow::Array& array, std::int64_t* counts) {
  if (array.type_id() == arrow::Type::FLOAT) *counts += CountNans<arrow::FloatArray>(array);
  if (array.type_id() == arrow::Type::DOUBLE) *counts += CountNans<arrow::DoubleArray>(array);
  if (array.type_id() != arrow::Type::STRUCT) return;
  for (int i = 0; i < array.num_fields(); ++i) {
    const arrow::DataType& type = *array.type()->field(i)->type();
    if (arrow::is_floating(type.id()) || type.id() == arrow::Type::STRUCT)
      AddNanCounts(*Unwrap(static_cast<const arrow::StructArray&>(array).GetFlattenedField(i)),
                   counts);
    counts += StoredLeafCount(type);
  }
}

}  // namespace

std::vector<std::int64_t> NanCountsOfLeaves(const arrow::ChunkedArray& column) {
  std::vector<std::int64_t> counts(StoredLeafCount(*column.type()));
  for (const ArrayPtr& chunk : column.chunks()) AddNanCounts(*chunk, counts.data());
  return counts;
}

}  // namespace fluvial

#pragma once

#include <memory>

#include "base/arrow.h"
#include "protocol/schema.h"

namespace fluvial {

/// The one Arrow type in which a Delta type moves inside the library and out of it: utf8, binary,
/// date32, decimal128, timestamp[us] ("UTC" or no zone), list, map, struct and null. A variant is
/// struct<metadata: binary, value: binary> in a field that IsVariant.
ArrowTypePtr ToArrowType(const Type& type);
std::shared_ptr<arrow::Field> ToArrowField(const Field& field);
ArrowSchemaPtr ToArrowSchema(const Schema& schema);

/// Whether the field is marked as Arrow's variant extension type.
bool IsVariant(const arrow::Field& field);

/// The Delta type that holds every value of an Arrow type. Encodings (dictionary, view, large, run
/// end) are not types, and unsigned integers are widened. Of field metadata only "comment" is
/// kept. Throws kInvalidSchema, naming the column, where Delta has no such type.
Field FromArrowField(const arrow::Field& field);
Schema FromArrowSchema(const arrow::Schema& schema);

}  // namespace fluvial

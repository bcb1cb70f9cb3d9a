#include "columnar/json_rows.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "protocol/arrow_types.h"
#include "protocol/value.h"

namespace fluvial {
namespace {

using JsonColumn = std::vector<const Json*>;  // A null pointer is a null.

Value ScalarOf(const Json& json, const Type& type) {
  if (type.kind == TypeKind::kString && !json.is_null())
    return json.is_string() ? json.get<std::string>() : ToText(json);
  if (type.kind == TypeKind::kBoolean && json.is_boolean())
    return std::int64_t{json.get<bool>() ? 1 : 0};
  if (type.is_integral() && json.is_number_integer()) return json.get<std::int64_t>();
  if (type.is_timestamp() && json.is_number_integer())
    return MicrosOfMillis(json.get<std::int64_t>());
  return {};
}

ArrayPtr ArrayOfJson(const JsonColumn& column, const Type& type);

ArrayPtr NestedArray(const JsonColumn& column, const Type& type) {
  const ArrowTypePtr arrow_type = ToArrowType(type);
  const auto length = std::ssize(column);
  arrow::TypedBufferBuilder<bool> valid;
  std::vector<std::int32_t> offsets = {0};
  std::vector<Value> keys;
  JsonColumn elements;
  for (const Json* json : column) {
    const bool present =
        json != nullptr && (type.kind == TypeKind::kArray ? json->is_array() : json->is_object());
    Check(valid.Append(present));
    if (present && type.kind != TypeKind::kStruct) {
      for (const auto& [key, value] : json->items()) {
        keys.emplace_back(key);
        elements.push_back(value.is_null() ? nullptr : &value);
      }
    }
    offsets.push_back(static_cast<std::int32_t>(elements.size()));
  }
  const BufferPtr validity = Unwrap(valid.Finish());
  if (type.kind == TypeKind::kStruct) {
    std::vector<ArrayPtr> fields;
    for (const Field& field : type.children) {
      JsonColumn members;
      for (const Json* json : column)
        members.push_back(json != nullptr ? FindMember(*json, field.name) : nullptr);
      fields.push_back(ArrayOfJson(members, field.type));
    }
    return std::make_shared<arrow::StructArray>(arrow_type, length, fields, validity);
  }
  const BufferPtr offset_buffer = arrow::Buffer::FromVector(std::move(offsets));
  const ArrayPtr values = ArrayOfJson(elements, type.children.back().type);
  if (type.kind == TypeKind::kArray) {
    return std::make_shared<arrow::ListArray>(arrow_type, length, offset_buffer, values, validity);
  }
  return std::make_shared<arrow::MapArray>(arrow_type, length, offset_buffer,
                                           ArrayOfValues(keys, {TypeKind::kString}), values,
                                           validity);
}

ArrayPtr ArrayOfJson(const JsonColumn& column, const Type& type) {
  if (type.is_nested()) return NestedArray(column, type);
  std::vector<Value> values;
  values.reserve(column.size());
  for (const Json* json : column)
    values.push_back(json != nullptr ? ScalarOf(*json, type) : Value());
  return ArrayOfValues(values, type);
}

}  // namespace

Json JsonAt(const arrow::Array& array, std::int64_t row, const Type& type) {
  if (array.IsNull(row)) return nullptr;
  if (!type.is_nested()) {
    const Value value = ValueAt(array, row, type);
    if (type.kind == TypeKind::kString) return std::get<std::string>(value);
    if (type.kind == TypeKind::kBoolean) return std::get<std::int64_t>(value) != 0;
    return std::get<std::int64_t>(value);
  }
  Json json = type.kind == TypeKind::kArray ? Json::array() : Json::object();
  if (type.kind == TypeKind::kStruct) {
    for (int i = 0; i < array.num_fields(); ++i) {
      const Field& field = type.children[i];
      json[field.name] =
          JsonAt(*static_cast<const arrow::StructArray&>(array).field(i), row, field.type);
    }
    return json;
  }
  const auto& list = static_cast<const arrow::ListArray&>(array);
  for (std::int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
    if (type.kind == TypeKind::kArray) {
      json.push_back(JsonAt(*list.values(), i, type.children[0].type));
    } else {
      const auto& map = static_cast<const arrow::MapArray&>(array);
      json[static_cast<const arrow::StringArray&>(*map.keys()).GetString(i)] =
          JsonAt(*map.items(), i, type.children[1].type);
    }
  }
  return json;
}

BatchPtr BatchOfJson(std::span<const Json> rows, const Schema& schema) {
  JsonColumn column;
  for (const Json& row : rows) column.push_back(&row);
  const ArrayPtr structs = ArrayOfJson(column, schema);
  return arrow::RecordBatch::Make(ToArrowSchema(schema), structs->length(),
                                  static_cast<const arrow::StructArray&>(*structs).fields());
}

}  // namespace fluvial

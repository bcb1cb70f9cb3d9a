#include "protocol/arrow_types.h"

#include <algorithm>
#include <string>

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <nlohmann/json.hpp>

#include "base/numbers.h"
#include "base/text.h"

namespace fluvial {
namespace {

constexpr const char* kExtensionNameKey = "ARROW:extension:name";
constexpr const char* kVariantExtension = "arrow.parquet.variant";
constexpr const char* kCommentKey = "comment";

arrow::FieldVector ToArrowFields(const Type& type) {
  arrow::FieldVector fields;
  fields.reserve(type.children.size());
  for (const Field& child : type.children) fields.push_back(ToArrowField(child));
  return fields;
}

std::optional<std::string> MetadataValue(const arrow::Field& field, const char* key) {
  const int index = field.metadata() ? field.metadata()->FindKey(key) : -1;
  if (index < 0) return std::nullopt;
  return field.metadata()->value(index);
}

[[noreturn]] void FailNoSuchType(const arrow::DataType& type, const std::string& path) {
  Fail(ErrorCode::kInvalidSchema,
       "column {} has the Arrow type {}, which Delta cannot store. Convert it to a type that Delta "
       "has, such as string or long.",
       Quoted(path), type.ToString());
}

Field FieldOf(const arrow::Field& field, const std::string& path, int depth);

Type DecimalOf(const arrow::DecimalType& type, const std::string& path) {
  const int scale = std::max(type.scale(), 0);
  const int precision = std::max(type.precision() - type.scale(), 0) + scale;
  if (precision > kMaxDecimalPrecision) FailNoSuchType(type, path);
  return Type::Decimal(precision, scale);
}

Type TypeOf(const arrow::DataType& type, const std::string& path, int depth) {
  if (depth > kMaxTypeDepth) {
    Fail(ErrorCode::kLimitExceeded, "column {} is nested more than {} levels deep. Flatten it.",
         Quoted(path), kMaxTypeDepth);
  }
  const auto child = [&](const arrow::Field& field, const std::string& name) {
    return FieldOf(field, path + "." + name, depth + 1);
  };
  using Id = arrow::Type;
  switch (type.id()) {
    case Id::NA:
      return {TypeKind::kVoid};
    case Id::BOOL:
      return {TypeKind::kBoolean};
    case Id::INT8:
      return {TypeKind::kByte};
    case Id::INT16:
    case Id::UINT8:
      return {TypeKind::kShort};
    case Id::INT32:
    case Id::UINT16:
      return {TypeKind::kInteger};
    case Id::INT64:
    case Id::UINT32:
      return {TypeKind::kLong};
    case Id::UINT64:
      return Type::Decimal(20, 0);
    case Id::HALF_FLOAT:
    case Id::FLOAT:
      return {TypeKind::kFloat};
    case Id::DOUBLE:
      return {TypeKind::kDouble};
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128:
    case Id::DECIMAL256:
      return DecimalOf(static_cast<const arrow::DecimalType&>(type), path);
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW:
      return {TypeKind::kString};
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY:
      return {TypeKind::kBinary};
    case Id::DATE32:
    case Id::DATE64:
      return {TypeKind::kDate};
    case Id::TIMESTAMP:
      return {static_cast<const arrow::TimestampType&>(type).timezone().empty()
                  ? TypeKind::kTimestampNtz
                  : TypeKind::kTimestamp};
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::FIXED_SIZE_LIST:
    case Id::LIST_VIEW:
    case Id::LARGE_LIST_VIEW:
      return Type::Array(child(*type.field(0), "element").type, type.field(0)->nullable());
    case Id::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return Type::Map(child(*map.key_field(), "key").type, child(*map.item_field(), "value").type,
                       map.item_field()->nullable());
    }
    case Id::STRUCT: {
      std::vector<Field> fields;
      for (const auto& field : type.fields()) fields.push_back(child(*field, field->name()));
      return Type::Struct(std::move(fields));
    }
    case Id::DICTIONARY:
      return TypeOf(*static_cast<const arrow::DictionaryType&>(type).value_type(), path, depth);
    case Id::RUN_END_ENCODED:
      return TypeOf(*static_cast<const arrow::RunEndEncodedType&>(type).value_type(), path, depth);
    case Id::EXTENSION: {
      const auto& extension = static_cast<const arrow::ExtensionType&>(type);
      if (extension.extension_name() == "arrow.bool8") return {TypeKind::kBoolean};
      return TypeOf(*extension.storage_type(), path, depth);
    }
    default:
      FailNoSuchType(type, path);
  }
}

Field FieldOf(const arrow::Field& field, const std::string& path, int depth) {
  Field result{field.name(), TypeOf(*field.type(), path, depth), field.nullable()};
  if (IsVariant(field)) {
    const Type& storage = result.type;
    if (storage.children.size() != 2 || !storage.Find("metadata") || !storage.Find("value")) {
      Fail(ErrorCode::kUnsupportedFeature,
           "column {} is a shredded variant (variantShredding), which Fluvial does not reassemble. "
           "Write it unshredded.",
           Quoted(path));
    }
    result.type = {TypeKind::kVariant};
  }
  if (const auto comment = MetadataValue(field, kCommentKey); comment && IsValidUtf8(*comment)) {
    AppendJsonString(*comment, result.metadata[kCommentKey]);
  }
  return result;
}

}  // namespace

ArrowTypePtr ToArrowType(const Type& type) {
  switch (type.kind) {
    case TypeKind::kVoid:
      return arrow::null();
    case TypeKind::kBoolean:
      return arrow::boolean();
    case TypeKind::kByte:
      return arrow::int8();
    case TypeKind::kShort:
      return arrow::int16();
    case TypeKind::kInteger:
      return arrow::int32();
    case TypeKind::kLong:
      return arrow::int64();
    case TypeKind::kFloat:
      return arrow::float32();
    case TypeKind::kDouble:
      return arrow::float64();
    case TypeKind::kDecimal:
      return arrow::decimal128(type.precision, type.scale);
    case TypeKind::kString:
      return arrow::utf8();
    case TypeKind::kBinary:
      return arrow::binary();
    case TypeKind::kDate:
      return arrow::date32();
    case TypeKind::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case TypeKind::kTimestampNtz:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case TypeKind::kVariant:
      return arrow::struct_({arrow::field("metadata", arrow::binary(), false),
                             arrow::field("value", arrow::binary(), false)});
    case TypeKind::kStruct:
      return arrow::struct_(ToArrowFields(type));
    case TypeKind::kArray:
      return arrow::list(ToArrowField(type.children[0]));
    case TypeKind::kMap:
      return std::make_shared<arrow::MapType>(ToArrowField(type.children[0]),
                                              ToArrowField(type.children[1]));
  }
  std::unreachable();
}

std::shared_ptr<arrow::Field> ToArrowField(const Field& field) {
  const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  if (field.type.kind == TypeKind::kVariant) metadata->Append(kExtensionNameKey, kVariantExtension);
  if (const auto comment = field.metadata.find(kCommentKey); comment != field.metadata.end()) {
    const auto text = nlohmann::json::parse(comment->second);
    if (text.is_string()) metadata->Append(kCommentKey, text.get<std::string>());
  }
  // Arrow does not allow a null type that is not nullable.
  return arrow::field(field.name, ToArrowType(field.type),
                      field.nullable || field.type.kind == TypeKind::kVoid,
                      metadata->size() > 0 ? metadata : nullptr);
}

ArrowSchemaPtr ToArrowSchema(const Schema& schema) { return arrow::schema(ToArrowFields(schema)); }

bool IsVariant(const arrow::Field& field) {
  if (field.type()->id() == arrow::Type::EXTENSION) {
    return static_cast<const arrow::ExtensionType&>(*field.type()).extension_name() ==
           kVariantExtension;
  }
  return MetadataValue(field, kExtensionNameKey) == kVariantExtension;
}

Field FromArrowField(const arrow::Field& field) { return FieldOf(field, field.name(), 0); }

Schema FromArrowSchema(const arrow::Schema& schema) {
  std::vector<Field> fields;
  for (const auto& field : schema.fields()) fields.push_back(FromArrowField(*field));
  return Type::Struct(std::move(fields));
}

}  // namespace fluvial

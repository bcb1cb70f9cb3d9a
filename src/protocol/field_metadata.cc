#include "protocol/field_metadata.h"

#include <algorithm>
#include <array>

#include <arrow/util/key_value_metadata.h>

#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/column_metadata.h"
#include "protocol/conform.h"
#include "protocol/error_cause.h"
#include "protocol/json.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

bool DescribesTransportOrOtherTable(std::string_view key) {
  constexpr std::array kPrefixes = {"ARROW:",
                                    "PARQUET:",
                                    "parquet.field.",
                                    "_PL_",
                                    "POLARS.",
                                    "delta.columnMapping.",
                                    column_key::kTypeChanges,
                                    column_key::kIdentityLast};
  return std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return key.starts_with(prefix); });
}

bool IsKeptFromArrow(std::string_view key) {
  // Rows bring their own numbers, and a collation is no text.
  return IsValidUtf8(key) && !DescribesTransportOrOtherTable(key) &&
         !key.starts_with("delta.identity.") && key != kCollationsKey;
}

void CopyOwnMetadata(const arrow::Field& from, Field& to) {
  if (!from.metadata()) return;
  for (const auto& [key, value] : from.metadata()->sorted_pairs()) {
    if (IsKeptFromArrow(key) && IsValidUtf8(value)) to.metadata[key] = ToText(value);
  }
}

void CopyInnerMetadata(const arrow::DataType& from, Type& to) {
  const arrow::DataType& storage = *WithoutEncoding(&from);
  const arrow::DataType& holder = to.kind == TypeKind::kMap ? *storage.field(0)->type() : storage;
  for (int i = 0; Field& child : to.children) {
    const arrow::Field& field = *holder.field(i++);
    if (to.kind == TypeKind::kStruct) CopyOwnMetadata(field, child);
    CopyInnerMetadata(*field.type(), child.type);
  }
}

ArrowTypePtr ArrowTypeWithMetadata(const Type& type, bool large) {
  arrow::FieldVector children;
  for (const Field& child : type.children)
    children.push_back(ToArrowFieldWithMetadata(child, large));
  if (type.kind == TypeKind::kStruct) return arrow::struct_(children);
  if (type.kind == TypeKind::kMap)
    return std::make_shared<arrow::MapType>(children[0], children[1]);
  if (type.kind == TypeKind::kArray)
    return large ? arrow::large_list(children[0]) : arrow::list(children[0]);
  if (large && type.kind == TypeKind::kString) return arrow::large_utf8();
  if (large && type.kind == TypeKind::kBinary) return arrow::large_binary();
  return ToArrowType(type);
}

void DropStateOfOtherTable(Type& type) {
  for (Field& child : type.children) {
    std::erase_if(child.metadata,
                  [](const auto& entry) { return DescribesTransportOrOtherTable(entry.first); });
    DropStateOfOtherTable(child.type);
  }
}

/// The parser speaks of a table's log.
Schema ParseAsInput(const std::function<Schema()>& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kLimitExceeded) throw;
    Fail(ErrorCode::kInvalidSchema,
         "cannot use the schema's JSON: {}. Write it as the Delta protocol does.", CauseOf(error));
  }
}

}  // namespace

bool IsRuleOfField(std::string_view key) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {column_key::kDefault, column_key::kDeclaredString, kOldRowsDefaultKey, kCollationsKey});
  return FoldCase(key).starts_with("delta.") || std::ranges::contains(kKeys, key);
}

Field FromArrowFieldWithMetadata(const arrow::Field& field) {
  Field result = FromArrowField(field);
  CopyOwnMetadata(field, result);
  CopyInnerMetadata(*field.type(), result.type);
  return result;
}

Schema FromArrowSchemaWithMetadata(const arrow::Schema& schema) {
  std::vector<Field> fields;
  for (const auto& field : schema.fields()) fields.push_back(FromArrowFieldWithMetadata(*field));
  return Type::Struct(std::move(fields));
}

std::shared_ptr<arrow::Field> ToArrowFieldWithMetadata(const Field& field, bool large) {
  auto plain = ToArrowField(field)->WithType(ArrowTypeWithMetadata(field.type, large));
  if (field.metadata.empty()) return plain;
  const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  for (const std::string& key : field.metadata | std::views::keys)
    metadata->Append(key, TextMetadata(field, key).value());
  return plain->WithMergedMetadata(metadata);
}

Field ParseGivenField(std::string_view json) {
  return ParseAsInput([&] {
           const Json schema = {{"type", "struct"}, {"fields", Json::array({ParseJson(json)})}};
           return ParseSchema(ToText(schema));
         })
      .children.at(0);
}

Schema ParseGivenSchema(std::string_view json) {
  Schema schema = ParseAsInput([&] { return ParseSchema(json); });
  if (!schema.children.empty()) ValidateSchema(schema, {});
  DropStateOfOtherTable(schema);
  return schema;
}

}  // namespace fluvial

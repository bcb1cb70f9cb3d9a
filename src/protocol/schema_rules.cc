#include "protocol/schema_rules.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"

namespace fluvial {
namespace {

bool DecimalHolds(const Type& decimal, int whole_digits, int scale) {
  return decimal.kind == TypeKind::kDecimal && decimal.scale >= scale &&
         decimal.precision - decimal.scale >= whole_digits;
}

void RelaxStructFields(Type& type) {
  if (!type.declared_json.empty()) return;  // A user-defined type would no longer be itself.
  for (Field& child : type.children) {
    child.nullable |= type.kind == TypeKind::kStruct;
    RelaxStructFields(child.type);
  }
}

void ValidateNames(const Type& parent, const std::string& prefix) {
  std::unordered_map<std::string, const Field*> seen;
  for (const Field& field : parent.children) {
    const std::string path = prefix + field.name;
    if (field.name.empty() || !IsValidUtf8(field.name)) {
      Fail(ErrorCode::kInvalidSchema, "the column name {} is empty or not UTF-8. Rename it.",
           Quoted(path));
    }
    if (const auto [first, fresh] = seen.emplace(FoldCase(field.name), &field); !fresh) {
      Fail(ErrorCode::kInvalidSchema,
           "the columns {} and {} have the same name, as letter case does not count. Rename one.",
           Quoted(prefix + first->second->name), Quoted(path));
    }
    if (field.type.kind == TypeKind::kStruct && field.type.children.empty()) {
      Fail(ErrorCode::kInvalidSchema,
           "column {} is a struct without fields, which Parquet cannot store. Drop it.",
           Quoted(path));
    }
    ValidateNames(field.type, path + ".");
  }
}

}  // namespace

bool IsWidening(const Type& from, const Type& to) {
  if (from == to) return false;
  if (from.is_integral()) {
    const bool is_long = from.kind == TypeKind::kLong;
    return (to.is_integral() && to.kind > from.kind) ||
           (to.kind == TypeKind::kDouble && !is_long) || DecimalHolds(to, is_long ? 20 : 10, 0);
  }
  if (from.kind == TypeKind::kDecimal)
    return DecimalHolds(to, from.precision - from.scale, from.scale);
  return (from.kind == TypeKind::kFloat && to.kind == TypeKind::kDouble) ||
         (from.kind == TypeKind::kDate && to.kind == TypeKind::kTimestampNtz);
}

Field AsNullable(Field field) {
  field.nullable = true;
  if (!field.type.declared_json.empty()) return field;
  for (Field& child : field.type.children) child = AsNullable(std::move(child));
  if (field.type.kind == TypeKind::kMap) field.type.children[0].nullable = false;
  return field;
}

Schema WithoutImpliedNotNull(Schema schema) {
  if (!schema.declared_json.empty()) return schema;
  for (Field& field : schema.children) {
    if (field.type.kind == TypeKind::kStruct && !field.nullable) {
      field.type = WithoutImpliedNotNull(std::move(field.type));
    } else {
      RelaxStructFields(field.type);
    }
  }
  return schema;
}

Schema MergeSchemas(const Schema& table, const Schema& incoming) {
  if (table.kind == TypeKind::kVoid) return AsNullable({.type = incoming}).type;
  if (table.kind != incoming.kind) return table;
  Type merged = table;
  for (const Field& field : incoming.children) {
    if (const auto index = merged.Find(field.name)) {
      merged.children[*index].type = MergeSchemas(merged.children[*index].type, field.type);
    } else {
      merged.children.push_back(AsNullable(field));
    }
  }
  return merged;
}

void RequireColumnCount(std::size_t count) {
  constexpr std::size_t kMaxTableColumns = 20'000;
  if (count <= kMaxTableColumns) return;
  Fail(ErrorCode::kLimitExceeded,
       "a table can have 20,000 columns and nested fields, and this would have at least {}. Put "
       "some into a map, or into another table.",
       count);
}

std::size_t FieldCount(const Schema& schema) {
  std::size_t fields = 0;
  ForEachField(schema, [&](const Field& /*field*/) { ++fields; });
  return fields;
}

void ValidateSchema(const Schema& schema, std::span<const std::string> partition_columns) {
  if (schema.children.empty()) {
    Fail(ErrorCode::kInvalidSchema,
         "a table needs at least one column, and this would leave it none.");
  }
  ValidateNames(schema, "");
  std::set<int> partitions;
  for (const std::string& name : partition_columns) {
    const int index = RequireColumn(schema, name);
    const Type& type = schema.children[index].type;
    if (type.is_nested() || type.kind == TypeKind::kVariant || type.kind == TypeKind::kVoid) {
      Fail(ErrorCode::kInvalidSchema,
           "cannot partition by {}, which is {}. Choose a column of a simple type.", Quoted(name),
           ToString(type));
    }
    if (!partitions.insert(index).second) {
      Fail(ErrorCode::kInvalidSchema, "the partition column {} is named twice. Name it once.",
           Quoted(name));
    }
  }
  if (partitions.size() == schema.children.size()) {
    Fail(ErrorCode::kInvalidSchema,
         "cannot partition by every column: the data files need at least one.");
  }
}

std::vector<std::string> NamesNeedingColumnMapping(const Schema& schema) {
  std::vector<std::string> names;
  ForEachField(schema, [&](const Field& field) {
    if (field.name.find_first_of(" ,;{}()\n\t=") != std::string::npos) names.push_back(field.name);
  });
  return names;
}

}  // namespace fluvial

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fluvial {

/// Levels of struct, array and map inside one another.
inline constexpr int kMaxTypeDepth = 64;

enum class TypeKind {
  kVoid,
  kBoolean,
  kByte,
  kShort,
  kInteger,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kString,
  kBinary,
  kDate,
  kTimestamp,
  kTimestampNtz,
  kVariant,
  kStruct,
  kArray,
  kMap,
};

struct Field;

/// A Delta data type.
struct Type {
  TypeKind kind = TypeKind::kVoid;
  int precision = 0;
  int scale = 0;
  /// A struct's fields; an array's "element"; a map's "key" and "value".
  std::vector<Field> children;
  /// The log's JSON for a type that is only stored as this one, such as a user-defined type of
  /// Spark's. Equality ignores it.
  std::string declared_json;

  static Type Decimal(int precision, int scale);
  static Type Struct(std::vector<Field> fields);
  static Type Array(Type element, bool contains_null = true);
  static Type Map(Type key, Type value, bool value_contains_null = true);

  bool is_integral() const { return kind >= TypeKind::kByte && kind <= TypeKind::kLong; }
  bool is_floating() const { return kind == TypeKind::kFloat || kind == TypeKind::kDouble; }
  bool is_numeric() const { return kind >= TypeKind::kByte && kind <= TypeKind::kDecimal; }
  bool is_timestamp() const {
    return kind == TypeKind::kTimestamp || kind == TypeKind::kTimestampNtz;
  }
  /// Struct, array or map.
  bool is_nested() const { return kind >= TypeKind::kStruct; }

  /// The index of the child with this name, in any letter case.
  std::optional<int> Find(std::string_view name) const;

  bool operator==(const Type& other) const;
};

struct Field {
  std::string name;
  Type type;
  bool nullable = true;
  /// The values are JSON text, so that what we do not understand is written back as it came.
  std::map<std::string, std::string, std::less<>> metadata;

  bool operator==(const Field&) const = default;
};

/// A table's columns: a Type of kind kStruct.
using Schema = Type;

/// Child indices, from the schema down through structs to one field.
using ColumnPath = std::vector<int>;

const Field& FieldAt(const Schema& schema, std::span<const int> path);

/// The index of the child with this name. Throws kColumnNotFound, listing the names there are.
int RequireColumn(const Type& parent, std::string_view name);

/// Calls `visit` for every field at every depth, parents first.
void ForEachField(const Type& type, const std::function<void(const Field&)>& visit);

bool ContainsKind(const Type& type, TypeKind kind);

/// Delta's name of a type that has no children, such as "long" or "decimal(6,2)".
std::optional<Type> ParsePrimitiveType(std::string_view name);

/// For people: "long", "array<string>", "struct<a: date>". Without children it is Delta's name.
std::string ToString(const Type& type);

}  // namespace fluvial

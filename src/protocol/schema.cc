#include "protocol/schema.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxNamesInMessage = 30;

// In the order of TypeKind.
constexpr std::array<std::string_view, 18> kKindNames = {
    "void",      "boolean",       "byte",    "short",  "integer", "long",
    "float",     "double",        "decimal", "string", "binary",  "date",
    "timestamp", "timestamp_ntz", "variant", "struct", "array",   "map"};

std::optional<Type> ParseDecimalArguments(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos) return std::nullopt;
  const auto precision = ParseNumber<int>(Trim(text.substr(0, comma)));
  const auto scale = ParseNumber<int>(Trim(text.substr(comma + 1)));
  if (!precision || !scale || *precision < 1 || *precision > kMaxDecimalPrecision || *scale < 0 ||
      *scale > *precision) {
    return std::nullopt;
  }
  return Type::Decimal(*precision, *scale);
}

}  // namespace

Type Type::Decimal(int precision, int scale) { return {TypeKind::kDecimal, precision, scale}; }

Type Type::Struct(std::vector<Field> fields) {
  return {.kind = TypeKind::kStruct, .children = std::move(fields)};
}

Type Type::Array(Type element, bool contains_null) {
  Type array{TypeKind::kArray};
  array.children.push_back({"element", std::move(element), contains_null});
  return array;
}

Type Type::Map(Type key, Type value, bool value_contains_null) {
  Type map{TypeKind::kMap};
  map.children.push_back({"key", std::move(key), false});
  map.children.push_back({"value", std::move(value), value_contains_null});
  return map;
}

std::optional<int> Type::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      children, [&](const Field& child) { return EqualsIgnoringCase(child.name, name); });
  if (found == children.end()) return std::nullopt;
  return static_cast<int>(found - children.begin());
}

bool Type::operator==(const Type& other) const {
  return kind == other.kind && precision == other.precision && scale == other.scale &&
         children == other.children;
}

const Field& FieldAt(const Schema& schema, std::span<const int> path) {
  const Field& first = schema.children.at(path.front());
  return path.size() == 1 ? first : FieldAt(first.type, path.subspan(1));
}

int RequireColumn(const Type& parent, std::string_view name) {
  if (const auto index = parent.Find(name)) return *index;
  std::vector<std::string> names;
  for (const Field& child : parent.children) {
    if (names.size() == kMaxNamesInMessage) {
      names.emplace_back("...");
      break;
    }
    names.push_back(Quoted(child.name));
  }
  Fail(ErrorCode::kColumnNotFound, "there is no column {}. Choose from: {}.", Quoted(name),
       Join(names));
}

void ForEachField(const Type& type, const std::function<void(const Field&)>& visit) {
  for (const Field& child : type.children) {
    visit(child);
    ForEachField(child.type, visit);
  }
}

bool ContainsKind(const Type& type, TypeKind kind) {
  return type.kind == kind || std::ranges::any_of(type.children, [&](const Field& child) {
           return ContainsKind(child.type, kind);
         });
}

std::optional<Type> ParsePrimitiveType(std::string_view name) {
  constexpr std::string_view kDecimalPrefix = "decimal(";
  if (name == "decimal") return Type::Decimal(10, 0);
  if (name.starts_with(kDecimalPrefix) && name.ends_with(')')) {
    name.remove_suffix(1);
    return ParseDecimalArguments(name.substr(kDecimalPrefix.size()));
  }
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  Type type{static_cast<TypeKind>(found - kKindNames.begin())};
  if (type.is_nested()) return std::nullopt;
  return type;
}

std::string ToString(const Type& type) {
  if (type.kind == TypeKind::kDecimal) {
    return std::format("decimal({},{})", type.precision, type.scale);
  }
  std::string name(kKindNames[std::to_underlying(type.kind)]);
  if (!type.is_nested()) return name;
  std::vector<std::string> parts;
  parts.reserve(type.children.size());
  for (const Field& child : type.children) {
    parts.push_back((type.kind == TypeKind::kStruct ? child.name + ": " : "") +
                    ToString(child.type));
  }
  return name + "<" + Join(parts) + ">";
}

}  // namespace fluvial

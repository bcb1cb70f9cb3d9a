#include <array>
#include <set>
#include <string>
#include <vector>

#include <arrow/array.h>

#include "base/batches.h"
#include "base/text.h"
#include "expr/coercion.h"
#include "expr/functions.h"
#include "expr/lists.h"
#include "expr/text_conversion.h"
#include "protocol/arrow_types.h"

namespace fluvial::expr {
namespace {

using std::int64_t;

/// The first and the second of each pair of arguments.
std::array<Nodes, 2> Unpair(const Nodes& arguments, std::string_view first) {
  if (arguments.size() % 2 != 0) {
    Fail(ErrorCode::kInvalidExpression, "expected pairs of {} and value. Add the last value.",
         first);
  }
  std::array<Nodes, 2> halves;
  for (std::size_t i = 0; i < arguments.size(); ++i) halves[i % 2].push_back(arguments[i]);
  return halves;
}

NodePtr NamedStruct(const Nodes& arguments) {
  const auto [names, values] = Unpair(arguments, "name");
  Type type = Type::Struct({});
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto* name = std::get_if<std::string>(&names[i]->value);
    if (name == nullptr || !names[i]->is_literal() || names[i]->type.kind != TypeKind::kString) {
      Fail(ErrorCode::kInvalidExpression, "a field's name must be a string in single quotes.");
    }
    if (type.Find(*name)) {
      Fail(ErrorCode::kInvalidExpression, "two fields are named {}. Rename one.", Quoted(*name));
    }
    Field& field = type.children.emplace_back(*name, values[i]->type);
    // Which collation does not matter, since all are refused.
    if (!values[i]->collated_field.empty()) field.metadata["__COLLATIONS"] = "null";
  }
  Kernel kernel = [arrow_type = ToArrowType(type)](Arrays arrays) -> ArrayPtr {
    const int64_t rows = arrays.empty() ? 1 : RowCount(arrays);
    arrow::ArrayVector fields;
    for (const ArrayPtr& array : arrays) fields.push_back(Expand(array, rows));
    return std::make_shared<arrow::StructArray>(arrow_type, rows, fields);
  };
  return MakeNode({.type = type, .operands = values, .kernel = std::move(kernel)});
}

/// The first row of each array, then the second of each, and so on.
ArrayPtr Interleave(Arrays arrays, int64_t rows) {
  if (arrays.empty()) return std::make_shared<arrow::NullArray>(0);
  Writer indices({TypeKind::kLong}, rows * std::ssize(arrays));
  for (int64_t row = 0; row < rows; ++row) {
    int64_t start = 0;
    for (const ArrayPtr& array : arrays) {
      indices.Append(start + (array->length() == 1 ? 0 : row));
      start += array->length();
    }
  }
  return Take(JoinArrays({arrays.begin(), arrays.end()}), indices.Finish());
}

/// `arrays` holds all elements, or all keys and then all values.
ListParts EqualLists(const Type& type, Arrays arrays) {
  const std::size_t size = arrays.size() / type.children.size();
  ListParts parts{.rows = arrays.empty() ? 1 : RowCount(arrays)};
  std::vector<std::int32_t> offsets;
  for (int64_t row = 0; row <= parts.rows; ++row) {
    offsets.push_back(ListOffset(row * static_cast<int64_t>(size)));
  }
  parts.offsets = arrow::Buffer::FromVector(std::move(offsets));
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    parts.children.push_back(Interleave(arrays.subspan(i * size, size), parts.rows));
  }
  return parts;
}

NodePtr ArrayOfArguments(const Nodes& arguments) {
  const Type type = Type::Array(CommonType(arguments));
  return MakeNode(
      {.type = type, .operands = CoerceToCommonType(arguments), .kernel = [type](Arrays arrays) {
         return JoinLists(type, EqualLists(type, arrays));
       }});
}

void CheckMapKeys(const arrow::Array& keys, const Type& type, int64_t keys_in_map) {
  if (keys.null_count() != 0) {
    Fail(ErrorCode::kInvalidValue, "a map's key cannot be null. Replace it with coalesce().");
  }
  std::set<std::string> seen;
  for (int64_t i = 0; i < keys.length(); ++i) {
    if (i % keys_in_map == 0) seen.clear();
    const std::string text = ValueToText(type, ConstantAt(keys, type, i));
    if (seen.insert(text).second) continue;
    Fail(ErrorCode::kInvalidValue, "a map has the key {} twice. Leave one out.", Quoted(text));
  }
}

NodePtr MapOfArguments(const Nodes& arguments) {
  const auto [keys, values] = Unpair(arguments, "key");
  const Type type = Type::Map(CommonType(keys), CommonType(values));
  if (type.children[0].type.kind >= TypeKind::kVariant) {
    Fail(ErrorCode::kInvalidExpression, "map() with keys of type {} is not supported.",
         ToString(type.children[0].type));
  }
  RequireBinaryCollation(keys);
  Nodes operands = CoerceToCommonType(keys);
  for (NodePtr& key : operands) {
    // Spark stores -0.0 as 0.0.
    if (!key->type.is_floating()) continue;
    key = MakeRowFunction<double>(key->type, {key}, Failure::kNever,
                                  [](double value) { return value + 0.0; });
  }
  for (const NodePtr& value : CoerceToCommonType(values)) operands.push_back(value);
  Kernel kernel = [type](Arrays arrays) {
    const ListParts parts = EqualLists(type, arrays);
    CheckMapKeys(*parts.children[0], type.children[0].type, std::ssize(arrays) / 2);
    return JoinLists(type, parts);
  };
  return MakeNode({.type = type,
                   .operands = std::move(operands),
                   .kernel = std::move(kernel),
                   .failure = Failure::kPossible});
}

constexpr auto kConstructorFunctions = std::to_array<Function>({
    {"named_struct", 0, kAnyNumber, NamedStruct},
    {"array", 0, kAnyNumber, ArrayOfArguments},
    {"map", 0, kAnyNumber, MapOfArguments},
});

}  // namespace

std::span<const Function> ConstructorFunctions() { return kConstructorFunctions; }

}  // namespace fluvial::expr

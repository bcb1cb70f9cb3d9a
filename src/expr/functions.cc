#include "expr/functions.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.h"
#include "expr/access.h"
#include "expr/coercion.h"
#include "expr/comparison.h"
#include "expr/logic.h"

namespace fluvial::expr {
namespace {

/// Of the values that are not null, the one that `wins` against all others.
template <typename T>
ArrayPtr Extreme(Comparison wins, const Type& type, Arrays arrays) {
  std::vector<Reader> readers;
  for (const ArrayPtr& array : arrays) readers.emplace_back(*array);
  const std::int64_t rows = RowCount(arrays);
  Writer writer(type, rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::optional<T> best;
    for (const Reader& reader : readers) {
      if (reader.is_null(row)) continue;
      const T value = reader.Get<T>(row);
      if (!best || Holds(wins, value, *best)) best = value;
    }
    writer.Append(best);
  }
  return writer.Finish();
}

NodePtr MakeExtreme(Comparison wins, const Nodes& arguments) {
  if (CommonType(arguments).kind == TypeKind::kVoid) return MakeLiteral({});
  const Type type = ComparisonType(arguments);
  const auto is_string = [](const NodePtr& node) { return node->type.kind == TypeKind::kString; };
  if (type.kind != TypeKind::kString && std::ranges::any_of(arguments, is_string)) {
    Fail(ErrorCode::kInvalidExpression,
         "this function does not convert a string to {}. Add a CAST.", ToString(type));
  }
  const auto extreme = WithRepresentation(type, []<typename T>() { return &Extreme<T>; });
  return MakeNode({.type = type,
                   .operands = CoerceToCommonType(arguments),
                   .kernel = [=](Arrays arrays) { return extreme(wins, type, arrays); }});
}

NodePtr Coalesce(const Nodes& arguments) { return MakeCoalesce(arguments); }

NodePtr NullIf(const Nodes& arguments) {
  return MakeCase({MakeComparison(Comparison::kEqual, arguments[0], arguments[1]), MakeLiteral({}),
                   arguments[0]});
}

constexpr auto kChoiceFunctions = std::to_array<Function>({
    {"isnull", 1, 1, [](const Nodes& a) { return MakeIsNull(a[0]); }},
    {"isnotnull", 1, 1, [](const Nodes& a) { return MakeNot(MakeIsNull(a[0])); }},
    {"coalesce", 1, kAnyNumber, Coalesce},
    {"nvl", 2, 2, Coalesce},
    {"ifnull", 2, 2, Coalesce},
    {"nullif", 2, 2, NullIf},
    {"if", 3, 3, [](const Nodes& a) { return MakeCase(a); }},
    {"least", 2, kAnyNumber, [](const Nodes& a) { return MakeExtreme(Comparison::kLess, a); }},
    {"greatest", 2, kAnyNumber,
     [](const Nodes& a) { return MakeExtreme(Comparison::kGreater, a); }},
});

constexpr auto kCollectionFunctions = std::to_array<Function>({
    {"size", 1, 1, [](const Nodes& a) { return MakeSize(a[0]); }},
    {"array_contains", 2, 2, [](const Nodes& a) { return MakeArrayContains(a[0], a[1]); }},
    {"element_at", 2, 2,
     [](const Nodes& a) { return MakeElement(a[0], a[1], Indexing::kFromOne); }},
});

std::string ArgumentRange(const Function& function) {
  const std::size_t min = function.min_arguments;
  if (function.max_arguments == kAnyNumber) return std::format("{} or more arguments", min);
  if (function.max_arguments == min) return std::format("{} argument{}", min, min == 1 ? "" : "s");
  return std::format("{} to {} arguments", min, function.max_arguments);
}

}  // namespace

const Function& RequireFunction(std::string_view name, std::size_t arguments) {
  const std::array<std::span<const Function>, 6> parts = {
      kChoiceFunctions, kCollectionFunctions, StringFunctions(),
      MathFunctions(),  DateFunctions(),      ConstructorFunctions()};
  for (const auto part : parts) {
    const auto found = std::ranges::find(part, name, &Function::name);
    if (found == part.end()) continue;
    if (arguments < found->min_arguments || arguments > found->max_arguments) {
      Fail(ErrorCode::kInvalidExpression, "the function {} is supported with {}, not with {}.",
           name, ArgumentRange(*found), arguments);
    }
    return *found;
  }
  std::vector<std::string> names;
  for (const auto part : parts) {
    for (const Function& function : part) names.emplace_back(function.name);
  }
  std::ranges::sort(names);
  Fail(ErrorCode::kInvalidExpression, "the function {} is not supported. Choose from: {}.",
       Quoted(name), Join(names));
}

}  // namespace fluvial::expr

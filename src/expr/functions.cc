#include "expr/functions.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.h"
#include "expr/access.h"
#include "expr/cast.h"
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

NodePtr IntegerZero() { return MakeLiteral({TypeKind::kInteger}, std::int64_t{0}); }

NodePtr RequireArray(const NodePtr& node) {
  if (node->type.kind == TypeKind::kArray || node->type.kind == TypeKind::kVoid) return node;
  Fail(ErrorCode::kInvalidExpression,
       "expected an array, but found a value of type {}. For a map use size or element_at.",
       ToString(node->type));
}

template <TypeKind kKind>
NodePtr CastTo(const Nodes& arguments) {
  return MakeCast(arguments[0], kKind == TypeKind::kDecimal ? Type::Decimal(10, 0) : Type{kKind});
}

constexpr auto kCastFunctions = std::to_array<Function>({
    {"boolean", 1, 1, CastTo<TypeKind::kBoolean>},
    {"tinyint", 1, 1, CastTo<TypeKind::kByte>},
    {"smallint", 1, 1, CastTo<TypeKind::kShort>},
    {"int", 1, 1, CastTo<TypeKind::kInteger>},
    {"bigint", 1, 1, CastTo<TypeKind::kLong>},
    {"float", 1, 1, CastTo<TypeKind::kFloat>},
    {"double", 1, 1, CastTo<TypeKind::kDouble>},
    {"decimal", 1, 1, CastTo<TypeKind::kDecimal>},
    {"string", 1, 1, CastTo<TypeKind::kString>},
    {"binary", 1, 1, CastTo<TypeKind::kBinary>},
    {"timestamp", 1, 1, CastTo<TypeKind::kTimestamp>},
});

constexpr auto kChoiceFunctions = std::to_array<Function>({
    {"isnull", 1, 1, [](const Nodes& a) { return MakeIsNull(a[0]); }},
    {"isnotnull", 1, 1, [](const Nodes& a) { return MakeNot(MakeIsNull(a[0])); }},
    {"coalesce", 1, kAnyNumber, Coalesce},
    {"nvl", 2, 2, Coalesce},
    {"ifnull", 2, 2, Coalesce},
    {"nullif", 2, 2, NullIf},
    {"nvl2", 3, 3,
     [](const Nodes& a) { return MakeCase({MakeNot(MakeIsNull(a[0])), a[1], a[2]}); }},
    {"equal_null", 2, 2,
     [](const Nodes& a) { return MakeComparison(Comparison::kNullSafeEqual, a[0], a[1]); }},
    {"zeroifnull", 1, 1, [](const Nodes& a) { return MakeCoalesce({a[0], IntegerZero()}); }},
    {"nullifzero", 1, 1, [](const Nodes& a) { return NullIf({a[0], IntegerZero()}); }},
    {"if", 3, 3, [](const Nodes& a) { return MakeCase(a); }},
    {"least", 2, kAnyNumber, [](const Nodes& a) { return MakeExtreme(Comparison::kLess, a); }},
    {"greatest", 2, kAnyNumber,
     [](const Nodes& a) { return MakeExtreme(Comparison::kGreater, a); }},
});

constexpr auto kCollectionFunctions = std::to_array<Function>({
    {"size", 1, 1, [](const Nodes& a) { return MakeSize(a[0]); }},
    {"cardinality", 1, 1, [](const Nodes& a) { return MakeSize(a[0]); }},
    {"array_size", 1, 1, [](const Nodes& a) { return MakeSize(RequireArray(a[0])); }},
    {"map_keys", 1, 1, [](const Nodes& a) { return MakeMapPart(a[0], 0); }},
    {"map_values", 1, 1, [](const Nodes& a) { return MakeMapPart(a[0], 1); }},
    {"map_contains_key", 2, 2,
     [](const Nodes& a) { return MakeArrayContains(MakeMapPart(a[0], 0), a[1]); }},
    {"get", 2, 2,
     [](const Nodes& a) {
       return MakeElement(RequireArray(a[0]), a[1], Indexing::kFromZeroOrNull);
     }},
    {"try_element_at", 2, 2,
     [](const Nodes& a) { return MakeElement(a[0], a[1], Indexing::kFromOneOrNull); }},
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

const std::vector<Function>& AllFunctions() {
  static const std::vector<Function> kAll = [] {
    std::vector<Function> all;
    for (const auto part : std::initializer_list<std::span<const Function>>{
             kCastFunctions, kChoiceFunctions, kCollectionFunctions, ConstructorFunctions(),
             StringFunctions(), TextFunctions(), RegexFunctions(), BinaryFunctions(),
             MathFunctions(), RealFunctions(), DateFunctions(), TimestampFunctions()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }();
  return kAll;
}

const Function& RequireFunction(std::string_view name, std::size_t arguments) {
  const auto found = std::ranges::find(AllFunctions(), name, &Function::name);
  if (found == AllFunctions().end()) {
    Fail(ErrorCode::kInvalidExpression,
         "the function {} is not supported. Choose from those in docs/expressions.md.",
         Quoted(name));
  }
  if (arguments < found->min_arguments || arguments > found->max_arguments) {
    Fail(ErrorCode::kInvalidExpression, "the function {} is supported with {}, not with {}.", name,
         ArgumentRange(*found), arguments);
  }
  return *found;
}

}  // namespace fluvial::expr

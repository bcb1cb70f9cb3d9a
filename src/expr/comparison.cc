#include "expr/comparison.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <arrow/array.h>

#include "base/text.h"
#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/literals.h"
#include "expr/logic.h"
#include "expr/unicode.h"
#include "expr/value_set.h"

namespace fluvial::expr {
namespace {

struct ComparisonFacts {
  const char* arrow_function;
  Comparison mirrored;
  Comparison opposite;
};

const ComparisonFacts& FactsOf(Comparison comparison) {
  using enum Comparison;
  // In the order of the enumeration.
  static constexpr auto kFacts = std::to_array<ComparisonFacts>({
      {"equal", kEqual, kNotEqual},
      {"not_equal", kNotEqual, kEqual},
      {"less", kGreater, kAtLeast},
      {"less_equal", kAtLeast, kGreater},
      {"greater", kLess, kAtMost},
      {"greater_equal", kAtMost, kLess},
      {"equal", kNullSafeEqual, kNotEqual},
  });
  return kFacts[std::to_underlying(comparison)];
}

/// Arrow follows IEEE 754, where NaN is unordered.
ArrayPtr CompareFloating(Comparison comparison, Arrays arrays) {
  const Reader right(*arrays[1]);
  if (arrays[1]->length() > 1 || right.is_null(0) || std::isnan(right.Get<double>(0))) {
    return MapRows<double, double>({TypeKind::kBoolean}, arrays,
                                   [&](double a, double b) { return Holds(comparison, a, b); });
  }
  if (comparison != Comparison::kGreater && comparison != Comparison::kAtLeast) {
    return CallArrow(FactsOf(comparison).arrow_function, arrays);
  }
  return CallArrow("invert",
                   std::array{CallArrow(FactsOf(Opposite(comparison)).arrow_function, arrays)});
}

ArrayPtr Compare(Comparison comparison, bool floating, Arrays arrays) {
  ArrayPtr result = floating ? CompareFloating(comparison, arrays)
                             : CallArrow(FactsOf(comparison).arrow_function, arrays);
  if (comparison != Comparison::kNullSafeEqual || result->null_count() == 0) return result;
  const Reader equal(*result);
  const Reader left(*arrays[0]);
  const Reader right(*arrays[1]);
  Writer writer({TypeKind::kBoolean}, result->length());
  for (std::int64_t row = 0; row < result->length(); ++row) {
    writer.Append(equal.Is(row, true) || (left.is_null(row) && right.is_null(row)));
  }
  return writer.Finish();
}

/// Spark compares a decimal with a string as doubles, which takes neighbouring long numbers for
/// equal. A string literal that spells a decimal is compared as that decimal instead.
NodePtr WithExactDigits(NodePtr node, const Type& other_side) {
  if (other_side.kind != TypeKind::kDecimal || !node->is_literal() ||
      node->type.kind != TypeKind::kString || IsNull(node->value)) {
    return node;
  }
  const auto literal = DecimalLiteral(Trim(As<std::string_view>(node->value)));
  return literal ? MakeLiteral(literal->type, literal->value) : node;
}

/// Spark compares a CHAR(n) field with literals and with other such fields as if spaces made them
/// all equally long. Other operands stay as they are.
void PadCharFields(std::span<NodePtr> operands) {
  std::int64_t length = 0;
  for (const NodePtr& node : operands) length = std::max<std::int64_t>(length, node->char_length);
  if (length == 0) return;
  for (const NodePtr& node : operands) {
    if (node->type.kind != TypeKind::kString || (node->char_length == 0 && !node->is_literal())) {
      return;
    }
    if (IsNull(node->value)) continue;
    length = std::max(length, CountCharacters(As<std::string_view>(node->value)));
  }
  for (NodePtr& node : operands) {
    node = MakeRowFunction<std::string_view>(
        node->type, {node}, Failure::kNever, [length](std::string_view text) {
          return std::string(text).append(std::max(length - CountCharacters(text), {}), ' ');
        });
  }
}

/// Casts the literal to the other side's own type, if that changes no result, to spare casting
/// every row.
void NarrowToOperand(NodePtr& cast, NodePtr& literal) {
  if (cast->operation != Operation::kOrderedCast || !literal->is_literal()) return;
  const NodePtr operand = cast->operands[0];
  if (!IsLossless(operand->type, cast->type)) return;
  const NodePtr narrow = MakeCast(literal, operand->type, OnBadValue::kNull);
  if (MakeCast(narrow, cast->type, OnBadValue::kNull)->value != literal->value) return;
  cast = operand;
  literal = narrow;
}

/// Literals of one type are cast together, since a list may hold very many.
std::shared_ptr<const ValueSet> SetOf(const Nodes& literals, const Type& type) {
  std::map<std::tuple<TypeKind, int, int>, std::vector<Constant>> by_type;
  for (const NodePtr& literal : literals) {
    const Type& own = IsNull(literal->value) ? type : literal->type;
    by_type[{own.kind, own.precision, own.scale}].push_back(literal->value);
  }
  std::vector<ArrayPtr> arrays;
  for (const auto& [key, values] : by_type) {
    const Type own{std::get<0>(key), std::get<1>(key), std::get<2>(key)};
    arrays.push_back(TryCast(ArrayOfConstants(own, values), own, type));
    const Reader reader(*arrays.back());
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (!reader.is_null(i) || IsNull(values[i])) continue;
      Coerce(MakeLiteral(own, values[i]), type);  // For a string this throws, with an example.
      Fail(ErrorCode::kInvalidExpression, "{} is out of the range of {}. Take it off the list.",
           LiteralToSql(own, values[i]), ToString(type));
    }
  }
  return std::make_shared<const ValueSet>(type, std::move(arrays));
}

NodePtr MakeInSet(const NodePtr& subject, const std::shared_ptr<const ValueSet>& set) {
  Kernel kernel = WithRepresentation(subject->type, [&]<typename T>() -> Kernel {
    return [set](Arrays arrays) {
      return MapRows<T>({TypeKind::kBoolean}, arrays, [&](T value) -> std::optional<bool> {
        if (set->Contains(value)) return true;
        return set->has_null() ? std::nullopt : std::optional(false);
      });
    };
  });
  return MakeNode({.operation = Operation::kIn,
                   .type = {TypeKind::kBoolean},
                   .operands = {subject},
                   .kernel = std::move(kernel),
                   .set = set});
}

}  // namespace

Comparison Opposite(Comparison comparison) { return FactsOf(comparison).opposite; }

Type ComparisonType(const Nodes& operands) {
  Type type = CommonType(operands);
  if (type.kind == TypeKind::kVoid) return {TypeKind::kBoolean};
  if (!IsPrimitive(type)) {
    Fail(ErrorCode::kInvalidExpression,
         "comparing whole values of type {} is not supported. Compare their parts, or use IS NULL.",
         ToString(type));
  }
  if (type.kind == TypeKind::kString) RequireBinaryCollation(operands);
  return type;
}

NodePtr MakeComparison(Comparison comparison, NodePtr left, NodePtr right) {
  if (left->is_literal() && !right->is_literal()) {
    std::swap(left, right);
    comparison = FactsOf(comparison).mirrored;
  }
  if (comparison == Comparison::kNullSafeEqual && right->is_literal() && IsNull(right->value)) {
    return MakeIsNull(std::move(left));
  }
  left = WithFewestDigits(WithExactDigits(left, right->type), right->type);
  right = WithFewestDigits(WithExactDigits(right, left->type), left->type);
  const Type type = ComparisonType({left, right});
  Nodes operands = {Coerce(left, type), Coerce(right, type)};
  PadCharFields(operands);
  NarrowToOperand(operands[0], operands[1]);
  return MakeNode({.operation = Operation::kCompare,
                   .type = {TypeKind::kBoolean},
                   .operands = operands,
                   .kernel = [comparison, floating = operands[0]->type.is_floating()](
                                 Arrays arrays) { return Compare(comparison, floating, arrays); },
                   .comparison = comparison});
}

NodePtr MakeInValues(const NodePtr& subject, const Type& type, Arrays chunks) {
  const Type common = ComparisonType({subject, MakeLiteral(type)});
  std::vector<ArrayPtr> arrays;
  for (const ArrayPtr& chunk : chunks) {
    if (chunk->length() == 0) continue;
    arrays.push_back(type.kind == TypeKind::kVoid
                         ? ArrayOfConstants(common, std::array{Constant()})
                         : PrimitiveCast(type, common, OnBadValue::kFail)({&chunk, 1}));
  }
  if (arrays.empty()) return MakeLiteral({TypeKind::kBoolean}, std::int64_t{0});
  return MakeInSet(Coerce(subject, common),
                   std::make_shared<const ValueSet>(common, std::move(arrays)));
}

NodePtr MakeIn(Nodes operands) {
  const auto items = std::span(operands).subspan(1);
  for (NodePtr& item : items) item = WithExactDigits(item, operands[0]->type);
  const Type type = ComparisonType(operands);
  if (operands[0]->char_length > 0 && type.kind == TypeKind::kString) {
    for (NodePtr& item : items) item = Coerce(item, type);
    PadCharFields(operands);
  }
  const NodePtr subject = Coerce(operands[0], type);
  Nodes literals;
  Nodes tests;
  for (const NodePtr& item : items) {
    if (item->is_literal()) {
      literals.push_back(item);
    } else {
      tests.push_back(MakeComparison(Comparison::kEqual, subject, Coerce(item, type)));
    }
  }
  if (!literals.empty()) tests.insert(tests.begin(), MakeInSet(subject, SetOf(literals, type)));
  return MakeConnective(Operation::kOr, tests);
}

}  // namespace fluvial::expr

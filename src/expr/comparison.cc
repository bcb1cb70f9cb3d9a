#include "expr/comparison.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <arrow/array.h>

#include "base/text.h"
#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/decimal.h"
#include "expr/literals.h"
#include "expr/logic.h"
#include "expr/nested_comparison.h"
#include "expr/scalar.h"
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

/// Spark compares a decimal with a string as doubles. A string literal that spells a decimal is
/// compared as that decimal instead, so that statistics can serve.
NodePtr WithExactDigits(NodePtr node, const Type& other_side) {
  if (other_side.kind != TypeKind::kDecimal || !node->is_literal() ||
      node->type.kind != TypeKind::kString || IsNull(node->value)) {
    return node;
  }
  const auto literal = DecimalLiteral(Trim(As<std::string_view>(node->value)));
  return literal ? MakeLiteral(literal->type, literal->value) : node;
}

/// `test`, for a decimal `subject` and the literals that WithExactDigits made of strings. It fails
/// for a row that differs from one of them only beyond a double's digits, where Spark sees none.
NodePtr FailingOnNearMisses(NodePtr test, const NodePtr& subject, const Nodes& literals) {
  constexpr int kDoubleDigits = 15;
  const Type& type = subject->type;
  std::multimap<double, NodePtr> risky;
  for (const NodePtr& literal : literals) {
    const Type& own = literal->type;
    if (own.precision - own.scale + std::max(own.scale, type.scale) <= kDoubleDigits) continue;
    risky.emplace(DecimalToFloating(As<Int128>(literal->value), own.scale, TypeKind::kDouble),
                  literal);
  }
  if (risky.empty()) return test;
  const auto check = [risky, scale = type.scale](const Row& row) -> Constant {
    if (row.is_null(0)) return std::int64_t{1};
    const Int128 value = row.Decimal(0);
    auto [near, end] = risky.equal_range(DecimalToFloating(value, scale, TypeKind::kDouble));
    for (; near != end; ++near) {
      const Int128 digits = As<Int128>(near->second->value);
      const int shift = scale - near->second->type.scale;
      if (ShiftDecimal(shift < 0 ? value : digits, std::abs(shift), kMaxDecimalPrecision) ==
          (shift < 0 ? digits : value)) {
        continue;
      }
      Fail(ErrorCode::kInvalidValue,
           "Spark compares a decimal with a string as doubles, and would take {} for '{}'. Write "
           "the number without quotes.",
           FormatDecimal(value, scale), FormatDecimal(digits, near->second->type.scale));
    }
    return std::int64_t{1};
  };
  return MakeConnective(
      Operation::kAnd,
      {MakeScalar({TypeKind::kBoolean}, {subject}, check, NullArguments::kArePassed), test});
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
         "comparing values of type {} is not supported here. Compare their parts, or use IS NULL.",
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
  if (left->type.is_nested() || right->type.is_nested()) {
    return MakeNestedComparison(comparison, left, right);
  }
  if (const NodePtr exact = WithExactDigits(right, left->type); exact != right) {
    return FailingOnNearMisses(MakeComparison(comparison, left, exact), left, {exact});
  }
  left = WithFewestDigits(left, right->type);
  right = WithFewestDigits(right, left->type);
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
  Nodes from_strings;
  for (NodePtr& item : items) {
    const NodePtr exact = WithExactDigits(item, operands[0]->type);
    if (std::exchange(item, exact) != exact) from_strings.push_back(exact);
  }
  const Type type =
      CommonType(operands).is_nested() ? CommonType(operands) : ComparisonType(operands);
  if (operands[0]->char_length > 0 && type.kind == TypeKind::kString) {
    for (NodePtr& item : items) item = Coerce(item, type);
    PadCharFields(operands);
  }
  const NodePtr subject = Coerce(operands[0], type);
  Nodes literals;
  Nodes tests;
  for (const NodePtr& item : items) {
    if (item->is_literal() && !type.is_nested()) {
      literals.push_back(item);
    } else {
      tests.push_back(MakeComparison(Comparison::kEqual, subject, Coerce(item, type)));
    }
  }
  if (!literals.empty()) tests.insert(tests.begin(), MakeInSet(subject, SetOf(literals, type)));
  return FailingOnNearMisses(MakeConnective(Operation::kOr, tests), operands[0], from_strings);
}

}  // namespace fluvial::expr

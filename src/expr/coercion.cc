#include "expr/coercion.h"

#include <algorithm>

#include "base/text.h"
#include "expr/cast.h"
#include "expr/decimal.h"
#include "expr/text_conversion.h"

namespace fluvial::expr {
namespace {

Type CommonNumericType(const Type& a, const Type& b) {
  if (a.is_floating() || b.is_floating()) return {TypeKind::kDouble};
  if (a.is_integral() && b.is_integral()) return {std::max(a.kind, b.kind)};
  return WiderDecimalType(DecimalTypeOf(a), DecimalTypeOf(b));
}

Type CommonTypeWithString(const Type& other) {
  if (other.is_integral()) return {TypeKind::kLong};
  return other.is_numeric() ? Type{TypeKind::kDouble} : other;
}

bool HaveSameShape(const Type& a, const Type& b) {
  if (!a.is_nested() || a.kind != b.kind) return false;
  return a.kind != TypeKind::kStruct ||
         std::ranges::equal(a.children, b.children, EqualsIgnoringCase, &Field::name, &Field::name);
}

Type CommonNestedType(Type a, const Type& b) {
  for (std::size_t i = 0; i < a.children.size(); ++i) {
    Field& child = a.children[i];
    const Field& other = b.children[i];
    child.type = CommonType(child.type, other.type);
    child.nullable |= other.nullable;
    child.metadata.insert(other.metadata.begin(), other.metadata.end());  // Keeps collations.
  }
  return a;
}

[[noreturn]] void FailWrongType(const Type& found, std::string_view wanted) {
  Fail(ErrorCode::kInvalidExpression, "expected {}, but found a value of type {}. Add a CAST.",
       wanted, ToString(found));
}

}  // namespace

Type CommonType(const Type& a, const Type& b) {
  if (a == b || b.kind == TypeKind::kVoid) return a;
  if (a.kind == TypeKind::kVoid) return b;
  if (HaveSameShape(a, b)) return CommonNestedType(a, b);
  if (a.is_numeric() && b.is_numeric()) return CommonNumericType(a, b);
  if (IsDateOrTimestamp(a) && IsDateOrTimestamp(b)) {
    const bool zoned = a.kind == TypeKind::kTimestamp || b.kind == TypeKind::kTimestamp;
    return {zoned ? TypeKind::kTimestamp : TypeKind::kTimestampNtz};
  }
  if (a.kind == TypeKind::kString && IsPrimitive(b)) return CommonTypeWithString(b);
  if (b.kind == TypeKind::kString && IsPrimitive(a)) return CommonTypeWithString(a);
  Fail(ErrorCode::kInvalidExpression,
       "the types {} and {} do not go together. Cast one of them; a date is written in quotes.",
       ToString(a), ToString(b));
}

Type CommonType(std::span<const NodePtr> nodes) {
  Type common;
  for (const NodePtr& node : nodes) common = CommonType(common, node->type);
  return common;
}

NodePtr Coerce(const NodePtr& node, const Type& to) {
  NodePtr cast = MakeCast(node, to);
  if (node->is_literal() && node->type.kind == TypeKind::kString && !cast->is_literal()) {
    Fail(ErrorCode::kInvalidExpression, "{} is not a valid {}. Write it like {}.",
         Quoted(As<std::string_view>(node->value)), ToString(to), ExampleText(to));
  }
  return cast;
}

Nodes CoerceToCommonType(Nodes nodes) {
  const Type common = CommonType(nodes);
  for (NodePtr& node : nodes) node = Coerce(node, common);
  return nodes;
}

NodePtr CoerceArgument(NodePtr node, TypeKind to) {
  const Type& from = node->type;
  const Type wanted{to};
  if (from.kind == to) return node;
  const bool allowed = from.kind == TypeKind::kVoid || from.kind == TypeKind::kString ||
                       (to == TypeKind::kString && IsPrimitive(from)) ||
                       (from.is_numeric() && wanted.is_numeric()) ||
                       (IsDateOrTimestamp(from) && IsDateOrTimestamp(wanted));
  if (!allowed) FailWrongType(from, "a value of type " + ToString(wanted));
  return Coerce(node, wanted);
}

NodePtr CoerceToNumber(NodePtr node) {
  if (node->type.is_numeric()) return node;
  if (node->type.kind != TypeKind::kString && node->type.kind != TypeKind::kVoid) {
    FailWrongType(node->type, "a number");
  }
  return Coerce(node, {TypeKind::kDouble});
}

NodePtr CoerceToCondition(NodePtr node) {
  if (node->type.kind != TypeKind::kBoolean && node->type.kind != TypeKind::kVoid) {
    Fail(ErrorCode::kInvalidExpression,
         "expected a boolean condition, but found a value of type {}. Compare it with something.",
         ToString(node->type));
  }
  return MakeCast(std::move(node), {TypeKind::kBoolean});
}

NodePtr WithFewestDigits(NodePtr node, const Type& other_side) {
  if (other_side.kind != TypeKind::kDecimal || !node->is_literal() || !node->type.is_integral() ||
      node->type.kind == TypeKind::kByte || IsNull(node->value)) {
    return node;
  }
  const Int128 value = As<std::int64_t>(node->value);
  int precision = 1;
  while (!FitsPrecision(value, precision)) ++precision;
  return MakeLiteral(Type::Decimal(precision, 0), value);
}

}  // namespace fluvial::expr

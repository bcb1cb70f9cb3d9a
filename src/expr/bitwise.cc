#include "expr/bitwise.h"

#include <cstdint>

#include "expr/coercion.h"
#include "expr/scalar.h"

namespace fluvial::expr {
namespace {

Type RequireBits(const Type& type) {
  if (type.kind == TypeKind::kVoid) return {TypeKind::kInteger};
  if (type.is_integral()) return type;
  Fail(ErrorCode::kInvalidExpression,
       "operations on bits need integers, but found a {}. Join conditions with AND, OR and NOT.",
       ToString(type));
}

}  // namespace

NodePtr MakeBitwise(char symbol, const Nodes& operands) {
  const Type type = RequireBits(CommonType(operands));
  return MakeScalar(type, {Coerce(operands[0], type), Coerce(operands[1], type)},
                    [symbol](const Row& row) -> Constant {
                      const std::int64_t a = row.Integer(0);
                      const std::int64_t b = row.Integer(1);
                      if (symbol == '&') return a & b;
                      return symbol == '|' ? a | b : a ^ b;
                    });
}

NodePtr MakeBitwiseNot(const NodePtr& operand) {
  return MakeBitwise('^', {operand, MakeLiteral(RequireBits(operand->type), std::int64_t{-1})});
}

NodePtr MakeShift(Shift shift, const Nodes& operands) {
  const bool wide = RequireBits(operands[0]->type).kind == TypeKind::kLong;
  const Nodes coerced = CoerceArguments(operands, wide ? "li" : "ii");
  return MakeScalar(coerced[0]->type, coerced, [shift, wide](const Row& row) -> Constant {
    const std::int64_t value = row.Integer(0);
    const std::int64_t places = row.Integer(1) & (wide ? 63 : 31);  // As in Java.
    if (shift == Shift::kRight) return value >> places;
    const auto bits = static_cast<std::uint64_t>(wide ? value : value & 0xFFFF'FFFF);
    const std::uint64_t moved = shift == Shift::kLeft ? bits << places : bits >> places;
    return wide ? static_cast<std::int64_t>(moved) : static_cast<std::int32_t>(moved);
  });
}

}  // namespace fluvial::expr

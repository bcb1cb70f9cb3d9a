#include "expr/logic.h"

#include "expr/coercion.h"

namespace fluvial::expr {

NodePtr MakeConnective(Operation connective, const Nodes& terms) {
  Nodes flat;
  for (const NodePtr& term : terms) {
    if (term->operation == connective) {
      flat.insert(flat.end(), term->operands.begin(), term->operands.end());
    } else {
      flat.push_back(CoerceToCondition(term));
    }
  }
  if (flat.size() == 1) return flat[0];
  return MakeNode(
      {.operation = connective, .type = {TypeKind::kBoolean}, .operands = std::move(flat)});
}

NodePtr MakeNot(NodePtr condition) {
  return MakeNode({.operation = Operation::kNot,
                   .type = {TypeKind::kBoolean},
                   .operands = {CoerceToCondition(std::move(condition))},
                   .kernel = [](Arrays arrays) { return CallArrow("invert", arrays); }});
}

NodePtr MakeIsNull(NodePtr operand) {
  return MakeNode({.operation = Operation::kIsNull,
                   .type = {TypeKind::kBoolean},
                   .operands = {std::move(operand)},
                   .kernel = [](Arrays arrays) { return CallArrow("is_null", arrays); }});
}

NodePtr MakeCase(Nodes operands) {
  const auto is_result = [&](std::size_t i) { return i % 2 == 1 || i + 1 == operands.size(); };
  Type type;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (is_result(i)) type = CommonType(type, operands[i]->type);
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] = is_result(i) ? Coerce(operands[i], type) : CoerceToCondition(operands[i]);
  }
  return MakeNode({.operation = Operation::kCase, .type = type, .operands = std::move(operands)});
}

NodePtr MakeCoalesce(Nodes operands) {
  operands = CoerceToCommonType(std::move(operands));
  return MakeNode(
      {.operation = Operation::kCoalesce, .type = operands[0]->type, .operands = operands});
}

}  // namespace fluvial::expr

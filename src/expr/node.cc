#include "expr/node.h"

#include <algorithm>

#include "base/text.h"
#include "expr/evaluator.h"

namespace fluvial::expr {
namespace {

// BETWEEN, nullif and others use an operand twice, so nesting them doubles the work at each level.
constexpr std::int64_t kMaxNodes = 2'000'000;

bool CanFold(const Node& node) {
  return IsPrimitive(node.type) && !node.operands.empty() &&
         std::ranges::all_of(node.operands, &Node::is_literal);
}

}  // namespace

NodePtr MakeLiteral(Type type, Constant value) {
  return std::make_shared<const Node>(
      Node{.operation = Operation::kLiteral, .type = std::move(type), .value = std::move(value)});
}

NodePtr MakeNode(Node node) {
  // A struct's fields carry their own collations.
  const bool inherits_collation =
      node.type.kind != TypeKind::kStruct && ContainsKind(node.type, TypeKind::kString);
  for (const NodePtr& operand : node.operands) {
    node.size += operand->size;
    node.failure = std::max(node.failure, operand->failure);
    if (inherits_collation && node.collated_field.empty()) {
      node.collated_field = operand->collated_field;
    }
  }
  if (node.size > kMaxNodes) {
    Fail(ErrorCode::kLimitExceeded,
         "the expression takes more than {} operations for each row. Simplify it.", kMaxNodes);
  }
  if (CanFold(node)) {
    // One that fails stays as it is: it is an error only if some row reaches it.
    if (const ArrayPtr folded = TryEvaluate(node, nullptr)) {
      return MakeLiteral(node.type, ConstantAt(*folded, node.type, 0));
    }
  }
  return std::make_shared<const Node>(std::move(node));
}

void RequireBinaryCollation(const Nodes& operands) {
  for (const NodePtr& operand : operands) {
    if (operand->collated_field.empty()) continue;
    Fail(ErrorCode::kUnsupportedFeature,
         "column {} has a collation, and Fluvial does not support the feature `collations`. To "
         "compare its bytes instead, cast it to BINARY.",
         Quoted(operand->collated_field));
  }
}

void ForEachColumn(const Node& node, const std::function<void(const Node&)>& visit) {
  if (node.operation == Operation::kColumn) visit(node);
  for (const NodePtr& operand : node.operands) ForEachColumn(*operand, visit);
}

}  // namespace fluvial::expr

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "expr/coercion.h"
#include "expr/node.h"

// Each coerces its operands. A malformed pattern is kInvalidExpression if it is a literal, and
// otherwise kInvalidValue when a row has it.

namespace fluvial::expr {

NodePtr MakeLike(NodePtr text, NodePtr pattern, std::string_view escape);
NodePtr MakeRlike(NodePtr text, NodePtr pattern);

/// The node of LIKE or RLIKE, still to be passed to MakeNode. `compile` takes a pattern and the
/// code to throw, and returns a shared pointer to something that has Matches(text).
template <typename Compile>
Node MatchNode(NodePtr text, NodePtr pattern, Compile compile) {
  Node node{.type = {TypeKind::kBoolean},
            .operands = {CoerceArgument(std::move(text), TypeKind::kString),
                         CoerceArgument(std::move(pattern), TypeKind::kString)}};
  RequireBinaryCollation(node.operands);
  decltype(compile("", ErrorCode::kBug)) fixed;
  if (const Node& given = *node.operands[1]; given.is_literal() && !IsNull(given.value)) {
    fixed = compile(As<std::string_view>(given.value), ErrorCode::kInvalidExpression);
  } else {
    node.failure = Failure::kPossible;
  }
  node.kernel = [fixed, compile](Arrays arrays) {
    auto compiled = fixed;
    std::string_view compiled_from;
    return MapRows<std::string_view, std::string_view>(
        {TypeKind::kBoolean}, arrays, [&](std::string_view value, std::string_view source) {
          if (!fixed && (!compiled || source != compiled_from)) {
            compiled = compile(source, ErrorCode::kInvalidValue);
            compiled_from = source;
          }
          return compiled->Matches(value);
        });
  };
  return node;
}

}  // namespace fluvial::expr

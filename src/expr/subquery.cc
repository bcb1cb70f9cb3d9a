#include "expr/subquery.h"

#include <cstdint>
#include <format>
#include <vector>

#include <arrow/array.h>

#include "expr/comparison.h"

namespace fluvial::expr {
namespace {

/// Without empty chunks.
Context::Column RunSubquery(std::string_view query, const Context& context) {
  if (!context.run_subquery) {
    Fail(ErrorCode::kInvalidExpression,
         "a subquery is not supported here. List its values, or use it in a DELETE, UPDATE or "
         "MERGE statement of `fluvial sql`.");
  }
  Context::Column column = context.run_subquery(query);
  std::erase_if(column.chunks, [](const ArrayPtr& chunk) { return chunk->length() == 0; });
  return column;
}

}  // namespace

NodePtr MakeScalarSubquery(std::string_view query, const Context& context) {
  const auto [type, chunks] = RunSubquery(query, context);
  if (chunks.empty()) return MakeLiteral(type);
  if (chunks.size() > 1 || chunks[0]->length() > 1) {
    Fail(ErrorCode::kInvalidValue,
         "the subquery ({}) stands for one value, but gives more than one row. Use IN, an "
         "aggregate or LIMIT 1.",
         query);
  }
  if (IsPrimitive(type)) return MakeLiteral(type, ConstantAt(*chunks[0], type, 0));
  return MakeNode({.type = type, .kernel = [value = chunks[0]](Arrays) { return value; }});
}

NodePtr MakeExists(std::string_view query, const Context& context) {
  const auto rows = RunSubquery(std::format("SELECT 1 FROM ({}) LIMIT 1", query), context);
  return MakeLiteral({TypeKind::kBoolean}, std::int64_t{rows.chunks.empty() ? 0 : 1});
}

NodePtr MakeInSubquery(const NodePtr& subject, std::string_view query, const Context& context) {
  const auto [type, chunks] = RunSubquery(query, context);
  return MakeInValues(subject, type, chunks);
}

}  // namespace fluvial::expr

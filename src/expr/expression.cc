#include "expr/expression.h"

#include <set>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>

#include "expr/binder.h"
#include "expr/coercion.h"
#include "expr/evaluator.h"
#include "expr/nested_cast.h"
#include "expr/parser.h"
#include "protocol/arrow_types.h"

namespace fluvial::expr {

Expression Expression::Parse(std::string_view text, Dialect dialect) {
  TokenStream tokens(text, dialect);
  Expression expression = Parse(tokens);
  if (tokens.Peek().kind != TokenKind::kEnd) {
    tokens.FailExpected("an operator or the end (put a name with spaces in backticks)");
  }
  return expression;
}

Expression Expression::Parse(TokenStream& tokens) {
  return Expression(std::make_shared<const Syntax>(ParseExpression(tokens)));
}

std::string Expression::ToSql() const { return expr::ToSql(*root_); }

BoundExpression::BoundExpression(std::shared_ptr<const Node> root) : root_(std::move(root)) {
  std::set<int> columns;
  ForEachColumn(*root_, [&](const Node& column) { columns.insert(column.path[0]); });
  columns_.assign(columns.begin(), columns.end());
}

BoundExpression BoundExpression::Bind(const Expression& expression, const Schema& schema,
                                      const Context& context) {
  return BoundExpression(BindSyntax(expression.root(), schema, context));
}

BoundExpression BoundExpression::BindCondition(const Expression& expression, const Schema& schema,
                                               const Context& context) {
  return BoundExpression(CoerceToCondition(BindSyntax(expression.root(), schema, context)));
}

BoundExpression BoundExpression::AssignedTo(const Field& column, FieldMatching matching) const {
  return BoundExpression(MakeAssignment(root_, column, matching));
}

const Type& BoundExpression::type() const { return root_->type; }

ArrayPtr BoundExpression::Evaluate(const arrow::RecordBatch& batch) const {
  if (batch.num_rows() == 0) return Unwrap(arrow::MakeEmptyArray(ToArrowType(type())));
  return Expand(expr::Evaluate(*root_, &batch), batch.num_rows());
}

ArrayPtr BoundExpression::EvaluateAlone() const {
  return Evaluate(*arrow::RecordBatch::Make(arrow::schema({}), 1, arrow::ArrayVector()));
}

std::shared_ptr<arrow::BooleanArray> BoundExpression::Matches(
    const arrow::RecordBatch& batch) const {
  if (type().kind != TypeKind::kBoolean) {
    Fail(ErrorCode::kBug, "an expression of type {} was used as a condition.", ToString(type()));
  }
  auto truth = std::static_pointer_cast<arrow::BooleanArray>(Evaluate(batch));
  if (truth->null_count() == 0) return truth;
  return std::make_shared<arrow::BooleanArray>(
      truth->length(), Unwrap(arrow::internal::BitmapAnd(
                           arrow::default_memory_pool(), truth->values()->data(), truth->offset(),
                           truth->null_bitmap_data(), truth->offset(), truth->length(), 0)));
}

}  // namespace fluvial::expr

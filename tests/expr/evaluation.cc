#include "evaluation.h"

#include <vector>

#include <arrow/array/concatenate.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "expr/text_conversion.h"
#include "protocol/arrow_types.h"
#include "support/arrays.h"
#include "support/errors.h"

namespace fluvial::expr {

BoundExpression Bound(std::string_view sql, const Schema& schema) {
  return BoundExpression::Bind(Expression::Parse(sql, Dialect::kUser), schema);
}

BatchPtr SlicedBatch(const Schema& schema, std::string_view json_rows) {
  const ArrayPtr rows = ArrayOf(ToArrowType(schema), json_rows);
  const ArrayPtr padded = Unwrap(arrow::Concatenate({rows->Slice(rows->length() / 2), rows, rows}));
  return Unwrap(arrow::RecordBatch::FromStructArray(padded))
      ->Slice(padded->length() - 2 * rows->length(), rows->length());
}

std::string Results(std::string_view sql, const Schema& schema, std::string_view json_rows) {
  const BoundExpression expression = Bound(sql, schema);
  const ArrayPtr values = expression.Evaluate(*SlicedBatch(schema, json_rows));
  Check(values->ValidateFull());
  EXPECT_TRUE(values->type()->Equals(ToArrowType(expression.type()))) << sql;
  std::vector<std::string> texts;
  for (std::int64_t row = 0; row < values->length(); ++row) {
    const Constant value = ConstantAt(*values, expression.type(), row);
    texts.push_back(IsNull(value) ? "null" : ValueToText(expression.type(), value));
  }
  return Join(texts);
}

std::string Result(std::string_view sql) {
  return ToString(Bound(sql).type()) + " " + Results(sql, Type::Struct({}), "[[]]");
}

void ExpectResults(std::initializer_list<Example> examples) {
  for (const auto& [sql, expected] : examples) {
    EXPECT_NO_THROW(EXPECT_EQ(Result(sql), expected) << sql) << sql;
  }
}

void ExpectResults(const Schema& schema, std::string_view json_rows,
                   std::initializer_list<Example> examples) {
  for (const auto& [sql, expected] : examples) {
    EXPECT_NO_THROW(EXPECT_EQ(Results(sql, schema, json_rows), expected) << sql) << sql;
  }
}

void ExpectErrors(ErrorCode code, std::initializer_list<Example> examples) {
  ExpectErrors(code, Type::Struct({}), "[[]]", examples);
}

void ExpectErrors(ErrorCode code, const Schema& schema, std::string_view json_rows,
                  std::initializer_list<Example> examples) {
  for (const Example& example : examples) {
    EXPECT_THAT([&] { Results(example.sql, schema, json_rows); }, Fails(code, example.expected))
        << example.sql;
  }
}

}  // namespace fluvial::expr

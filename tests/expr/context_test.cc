#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include "evaluation.h"
#include "expr/node.h"
#include "support/arrays.h"
#include "support/errors.h"

namespace fluvial::expr {
namespace {

/// For the rows 1, 2 and null of `i`, where every query gives the longs `json_answer`.
void ExpectWithAnswer(std::string_view sql, std::string_view json_answer,
                      std::string_view json_expected) {
  const Context context{.run_subquery = [&](std::string_view) {
    return Context::Column{{TypeKind::kLong},
                           {ArrayOf(arrow::int64(), "[]"), ArrayOf(arrow::int64(), json_answer)}};
  }};
  const Schema schema = Type::Struct({{"i", {TypeKind::kInteger}}});
  const ArrayPtr values =
      BoundExpression::Bind(Expression::Parse(sql, Dialect::kUser), schema, context)
          .Evaluate(*SlicedBatch(schema, "[[1], [2], [null]]"));
  EXPECT_TRUE(values->Equals(ArrayOf(values->type(), json_expected)))
      << sql << " gave " << values->ToString();
}

TEST(Subqueries, FollowTheLogicOfNulls) {
  ExpectWithAnswer("i IN (SELECT x)", "[1, 5]", "[true, false, null]");
  ExpectWithAnswer("i IN ((SELECT x))", "[1, 5]", "[true, false, null]");
  ExpectWithAnswer("i NOT IN (FROM t)", "[1, null]", "[false, null, null]");
  ExpectWithAnswer("i NOT IN (VALUES (1))", "[]", "[true, true, true]");
  ExpectWithAnswer("i + (SELECT x)", "[5]", "[6, 7, null]");
  ExpectWithAnswer("(SELECT x)", "[]", "[null, null, null]");
  ExpectWithAnswer("NOT EXISTS (SELECT x)", "[1]", "[false, false, false]");
  EXPECT_THAT([] { ExpectWithAnswer("(SELECT x)", "[1, 2]", "[]"); },
              Fails(ErrorCode::kInvalidValue, "more than one row"));
}

TEST(Subqueries, KeepTheirTextAsItIs) {
  for (const std::string_view sql :
       {R"(a NOT IN (SELECT {'k': ')'}, $1 FROM t WHERE b LIKE 'x' ESCAPE '\') OR c = '\'')",
        "EXISTS (WITH t AS (SELECT 1) FROM t)", "(SELECT '\\') + 1", "a IN (values, with)"}) {
    EXPECT_EQ(Expression::Parse(sql, Dialect::kUser).ToSql(), sql);
  }
}

TEST(CurrentTime, ComesFromTheContextUnlessAColumnHasTheName) {
  const auto bind = [](std::string_view sql, const Schema& schema = Type::Struct({})) {
    return BoundExpression::Bind(Expression::Parse(sql, Dialect::kUser), schema,
                                 {.now_micros = -1});
  };
  EXPECT_EQ(As<std::int64_t>(bind("now()").root().value), -1);
  EXPECT_EQ(bind("CURRENT_TIMESTAMP").type().kind, TypeKind::kTimestamp);
  EXPECT_EQ(bind("current_date").type().kind, TypeKind::kDate);
  EXPECT_THAT(bind("current_date", Type::Struct({{"current_date", {TypeKind::kLong}}})).columns(),
              testing::ElementsAre(0));
  ExpectErrors(ErrorCode::kInvalidExpression, {{"current_date()", "the current time"}});
}

}  // namespace
}  // namespace fluvial::expr

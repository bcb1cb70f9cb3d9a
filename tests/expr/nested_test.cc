#include <string>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include "evaluation.h"
#include "expr/lexer.h"
#include "expr/literals.h"
#include "expr/values.h"
#include "protocol/arrow_types.h"
#include "support/arrays.h"
#include "support/errors.h"

namespace fluvial::expr {
namespace {

Type TypeOfSql(std::string_view sql) {
  TokenStream tokens(sql, Dialect::kUser);
  Type type = ParseType(tokens);
  EXPECT_EQ(tokens.Peek().kind, TokenKind::kEnd) << sql;
  return type;
}

void ExpectAssigned(std::string_view sql, std::string_view type, FieldMatching matching,
                    const BatchPtr& batch, std::string_view expected) {
  const Field column{"c", TypeOfSql(type)};
  const ArrayPtr values =
      Bound(sql, FromArrowSchema(*batch->schema())).AssignedTo(column, matching).Evaluate(*batch);
  Check(values->ValidateFull());
  EXPECT_TRUE(values->Equals(ArrayOf(ToArrowType(column.type), expected)))
      << sql << " gave " << values->ToString();
}

TEST(ParseType, ReadsEveryTypeAndPrintsItBack) {
  for (const auto& [sql, expected] : std::initializer_list<Example>{
           {"struct<a: int not null comment 'it''s', `b c` text>",
            R"(STRUCT<`a`: INT NOT NULL COMMENT 'it\'s', `b c`: STRING>)"},
           {"map<varchar,array<array<long>>>", "MAP<STRING, ARRAY<ARRAY<BIGINT>>>"},
           {"array<struct<>>", "ARRAY<STRUCT<>>"},
           {"double precision", "DOUBLE"},
           {"timestamp without time zone", "TIMESTAMP_NTZ"},
           {"map<byte,variant>", "MAP<TINYINT, VARIANT>"},
           {"void", "VOID"}}) {
    EXPECT_EQ(TypeToSql(TypeOfSql(sql)), expected);
    EXPECT_EQ(TypeOfSql(expected), TypeOfSql(sql));
  }
}

TEST(ParseType, RefusesDeepNesting) {
  std::string sql;
  for (int i = 0; i < 10'000; ++i) sql += "ARRAY<";
  EXPECT_THAT([&] { TypeOfSql(sql); }, Fails(ErrorCode::kLimitExceeded, "64"));
}

TEST(NestedValues, AreBuiltChosenAndCastForEachRow) {
  ExpectResults(
      TypeOfSql("STRUCT<i INT, a ARRAY<STRING>>"), R"([[1, ["1", null]], [null, null], [3, []]])",
      {
          {"CAST(array(i, 7L) AS STRING)", "[1, 7], [null, 7], [3, 7]"},
          {"CAST(struct(i, NULL AS n, a) AS STRING)",
           "{1, null, [1, null]}, {null, null, null}, {3, null, []}"},
          {"CAST(map('k', i, 'l', 0) AS STRING)",
           "{k -> 1, l -> 0}, {k -> null, l -> 0}, {k -> 3, l -> 0}"},
          {"CAST(if(i > 1, struct(i), NULL) AS STRING)", "null, null, {3}"},
          {"CAST(coalesce(a::array<int>, array(0.5)) AS STRING)", "[1.0, null], [0.5], []"},
          {"CAST(CASE WHEN i = 1 THEN map() WHEN i = 3 THEN map(i, a) END AS STRING)",
           "{}, null, {3 -> []}"},
          {"CAST(array() AS STRING)", "[], [], []"},
          {"named_struct('a b', i).`a b`", "1, null, 3"},
          {"NULL::struct<a: map<int, int>>", "null, null, null"},
          {"if(i = 1, NULL::variant, NULL)", "null, null, null"},
      });
}

TEST(NestedValues, RefuseBadKeysAndShapes) {
  ExpectErrors(ErrorCode::kInvalidValue,
               {{"map(1, 2, 1, 3)", "'1' twice"}, {"map(NULL, 1)", "cannot be null"}});
  ExpectErrors(ErrorCode::kInvalidExpression,
               {
                   {"map(1)", "pairs"},
                   {"named_struct(1, 2)", "must be a string"},
                   {"if(TRUE, struct(1 AS a), struct(1 AS b))", "do not go together"},
                   {"struct(1, 2)::struct<a: int>", "same number of fields"},
               });
}

TEST(AssignedTo, MatchesFieldsAtEveryDepth) {
  using enum FieldMatching;
  const BatchPtr batch = SlicedBatch(TypeOfSql("STRUCT<s ARRAY<STRUCT<a INT, b STRING>>>"),
                                     R"([[[[1, "2"], null]], [null], [[[3, null]]]])");
  ExpectAssigned("s", "ARRAY<STRUCT<B INT, a LONG>>", kByName, batch,
                 "[[[2, 1], null], null, [[null, 3]]]");
  ExpectAssigned("s", "ARRAY<STRUCT<b INT, a LONG>>", kByPosition, batch,
                 "[[[1, 2], null], null, [[3, null]]]");
  ExpectAssigned("s[0]", "STRUCT<n ARRAY<INT>, a INT, b INT>", kByNameOrNull, batch,
                 "[[null, 1, 2], null, [null, 3, null]]");
  ExpectAssigned("map('1', NULL)", "MAP<INT, STRUCT<a INT>>", kByName, batch,
                 "[[[1, null]], [[1, null]], [[1, null]]]");
  ExpectAssigned("NULL", "VARIANT", kByName, batch, "[null, null, null]");
  ExpectAssigned("NULL", "VOID", kByName, batch, "[null, null, null]");
}

TEST(AssignedTo, IgnoresWhatLiesUnderANull) {
  const auto under_null = [](std::string_view type, std::string_view json) {
    const auto data = ArrayOf(ToArrowType(TypeOfSql(type)), json)->data()->Copy();
    data->buffers[0] = arrow::Buffer::FromString("\x05");
    data->null_count = 1;
    return arrow::RecordBatch::Make(arrow::schema({arrow::field("x", data->type)}), 3, {data});
  };
  ExpectAssigned("x", "ARRAY<INT>", FieldMatching::kByName,
                 under_null("ARRAY<STRING>", R"([["1"], ["bad"], ["3"]])"), "[[1], null, [3]]");
  ExpectAssigned("x", "STRUCT<a ARRAY<INT>>", FieldMatching::kByName,
                 under_null("STRUCT<a ARRAY<STRING>>", R"([[["1"]], [["bad"]], [["3"]]])"),
                 "[[[1]], null, [[3]]]");
}

TEST(AssignedTo, NamesTheColumnThatDoesNotFit) {
  const auto assign = [](std::string_view sql) {
    return [sql] {
      ExpectAssigned(sql, "STRUCT<a BYTE>", FieldMatching::kByName,
                     SlicedBatch(Type::Struct({}), "[[]]"), "[]");
    };
  };
  EXPECT_THAT(assign("struct(1 AS a, 2 AS b)"), Fails(ErrorCode::kSchemaMismatch, "'c'", "'b'"));
  EXPECT_THAT(assign("struct()"), Fails(ErrorCode::kSchemaMismatch, "missing field 'a'"));
  EXPECT_THAT(assign("struct(array(1) AS a)"), Fails(ErrorCode::kSchemaMismatch, "'c.a'"));
  EXPECT_THAT(assign("struct(300 AS a)"), Fails(ErrorCode::kInvalidValue, "'c.a'", "300"));
}

TEST(Maps, AreJoinedThoughTheNullsOfTheirKeysAreUncounted) {
  const Schema schema = Type::Struct({{"m", Type::Map({TypeKind::kLong}, {TypeKind::kInteger})}});
  for (const std::string_view sql : {"array(m, m)[1][1]", "coalesce(m, map(1L, 2))[1]"}) {
    const BatchPtr batch = SlicedBatch(schema, "[[[[1, 2]]], [null]]");
    // As Arrow's cast leaves the keys of a widened column.
    arrow::ArrayData& keys = *batch->column_data(0)->child_data[0]->child_data[0];
    keys.buffers[0] = nullptr;
    keys.null_count = arrow::kUnknownNullCount;
    const ArrayPtr values = Bound(sql, schema).Evaluate(*batch);
    EXPECT_EQ(Reader(*values).Get<std::int64_t>(0), 2) << sql;
  }
}

}  // namespace
}  // namespace fluvial::expr

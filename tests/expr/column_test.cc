#include <arrow/array.h>
#include <gmock/gmock.h>

#include "evaluation.h"
#include "support/arrays.h"
#include "support/errors.h"

namespace fluvial::expr {
namespace {

using enum TypeKind;

Schema DottedSchema() {
  return Type::Struct({{"Depth", {kInteger}},
                       {"a.b", {kInteger}},
                       {"a", Type::Struct({{"B", {kInteger}}})},
                       {"城市", {kString}},
                       {"nothing", {kVoid}}});
}

TEST(Names, MatchInAnyLetterCaseAndKeepQuotedDots) {
  ExpectResults(DottedSchema(), R"([[1, 2, [3], "北京", null]])",
                {
                    {"depth", "1"},
                    {"`a.b`", "2"},
                    {"\"A.B\"", "2"},
                    {"A.b", "3"},
                    {"a['b']", "3"},
                    {"城市 = '北京'", "true"},
                    {"nothing IS NULL AND (nothing = 1) IS NULL", "true"},
                });
}

TEST(Names, ThatDoNotExistAreRefusedWithAHint) {
  ExpectErrors(ErrorCode::kColumnNotFound, DottedSchema(), "[]",
               {
                   {"dept = 1", "no column 'dept'. Choose from: 'Depth'"},
                   {"a.c = 1", "no column 'c'. Choose from: 'B'"},
                   {"城市 = \"Paris\"", "for text use single quotes: 'Paris'"},
               });
}

TEST(Columns, AreListedOnceAndFoundInAnyOrder) {
  const BoundExpression sum = Bound("a.b + depth + a.b", DottedSchema());
  EXPECT_THAT(sum.columns(), testing::ElementsAre(0, 2));
  const auto batch =
      BatchOf({arrow::field("a", arrow::struct_({arrow::field("B", arrow::int32())})),
               arrow::field("Depth", arrow::int32())},
              "[[[10], 1]]");
  EXPECT_TRUE(sum.Evaluate(*batch)->Equals(ArrayOf(arrow::int32(), "[21]")));
}

TEST(Columns, OfAnotherTypeThanTheSchemasAreNotRead) {
  const auto batch = BatchOf({arrow::field("Depth", arrow::int8())}, "[[1]]");
  EXPECT_THAT([&] { Bound("depth", DottedSchema()).Evaluate(*batch); },
              Fails(ErrorCode::kBug, "'Depth' came as int8"));
}

TEST(Fields, OfANullStructAreNullWhateverLiesBeneath) {
  const auto validity = ArrayOf(arrow::boolean(), "[true, false, true]")->data()->buffers[1];
  const ArrayPtr parent = Unwrap(arrow::StructArray::Make({ArrayOf(arrow::int32(), "[1, 2, 3]")},
                                                          std::vector<std::string>{"B"}, validity));
  const auto batch =
      arrow::RecordBatch::Make(arrow::schema({arrow::field("a", parent->type())}), 3, {parent});
  EXPECT_TRUE(Bound("a.b", DottedSchema())
                  .Evaluate(*batch->Slice(1))
                  ->Equals(ArrayOf(arrow::int32(), "[null, 3]")));
}

Schema CollectionSchema() {
  return Type::Struct({{"list", Type::Array({kInteger})},
                       {"map", Type::Map({kString}, Type::Struct({{"x", {kLong}}}))},
                       {"i", {kInteger}}});
}

constexpr std::string_view kCollections = R"([
    [[1, 2],    [["a", [10]], ["b", [20]]], 1],
    [null,      null,                       0],
    [[3, null], [["b", null]],              0],
    [[4],       [],                         null]])";

TEST(Collections, GiveTheirElements) {
  ExpectResults(CollectionSchema(), kCollections,
                {
                    {"list[i]", "2, null, 3, null"},
                    {"element_at(list, 1)", "1, null, 3, 4"},
                    {"element_at(list, -1)", "2, null, null, 4"},
                    {"size(list) > 1 AND list[1] = 2", "true, null, null, false"},
                    {"map['b'].x", "20, null, null, null"},
                    {"map.a.x", "10, null, null, null"},
                    {"element_at(map, 'A') IS NULL", "true, true, true, true"},
                    {"size(map)", "2, null, 1, 0"},
                    {"array_contains(list, 2)", "true, null, null, false"},
                    {"array_contains(list, 3.0)", "false, null, true, false"},
                    {"array_contains(list, i)", "true, null, null, null"},
                    {"size(if(i = 1, NULL, list))", "null, null, 2, 1"},
                    {"coalesce(map.c, map.b).x", "20, null, null, null"},
                });
}

TEST(Collections, FailForAnIndexOutsideTheArray) {
  ExpectErrors(ErrorCode::kInvalidValue, CollectionSchema(), kCollections,
               {
                   {"list[1]", "index 1 is outside an array of 1 elements"},
                   {"list[-1]", "index -1"},
                   {"element_at(list, 0)", "the first is 1"},
               });
}

TEST(Collections, RefuseWhatTheirTypesDoNotAllow) {
  ExpectErrors(ErrorCode::kInvalidExpression, CollectionSchema(), kCollections,
               {
                   {"map = map", "maps and variants have no order"},
                   {"least(list, list)", "comparing values of type array<integer>"},
                   {"map[1]", "single quotes"},
                   {"i.x", "expected a struct or a map"},
               });
}

TEST(CharFields, AreComparedAsIfPaddedWithSpaces) {
  const auto declared = [](const std::string& name, const std::string& json) {
    return Field{name, {kString}, true, {{"__CHAR_VARCHAR_TYPE_STRING", json}}};
  };
  const Schema schema = Type::Struct({declared("c3", "\"char(3)\""), declared("c4", "\"char(4)\""),
                                      declared("v", "\"varchar(3)\"")});
  ExpectResults(schema, R"([["é  ", "é   ", "é  "], ["é", "éa  ", "é"]])",
                {
                    {"c3 = 'é'", "true, true"},
                    {"'é     ' <> c3", "false, false"},
                    {"c4 IN ('é', NULL)", "true, null"},
                    {"c3 = c4", "true, false"},
                    {"v = 'é'", "false, true"},
                });
}

TEST(Collations, AreRefusedWhereTheyWouldChangeTheResult) {
  const auto collated = [](const std::string& name, const Type& type, const std::string& json) {
    return Field{name, type, true, {{"__COLLATIONS", json}}};
  };
  const Field name = collated("name", {kString}, R"({"name": "spark.UTF8_LCASE"})");
  const Schema schema =
      Type::Struct({name,
                    collated("plain", {kString}, R"({"plain": "spark.UTF8_BINARY"})"),
                    collated("tags", Type::Array({kString}), R"({"tags.element": "icu.de_DE"})"),
                    {"s", Type::Struct({name})}});
  for (const std::string_view sql :
       {"name = 'a'", "name IN ('a')", "name LIKE 'a%'", "startswith(name, 'a')", "s.name < 'a'",
        "coalesce(name, '') || 'x' = plain", "tags[0] = 'a'", "array_contains(tags, 'a')"}) {
    EXPECT_THAT([&] { Bound(sql, schema); }, Fails(ErrorCode::kUnsupportedFeature, "`collations`"))
        << sql;
  }
  ExpectResults(schema, R"([["A", "a", [], null]])",
                {
                    {"name IS NULL", "false"},
                    {"length(name) = 1", "true"},
                    {"name::binary = 'a'", "false"},
                    {"plain = 'a'", "true"},
                });
}

}  // namespace
}  // namespace fluvial::expr

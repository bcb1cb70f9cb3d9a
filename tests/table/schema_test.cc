#include "protocol/schema.h"

#include <filesystem>

#include <arrow/util/key_value_metadata.h>

#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;
using arrow::field;
using testing::ElementsAre;
using testing::HasSubstr;

const WriteOptions kMerge{.schema_mode = SchemaMode::kMerge};

class Schemas : public TableTest {
 protected:
  std::string Columns() const { return ToString(Internals::SchemaOf(Open().Latest())); }

  void Append(const ArrowTypePtr& type, std::string_view values, const WriteOptions& options = {}) {
    const ArrayPtr x = ArrayOf(type, values);
    const ArrayPtr id = Unwrap(arrow::MakeArrayOfNull(arrow::int64(), x->length()));
    table_.Write(
        Internals::MakeStream(arrow::RecordBatch::Make(
            arrow::schema({field("id", id->type()), field("x", type)}), x->length(), {id, x})),
        options);
  }

  void ExpectValues(const ArrowTypePtr& type, std::string_view values) const {
    const ArrayPtr found = Collect(Open().Latest().Scan())->GetColumnByName("x");
    EXPECT_TRUE(found->Equals(ArrayOf(type, values)))
        << found->type()->ToString() << found->ToString();
  }

  /// Changes the second column as another engine might have declared it.
  void EditColumn(const Json& changes) const {
    EditCommit(0, "metaData", [&](Json& metadata) {
      Json schema = Json::parse(metadata["schemaString"].get<std::string>());
      schema["fields"][1].update(changes);
      metadata["schemaString"] = schema.dump();
    });
  }

  void SetProtocol(const char* json) const {
    EditCommit(0, "protocol", [&](Json& protocol) { protocol = Json::parse(json); });
  }
};

TEST_F(Schemas, ColumnsMatchByNameInAnyOrderAndCase) {
  table_.Write(Rows({field("id", arrow::int64()), field("Depth", arrow::int32())}, "[[1, 1]]"));
  table_.Write(Rows({field("DEPTH", arrow::int32()), field("id", arrow::int64())}, "[[2, 2]]"));
  table_.Write(IdRows({3}), ReplaceWhere("depth = 1 OR depth IS NULL"));
  EXPECT_EQ(Columns(), "struct<id: long, Depth: integer>");
  EXPECT_EQ(ColumnTexts(table_.Latest().Scan({.columns = Texts{"depth"}}), "Depth"),
            (Texts{"2", "null"}));
}

TEST_F(Schemas, NamesThatDifferOnlyInCaseAreRefused) {
  const arrow::FieldVector twins = {field("id", arrow::int64()), field("ID", arrow::int64())};
  EXPECT_THAT([&] { table_.Write(Rows(twins, "[]")); }, Fails(kInvalidSchema, "'id'", "'ID'"));
  EXPECT_THAT([&] { Append(arrow::struct_(twins), "[]"); }, Fails(kInvalidSchema, "'x.ID'"));
  table_.Write(IdRows({1}));
  EXPECT_THAT([&] { table_.Write(Rows(twins, "[]"), kMerge); }, Fails(kSchemaMismatch, "twice"));
}

TEST_F(Schemas, AnExtraColumnOrNestedFieldIsRefusedByName) {
  Append(arrow::list(arrow::struct_({field("a", arrow::int32())})), "[]");
  EXPECT_THAT([&] { table_.Write(IdRows({1}, "a")); },
              Fails(kSchemaMismatch, "'p'", "--merge-schema"));
  EXPECT_THAT([&] { table_.Write(IdRows({1}, "a"), kOverwrite); }, Fails(kSchemaMismatch, "'p'"));
  EXPECT_THAT([&] { Append(arrow::list(arrow::struct_({field("b", arrow::int32())})), "[]"); },
              Fails(kSchemaMismatch, "'x.element.b'"));
}

TEST_F(Schemas, NothingIsCastSilently) {
  struct Case {
    ArrowTypePtr table;
    ArrowTypePtr rows;
    const char* values;
    ErrorCode code;
  };
  const ArrowTypePtr instant = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  for (const Case& each : std::vector<Case>{
           {arrow::int64(), arrow::date32(), "[1]", kSchemaMismatch},
           {arrow::int32(), arrow::utf8(), R"(["abc"])", kSchemaMismatch},
           {arrow::int64(), arrow::float64(), "[1.5]", kSchemaMismatch},
           {arrow::float32(), arrow::float64(), "[0.1]", kSchemaMismatch},
           {arrow::utf8(), arrow::int64(), "[1]", kSchemaMismatch},
           {arrow::decimal128(2, 1), arrow::decimal128(5, 2), R"(["1.10"])", kSchemaMismatch},
           {instant, arrow::timestamp(arrow::TimeUnit::MICRO), "[1]", kSchemaMismatch},
           {arrow::list(arrow::int32()), arrow::int32(), "[1]", kSchemaMismatch},
           {arrow::int32(), arrow::int64(), "[2147483648]", kInvalidValue},
           {arrow::int64(), arrow::uint64(), "[9223372036854775808]", kInvalidValue},
           {arrow::float64(), arrow::int64(), "[9007199254740993]", kInvalidValue},
           {arrow::decimal128(4, 2), arrow::int32(), "[100]", kInvalidValue},
           {instant, arrow::timestamp(arrow::TimeUnit::SECOND, "UTC"), "[9223372036854775]",
            kInvalidValue}}) {
    SCOPED_TRACE(each.rows->ToString() + " into " + each.table->ToString());
    std::filesystem::remove_all(path_);
    Append(each.table, "[]");
    EXPECT_THAT([&] { Append(each.rows, each.values, kMerge); }, Fails(each.code, "'x'"));
    EXPECT_EQ(table_.Latest().version(), 0);
  }
}

TEST_F(Schemas, IntegersThatFitAreStoredInTheTablesType) {
  Append(arrow::int16(), "[1]");
  Append(arrow::int64(), "[-32768, null]");
  Append(arrow::uint64(), "[32767]");
  ExpectValues(arrow::int16(), "[1, -32768, null, 32767]");
}

TEST_F(Schemas, NotNullIsTheTablesWhateverTheRowsDeclare) {
  table_.Write(Rows({field("id", arrow::int64(), false), field("p", arrow::utf8())}, "[]"));
  table_.Write(IdRows({1}), kOverwrite);
  EXPECT_THAT(
      [&] { table_.Write(Rows({field("id", arrow::int64())}, "[[2], [null]]"), kOverwrite); },
      Fails(kConstraintViolated, "'id'", "NOT NULL"));
  EXPECT_THAT([&] { table_.Write(Rows({field("p", arrow::utf8())}, R"([["a"]])")); },
              Fails(kConstraintViolated, "'id'"));
  EXPECT_EQ(ReadIds(), Ids{1});
  table_.Write(Rows({field("id", arrow::int64())}, "[[null]]"),
               {.mode = WriteMode::kOverwrite, .schema_mode = SchemaMode::kOverwrite});
  EXPECT_EQ(ColumnTexts(table_.Latest().Scan(), "id"), Texts{"null"});
}

TEST_F(Schemas, ARequiredFieldOfANullableStructIsNoNotNull) {
  const auto type = [](bool nullable) {
    return arrow::struct_({field("a", arrow::int32(), nullable),
                           field("l", arrow::list(field("element", arrow::int32(), nullable)))});
  };
  Append(type(false), "[]");
  Append(type(true), "[null, [1, null], [2, [3]]]");
  Append(type(true), "[[null, []]]");
  EXPECT_THAT([&] { Append(type(true), "[[1, [2, null]]]"); },
              Fails(kConstraintViolated, "'x.l.element'"));
}

TEST_F(Schemas, MergingAddsNestedFieldsThatOldRowsReadAsNull) {
  const auto a = field("a", arrow::int32());
  const auto b = field("b", arrow::utf8());
  for (const char* mapping : {"none", "name", "id"}) {
    std::filesystem::remove_all(path_);
    Append(arrow::struct_({a}), "[null, [null], [1]]",
           {.properties = {{"delta.columnMapping.mode", mapping}}});
    Append(arrow::struct_({b->WithNullable(false)}), R"([["new"]])", kMerge);
    ExpectValues(arrow::struct_({a, b}), R"([null, [null, null], [1, null], [null, "new"]])");
    // Rewriting keeps a null struct apart from a struct of nulls.
    table_.Write(IdRows({}), ReplaceWhere("x.a = 1"));
    ExpectValues(arrow::struct_({a, b}), R"([[null, "new"], null, [null, null]])");
  }
}

TEST_F(Schemas, MergingReachesIntoMapsAndRaisesTheProtocolWithANotice) {
  const auto a = field("a", arrow::int32());
  const auto local = field("t", arrow::timestamp(arrow::TimeUnit::MICRO));
  Append(arrow::map(arrow::utf8(), arrow::struct_({a})), R"([[["k", [1]]]])");
  const auto wider = arrow::map(arrow::utf8(), arrow::struct_({a, local}));
  const CommitResult result =
      table_.Write(Rows({field("x", wider)}, R"([[[["k", [2, 5]]]]])"), kMerge);
  ExpectValues(wider, R"([[["k", [1, null]]], [["k", [2, 5]]]])");
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr("timestampNtz")));
  EXPECT_EQ(
      Actions(1, "protocol")[0],
      Json::parse(R"({"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["timestampNtz"],
                                                       "writerFeatures":["appendOnly","invariants","timestampNtz"]})"));
}

TEST_F(Schemas, OverwritingTheSchemaReplacesPartitioningAndKeepsOldVersions) {
  table_.Write(IdRows({1}, "a"), {.partition_by = Texts{"p"}, .properties = {{"owner", "sales"}}});
  Append(arrow::date32(), "[5]",
         {.mode = WriteMode::kOverwrite, .schema_mode = SchemaMode::kOverwrite});
  EXPECT_EQ(Columns(), "struct<id: long, x: date>");
  EXPECT_EQ(table_.Latest().partition_columns(), Texts{});
  EXPECT_EQ(table_.Latest().properties().at("owner"), "sales");
  EXPECT_EQ(Actions(1, "metaData")[0]["id"], Actions(0, "metaData")[0]["id"]);
  EXPECT_EQ(ColumnTexts(table_.AtVersion(0).Scan(), "p"), Texts{"a"});
}

TEST_F(Schemas, UnsignedIntegersAreWidened) {
  table_.Write(Rows({field("a", arrow::uint8()), field("b", arrow::uint16()),
                     field("c", arrow::uint32()), field("d", arrow::uint64())},
                    "[[200, 65535, 4294967295, 9223372036854775808]]"));
  EXPECT_EQ(Columns(), "struct<a: short, b: integer, c: long, d: decimal(20,0)>");
  EXPECT_EQ(
      Collect(
          table_.Latest().Scan(
              {.filter = "a = 200 AND b = 65535 AND c = 4294967295 AND d = 9223372036854775808"}))
          ->num_rows(),
      1);
}

TEST_F(Schemas, AnEncodingIsNoType) {
  for (const ArrowTypePtr& type :
       {arrow::dictionary(arrow::int8(), arrow::utf8()), arrow::large_utf8(), arrow::utf8_view()}) {
    for (const Texts& partitioning : {Texts{}, Texts{"x"}}) {
      std::filesystem::remove_all(path_);
      Append(type, R"(["b", "b", "a", null])", {.partition_by = partitioning});
      ExpectValues(arrow::utf8(), R"(["b", "b", "a", null])");
      EXPECT_EQ(FilesOpenedBy("x > 'b'"), 0);
    }
  }
}

TEST_F(Schemas, EveryKindOfListIsAnArray) {
  for (const ArrowTypePtr& type :
       {arrow::large_list(arrow::uint8()), arrow::fixed_size_list(arrow::int16(), 2),
        arrow::list_view(arrow::int16())}) {
    const BatchPtr rows = BatchOf({field("x", type)}, "[[[9, 9]], [null], [[1, 2]], [[9, 9]]]");
    table_.Write(Internals::MakeStream(rows->Slice(1, 2)), kOverwrite);
    ExpectValues(arrow::list(field("element", arrow::int16())), "[null, [1, 2]]");
  }
}

TEST_F(Schemas, TimestampsBecomeMicrosecondsRoundedDown) {
  Append(arrow::timestamp(arrow::TimeUnit::SECOND, "+02:00"), R"(["1970-01-01T12:00:00+02:00"])");
  Append(arrow::timestamp(arrow::TimeUnit::MILLI, "Asia/Tokyo"), "[1]");
  Append(arrow::timestamp(arrow::TimeUnit::NANO, "UTC"), "[1999, -1, null]");
  ExpectValues(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), "[36000000000, 1000, 1, -1, null]");
  EXPECT_THAT(Actions(2, "add")[0]["stats"].get<std::string>(),
              HasSubstr("1969-12-31T23:59:59.999999Z"));
  EXPECT_EQ(Actions(0, "protocol")[0]["minReaderVersion"], 1);

  Append(arrow::timestamp(arrow::TimeUnit::NANO), R"(["1970-01-01T12:00:00"])",
         {.mode = WriteMode::kOverwrite, .schema_mode = SchemaMode::kOverwrite});
  ExpectValues(arrow::timestamp(arrow::TimeUnit::MICRO), "[43200000000]");
  EXPECT_EQ(Actions(3, "protocol")[0]["readerFeatures"], Json::array({"timestampNtz"}));
}

TEST_F(Schemas, NullsOfNoTypeAreVoidUntilTheyGetOne) {
  Append(arrow::null(), "[null]");
  EXPECT_EQ(Columns(), "struct<id: long, x: void>");
  EXPECT_THAT([&] { Append(arrow::utf8(), R"(["a"])"); }, Fails(kSchemaMismatch, "--merge-schema"));
  Append(arrow::utf8(), R"(["a"])", kMerge);
  Append(arrow::null(), "[null]", kMerge);
  ExpectValues(arrow::utf8(), R"([null, "a", null])");
}

TEST_F(Schemas, VoidCannotBeAllThatIsStored) {
  EXPECT_THAT([&] { Append(arrow::list(arrow::null()), "[[]]"); },
              Fails(kInvalidSchema, "'x'", "void"));
  EXPECT_THAT([&] { Append(arrow::struct_({field("v", arrow::null())}), "[null]"); },
              Fails(kInvalidSchema, "'x'"));
  EXPECT_THAT([&] { table_.Write(Rows({field("v", arrow::null())}, "[[null]]")); },
              Fails(kInvalidSchema, "void"));
  EXPECT_FALSE(table_.Exists());
}

TEST_F(Schemas, WhatDeltaCannotStoreIsRefusedByName) {
  EXPECT_THAT([&] { Append(arrow::duration(arrow::TimeUnit::SECOND), "[]"); },
              Fails(kInvalidSchema, "'x'", "duration"));
  EXPECT_THAT([&] { Append(arrow::decimal256(40, 0), "[]"); }, Fails(kInvalidSchema, "'x'"));
  ArrowTypePtr deep = arrow::int32();
  for (int depth = 0; depth < kMaxTypeDepth; ++depth) deep = arrow::struct_({field("a", deep)});
  EXPECT_THAT([&] { Append(arrow::list(deep), "[]"); }, Fails(kLimitExceeded, "64"));
  Append(deep, "[null]");
  EXPECT_EQ(Collect(Open().Latest().Scan())->num_rows(), 1);
}

TEST_F(Schemas, TextThatIsNotUtf8IsRefusedEvenWhereNeighboursCompleteIt) {
  auto halves = ArrayOf(arrow::utf8(), R"(["é", ""])")->data()->Copy();
  halves->buffers[1] = arrow::Buffer::FromVector(std::vector<std::int32_t>{0, 1, 2});
  const BatchPtr rows =
      arrow::RecordBatch::Make(arrow::schema({field("x", arrow::utf8())}), 2, {halves});
  EXPECT_THAT([&] { table_.Write(Internals::MakeStream(rows)); },
              Fails(kInvalidValue, "'x'", "UTF-8"));
}

TEST_F(Schemas, NamesThatSparkCannotAlterGetOneNotice) {
  const arrow::FieldVector fields = {field("unit price (€)", arrow::int32()),
                                     field("城市", arrow::utf8())};
  EXPECT_THAT(table_.Write(Rows(fields, "[]")).notices,
              ElementsAre(HasSubstr("delta.columnMapping.mode=name")));
  EXPECT_TRUE(table_.Write(Rows(fields, R"([[1, "a"]])")).notices.empty());
}

TEST_F(Schemas, ColumnMappingStoresPhysicalNamesAndCanBeSwitchedOn) {
  table_.Write(IdRows({1}, "a"), kByP);
  Append(arrow::int32(), "[5]",
         {.schema_mode = SchemaMode::kMerge, .properties = {{"delta.columnMapping.mode", "name"}}});
  table_.Write(Rows({field("later", arrow::int32())}, "[[6]]"), kMerge);
  EXPECT_EQ(ReadIds("p = 'a'"), Ids{1});
  EXPECT_EQ(ColumnTexts(Open().Latest().Scan(), "later"), (Texts{"null", "null", "6"}));
  EXPECT_THAT(Actions(2, "add")[0]["stats"].get<std::string>(), HasSubstr(R"("minValues":{"col-)"));
  EXPECT_EQ(table_.Latest().properties().at("delta.columnMapping.maxColumnId"), "4");
  EXPECT_THAT(
      [&] { table_.Write(IdRows({}), {.properties = {{"delta.columnMapping.mode", "none"}}}); },
      Fails(kInvalidArgument, "none to name"));
}

using Features = Schemas;

TEST_F(Features, AnUnknownReaderFeatureBlocksAllAndAWriterFeatureOnlyWrites) {
  table_.Write(IdRows({1}));
  SetProtocol(R"({"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["futureThing"]})");
  EXPECT_EQ(ReadIds(), Ids{1});
  EXPECT_THAT([&] { table_.Write(IdRows({2})); }, Fails(kUnsupportedFeature, "futureThing"));
  EXPECT_THAT([&] { table_.Begin({.app_version = AppVersion{"job", 1}}).Commit(); },
              Fails(kUnsupportedFeature));
  EXPECT_THAT([&] { table_.Checkpoint(); }, Fails(kUnsupportedFeature, "futureThing"));
  SetProtocol(
      R"({"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["futureThing"],"writerFeatures":["futureThing"]})");
  EXPECT_THAT([&] { ReadIds(); }, Fails(kUnsupportedFeature, "futureThing"));
  EXPECT_THAT([&] { table_.Write(IdRows({2})); }, Fails(kUnsupportedFeature, "futureThing"));
}

TEST_F(Features, AFormulaThatCannotBeEvaluatedBlocksWrites) {
  Append(arrow::int64(), "[1]");
  SetProtocol(R"({"minReaderVersion":1,"minWriterVersion":4})");
  EditColumn({{"metadata", {{"delta.generationExpression", "no_such_function(id)"}}}});
  EXPECT_THAT([&] { table_.Write(IdRows({2})); },
              Fails(kUnsupportedFeature, "no_such_function", "'x'"));
}

TEST_F(Features, AppendOnlyRefusesEveryOverwrite) {
  table_.Write(IdRows({1}), {.properties = {{"delta.appendOnly", "TRUE"}}});
  table_.Write(IdRows({2}));
  EXPECT_THAT([&] { table_.Write(IdRows({3}), kOverwrite); },
              Fails(kAppendOnly, "delta.appendOnly"));
  EXPECT_THAT([&] { table_.Write(IdRows({1}), ReplaceWhere("id = 1")); }, Fails(kAppendOnly));
}

TEST_F(Features, ConstraintsInvariantsAndLengthsAreEnforced) {
  Append(arrow::utf8(), "[]");
  EditColumn({{"metadata",
               {{"delta.invariants", R"({"expression":{"expression":"x <> \"no\""}})"},
                {"__CHAR_VARCHAR_TYPE_STRING", "varchar(3)"}}}});
  const auto set_check = [&](const char* sql) {
    EditCommit(0, "metaData",
               [&](Json& metadata) { metadata["configuration"]["delta.constraints.lower"] = sql; });
  };
  set_check("x = lower(x)");
  EXPECT_THAT([&] { Append(arrow::utf8(), R"(["a", "B"])"); },
              Fails(kConstraintViolated, "'lower'", "'x' = 'B'"));
  EXPECT_THAT([&] { Append(arrow::utf8(), "[null]"); }, Fails(kConstraintViolated));
  EXPECT_THAT([&] { Append(arrow::utf8(), R"(["no"])"); }, Fails(kConstraintViolated, "invariant"));
  EXPECT_THAT([&] { Append(arrow::utf8(), R"(["long"])"); }, Fails(kConstraintViolated, "length"));
  Open().Begin().Write(Rows({field("x", arrow::utf8())}, R"([["ééé"]])"));
  set_check("luhn_check(x)");
  EXPECT_THAT([&] { Append(arrow::utf8(), R"(["a"])"); }, Fails(kUnsupportedFeature, "luhn_check"));
}

TEST_F(Features, AFileOfAnotherTypeIsRefusedNotMisread) {
  Append(arrow::date32(), "[1]");
  EditColumn({{"type", "long"}});
  EXPECT_THAT([&] { Collect(Open().Latest().Scan()); },
              Fails(kCorruptData, "'x' is date", ".parquet"));
  EditColumn({{"metadata", {{"delta.typeChanges", {{{"fromType", "date"}, {"toType", "long"}}}}}}});
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kUnsupportedFeature, "typeWidening"));
}

TEST_F(Features, AShreddedVariantIsRefusedByNameAndTheOtherColumnsStillRead) {
  table_.Write(Rows({field("id", arrow::int64()),
                     field("x", arrow::struct_({field("metadata", arrow::binary()),
                                                field("value", arrow::binary()),
                                                field("typed_value", arrow::int64())}))},
                    R"([[1, ["\u0001\u0000\u0000", null, 7]]])"));
  EditColumn({{"type", "variant"}});
  EXPECT_THAT([&] { Collect(Open().Latest().Scan()); },
              Fails(kUnsupportedFeature, "variantShredding", "'x'"));
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(Features, AVariantIsWrittenAndMayBeMissing) {
  const auto parts =
      arrow::struct_({field("value", arrow::binary()), field("metadata", arrow::binary())});
  table_.Write(
      Rows({field("id", arrow::int64()),
            field("x", parts, true,
                  arrow::key_value_metadata({"ARROW:extension:name"}, {"arrow.parquet.variant"}))},
           R"([[1, ["v", "m"]], [2, null]])"));
  table_.Write(IdRows({3}));
  EXPECT_EQ(Columns(), "struct<id: long, x: variant>");
  EXPECT_EQ(Actions(0, "protocol")[0]["readerFeatures"], Json::array({"variantType"}));
  ExpectValues(arrow::struct_({field("metadata", arrow::binary(), false),
                               field("value", arrow::binary(), false)}),
               R"([["m", "v"], null, null])");
}

}  // namespace
}  // namespace fluvial

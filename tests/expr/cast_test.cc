#include <gmock/gmock.h>

#include "evaluation.h"

namespace fluvial::expr {
namespace {

TEST(Cast, TruncatesToIntegersAndRoundsToDecimals) {
  ExpectResults({
      {"-1.9::int", "integer -1"},
      {"127.9D::tinyint", "byte 127"},
      {"-1.25::decimal(2,1)", "decimal(2,1) -1.3"},
      {"2.675D::decimal(3,2)", "decimal(3,2) 2.68"},
      {"12::decimal(4,2)", "decimal(4,2) 12.00"},
      {"16777217::float", "float 1.6777216E7"},
      {"12345678901234567.89::double", "double 1.2345678901234568E16"},
      {"0.5::boolean", "boolean true"},
      {"256::boolean", "boolean true"},
      {"TRUE::decimal(2,1)", "decimal(2,1) 1.0"},
      {"NULL::date", "date null"},
  });
}

TEST(Cast, ReadsTheSpellingsThatSparkDoes) {
  ExpectResults({
      {"' +12\t'::int", "integer 12"},
      {"'1e2'::decimal(5,1)", "decimal(5,1) 100.0"},
      {"'-inf'::double", "double -Infinity"},
      {"'1.5f'::float", "float 1.5"},
      {"'1e999'::double", "double Infinity"},
      {"'-1e-999'::double", "double -0.0"},
      {"'No'::boolean", "boolean false"},
      {"'2024-3'::date", "date 2024-03-01"},
      {"'2024-03-01T23:00:00-05:00'::date", "date 2024-03-01"},
      {"'2024'::timestamp", "timestamp 2024-01-01 00:00:00"},
      {"'2024-03-01 1:2:3'::timestamp", "timestamp 2024-03-01 01:02:03"},
      {"'2024-03-01 10:00:00.1234567+02:00'::timestamp", "timestamp 2024-03-01 08:00:00.123456"},
      {"'2024-03-01 10:00:00+02:00'::timestamp_ntz", "timestamp_ntz 2024-03-01 10:00:00"},
  });
}

TEST(Cast, RoundsTimesBefore1970Down) {
  ExpectResults({
      {"TIMESTAMP '1969-12-31 23:59:59.5'::date", "date 1969-12-31"},
      {"TIMESTAMP '1969-12-31 23:59:59.5'::long", "long -1"},
      {"TIMESTAMP '1969-12-31 23:59:59.5'::double", "double -0.5"},
      {"-1.5::timestamp", "timestamp 1969-12-31 23:59:58.5"},
      {"DATE '1969-12-31'::timestamp_ntz", "timestamp_ntz 1969-12-31 00:00:00"},
  });
}

TEST(Cast, FailsWhereTryCastGivesNull) {
  ExpectErrors(ErrorCode::kInvalidValue,
               {
                   {"CAST(128 AS TINYINT)", "cannot convert the integer 128 to byte"},
                   {"CAST('1.5' AS INT)", "the string '1.5' to integer"},
                   {"CAST('' AS DOUBLE)", "the string '' to double"},
                   {"CAST(9.95 AS DECIMAL(2,1))", "9.95 to decimal(2,1)"},
                   {"CAST('nan'::double AS INT)", "NaN to integer"},
                   {"CAST(1e19 AS BIGINT)", "1.0E19 to long"},
                   {"CAST('2023-02-29' AS DATE)", "'2023-02-29' to date"},
                   {"CAST(X'FF' AS STRING)", "'\\xff' to string"},
               });
  ExpectResults(Type::Struct({{"a", {TypeKind::kString}}}), R"([["1"], ["x"], [null], ["128"]])",
                {{"TRY_CAST(a AS TINYINT)", "1, null, null, null"}});
}

TEST(TryCast, FailsRatherThanGiveNullForWhatSparkConverts) {
  ExpectErrors(ErrorCode::kInvalidValue,
               {
                   {"TRY_CAST('2024-03-01 12:00:00 PST' AS TIMESTAMP)", "form is not supported"},
                   {"TRY_CAST('12:30' AS TIMESTAMP)", "form is not supported"},
                   {"TRY_CAST(1709294400000000 AS TIMESTAMP)", "use timestamp_millis"},
                   {"TRY_CAST(X'FF' AS STRING)", "not UTF-8"},
               });
}

TEST(Cast, RefusesWhatAnsiModeForbids) {
  ExpectErrors(ErrorCode::kInvalidExpression,
               {
                   {"1::date", "no cast from integer to date"},
                   {"DATE '2024-03-01'::int", "no cast from date to integer"},
                   {"TRUE::timestamp", "no cast from boolean to timestamp"},
                   {"TRY_CAST(1 AS BINARY)", "no cast from integer to binary"},
               });
}

}  // namespace
}  // namespace fluvial::expr

#include <gmock/gmock.h>

#include "evaluation.h"

namespace fluvial::expr {
namespace {

TEST(Arithmetic, GivesSparksResultTypes) {
  ExpectResults({
      {"1Y + 2Y", "byte 3"},
      {"1Y - 2L", "long -1"},
      {"7 / 2", "double 3.5"},
      {"-7 DIV 2", "long -3"},
      {"-7 % 2", "integer -1"},
      {"-9223372036854775808 % -1", "long 0"},
      {"0.1F + 0.2F", "float 0.3"},
      {"0.5F * 3", "double 1.5"},
      {"-7.5D % 2", "double -1.5"},
      {"1e308 * 10", "double Infinity"},
      {"'2' + 1", "long 3"},
      {"-'2'", "double -2.0"},
      {"1 + NULL", "integer null"},
      {"NULL / 0", "double null"},
      {"DATE '2024-02-28' + 2", "date 2024-03-01"},
  });
}

TEST(Arithmetic, FollowsSparksRulesForDecimals) {
  ExpectResults({
      {"1.5 + 10.25", "decimal(5,2) 11.75"},
      {"1.5 - 2", "decimal(3,1) -0.5"},
      {"1.5 * -0.25", "decimal(5,3) -0.375"},
      {"-2.0 / 3", "decimal(7,6) -0.666667"},
      {"-7.5 % 2", "decimal(2,1) -1.5"},
      {"7.5 DIV 0.2", "long 37"},
      {"1.5 + 1D", "double 2.5"},
      {"1.5::decimal(38,18) * 2", "decimal(38,16) 3.0000000000000000"},
      {"2::decimal(38,18) / 3::decimal(38,18)", "decimal(38,6) 0.666667"},
      {"1000.0000005::decimal(38,18) * -1::decimal(38,18)", "decimal(38,6) -1000.000001"},
      {"1E37BD % 0.7", "decimal(1,1) 0.2"},
  });
}

TEST(Arithmetic, FailsWithTheValuesThatOverflow) {
  ExpectErrors(
      ErrorCode::kInvalidValue,
      {
          {"2147483647 + 1", "2147483647 + 1 overflows the type integer"},
          {"-128Y - 1Y", "-128 - 1 overflows the type byte"},
          {"4294967296 * 4294967296", "overflows the type long"},
          {"-9223372036854775808 DIV -1", "overflows the type long"},
          {"-(-2147483648)", "-(-2147483648) overflows"},
          {"99999999999999999999999999999999999999 + 1", "overflows the type decimal(38,0)"},
          {"1E37BD * 1E37BD", "overflows the type decimal(38,0)"},
          {"1E37BD / 1E-38BD", "overflows the type decimal(38,6)"},
      });
}

TEST(Arithmetic, FailsOnDivisionByZeroInEveryType) {
  ExpectErrors(ErrorCode::kInvalidValue, {
                                             {"1 % 0", "division by zero in 1 % 0"},
                                             {"1 DIV 0", "division by zero in 1 DIV 0"},
                                             {"1D / -0D", "division by zero in 1.0 / -0.0"},
                                             {"1.5 / 0.00", "division by zero in 1.5 / 0.00"},
                                         });
}

TEST(Arithmetic, RefusesOperandsThatAreNotNumbers) {
  ExpectErrors(ErrorCode::kInvalidExpression,
               {
                   {"'a' + 'b'", "needs numbers"},
                   {"1D DIV 2", "needs integers or decimals"},
                   {"-TRUE", "expected a number"},
                   {"DATE '2024-03-01' - DATE '2024-01-01'", "datediff"},
               });
}

}  // namespace
}  // namespace fluvial::expr

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <arrow/type_fwd.h>

#include "expr/expression.h"
#include "fluvial/error.h"

namespace fluvial::expr {

BoundExpression Bound(std::string_view sql, const Schema& schema = Type::Struct({}));

/// A batch of JSON rows, as a slice of a longer one so that every array has an offset.
BatchPtr SlicedBatch(const Schema& schema, std::string_view json_rows);

/// The value for each row, as CAST to string shows it: "1, null, 3".
std::string Results(std::string_view sql, const Schema& schema, std::string_view json_rows);

/// The type and value of an expression without columns: "integer 3".
std::string Result(std::string_view sql);

struct Example {
  std::string_view sql;
  std::string_view expected;
};

void ExpectResults(std::initializer_list<Example> examples);
void ExpectResults(const Schema& schema, std::string_view json_rows,
                   std::initializer_list<Example> examples);

/// Each must fail with a message that holds what is expected.
void ExpectErrors(ErrorCode code, std::initializer_list<Example> examples);
void ExpectErrors(ErrorCode code, const Schema& schema, std::string_view json_rows,
                  std::initializer_list<Example> examples);

}  // namespace fluvial::expr

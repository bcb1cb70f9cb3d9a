// Usage: evaluate_expressions ROWS, where ROWS is an expression for an array of structs.
// Evaluates each line of the input over those rows, and prints a line of JSON for it.

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "expr/expression.h"
#include "expr/literals.h"

namespace fluvial::expr {
namespace {

std::string JsonText(std::string_view text) {
  std::string json;
  AppendJsonString(text, json);
  return json;
}

std::string JsonError(const Error& error) {
  if (error.code() == ErrorCode::kBug) throw std::logic_error(error.what());
  return R"({"error":)" + JsonText(error.what()) + "}";
}

/// Strings, nulls, and an error for each row that fails by itself.
std::string JsonValues(const BoundExpression& text, const arrow::RecordBatch& rows) {
  std::vector<std::string> values;
  try {
    const ArrayPtr texts = text.Evaluate(rows);
    Check(texts->ValidateFull());
    const Reader reader(*texts);
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      values.push_back(reader.is_null(row) ? "null" : JsonText(reader.Get<std::string_view>(row)));
    }
  } catch (const Error& error) {
    if (rows.num_rows() == 1) return JsonError(error);
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      values.push_back(JsonValues(text, *rows.Slice(row, 1)));
    }
  }
  return Join(values, ",");
}

/// The expression as it is stored, its type, and its values cast to string.
std::string Describe(const std::string& sql, const Schema& schema, const arrow::RecordBatch& rows) {
  const auto bind = [&](const std::string& text) {
    return BoundExpression::Bind(Expression::Parse(text, Dialect::kStored), schema);
  };
  const std::string stored = Expression::Parse(sql, Dialect::kUser).ToSql();
  const Type type = bind(stored).type();
  const BoundExpression text =
      bind((type.kind == TypeKind::kBinary ? "hex(" : "string(") + stored + ")");
  return R"({"stored":)" + JsonText(stored) + R"(,"type":)" + JsonText(TypeToSql(type)) +
         R"(,"values":[)" + JsonValues(text, rows) + "]}";
}

void DescribeLines(std::string_view rows_sql) {
  const auto table = BoundExpression::Bind(Expression::Parse(rows_sql, Dialect::kUser), {});
  const ArrayPtr list =
      table.Evaluate(*arrow::RecordBatch::Make(arrow::schema({}), 1, arrow::ArrayVector()));
  const BatchPtr rows = Unwrap(
      arrow::RecordBatch::FromStructArray(dynamic_cast<const arrow::ListArray&>(*list).values()));
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << Describe(line, table.type().children[0].type, *rows) << '\n';
    } catch (const Error& error) {
      std::cout << JsonError(error) << '\n';
    }
  }
}

}  // namespace
}  // namespace fluvial::expr

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  try {
    fluvial::InitializeArrow();
    fluvial::expr::DescribeLines(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow.h"
#include "protocol/schema.h"

namespace fluvial::expr {

struct Syntax;
struct Node;
class TokenStream;

enum class Dialect {
  kUser,    ///< As people type it: "x" is a column.
  kStored,  ///< As Spark stores it in a table: "x" is a string.
};

/// A parsed Spark SQL expression. Immutable and cheap to copy.
class Expression {
 public:
  explicit Expression(std::shared_ptr<const Syntax> root) : root_(std::move(root)) {}

  /// Throws kInvalidExpression, pointing at the place, or kLimitExceeded.
  static Expression Parse(std::string_view text, Dialect dialect);

  /// For a statement's parser: stops before the first token that cannot continue the expression.
  static Expression Parse(TokenStream& tokens);

  /// Text that both dialects read as this expression.
  std::string ToSql() const;

  const Syntax& root() const { return *root_; }

 private:
  std::shared_ptr<const Syntax> root_;
};

/// What an expression may depend on besides its row. One that needs what is absent is refused.
struct Context {
  struct Column {
    Type type;
    std::vector<ArrayPtr> chunks;  ///< Of ToArrowType(type).
  };

  /// For current_timestamp() and its like.
  std::optional<std::int64_t> now_micros;
  /// Runs the query inside `IN (...)` or `(...)`, at binding, and gives its only column.
  std::function<Column(std::string_view query)> run_subquery;
};

/// How the fields of a struct are matched with those of the column that it is stored in.
enum class FieldMatching {
  kByName,        ///< Both have the same fields.
  kByNameOrNull,  ///< Fields that the value lacks become null.
  kByPosition,
};

/// An expression with its names resolved and its types checked, which follows Spark's ANSI rules
/// in the zone UTC. Immutable, cheap to copy, and threads may share it.
class BoundExpression {
 public:
  explicit BoundExpression(std::shared_ptr<const Node> root);

  /// Throws kColumnNotFound, kInvalidExpression, kUnsupportedFeature or kLimitExceeded.
  static BoundExpression Bind(const Expression& expression, const Schema& schema,
                              const Context& context = {});

  /// As Bind, and the expression must be boolean.
  static BoundExpression BindCondition(const Expression& expression, const Schema& schema,
                                       const Context& context = {});

  /// Cast as UPDATE and INSERT do to store it in `column`, at every depth. Its values then have
  /// exactly the type ToArrowType(column.type), though they may hold nulls where that has none.
  /// Throws kSchemaMismatch, naming the column.
  BoundExpression AssignedTo(const Field& column, FieldMatching matching) const;

  const Type& type() const;

  /// The top-level columns that it reads, as ascending indices into the schema.
  const std::vector<int>& columns() const { return columns_; }

  /// One value for each row. `batch` holds at least columns(), in any order, with the schema's
  /// spelling and the types of ToArrowType. Throws kInvalidValue.
  ArrayPtr Evaluate(const arrow::RecordBatch& batch) const;

  /// The one value of an expression that reads no column.
  ArrayPtr EvaluateAlone() const;

  /// For a condition: true where it is true, false where it is false or null.
  std::shared_ptr<arrow::BooleanArray> Matches(const arrow::RecordBatch& batch) const;

  const Node& root() const { return *root_; }
  const std::shared_ptr<const Node>& node() const { return root_; }

 private:
  std::shared_ptr<const Node> root_;
  std::vector<int> columns_;
};

}  // namespace fluvial::expr

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expression.h"
#include "expr/syntax.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// The columns that an operation's expressions may name: the table's, and in a merge the source's.
/// Expressions are bound to one schema that has the table's columns first, under their own names.
class Scope {
 public:
  enum class Sides { kBoth, kTarget, kSource };

  /// Only the columns of `named` can be named. `table` may have more.
  Scope(const Schema& table, Schema named, std::optional<std::string> alias,
        expr::Context expressions);
  void AddSource(const Schema& source, const std::string& alias);

  const Schema& schema() const { return schema_; }
  const expr::Context& expressions() const { return expressions_; }
  int target_columns() const { return target_columns_; }
  const Schema& source() const { return source_.columns; }
  const std::optional<std::string>& target_alias() const { return target_.alias; }

  /// These throw kColumnNotFound and kInvalidExpression.
  expr::BoundExpression Bind(std::string_view sql, Sides sides = Sides::kBoth) const;
  expr::BoundExpression BindCondition(std::string_view sql, Sides sides = Sides::kBoth) const;

 private:
  struct Relation {
    std::optional<std::string> alias;
    Schema columns;
  };

  expr::Expression Resolved(std::string_view sql, Sides sides) const;
  void Resolve(expr::Syntax& syntax, Sides sides) const;
  void ResolveBareName(expr::Syntax& syntax, Sides sides) const;
  expr::Syntax NameOf(const Relation& relation, const std::string& column, Sides sides) const;

  Schema schema_;
  int target_columns_;
  Relation target_;
  Relation source_;
  expr::Context expressions_;
};

}  // namespace fluvial

#include "ops/rows/scope.h"

#include "base/error.h"
#include "base/text.h"
#include "data/row_rules.h"

namespace fluvial {

Scope::Scope(const Schema& table, Schema named, std::optional<std::string> alias,
             expr::Context expressions)
    : schema_(table),
      target_columns_(static_cast<int>(table.children.size())),
      target_{std::move(alias), std::move(named)},
      expressions_(std::move(expressions)) {}

void Scope::AddSource(const Schema& source, const std::string& alias) {
  if (target_.alias && EqualsIgnoringCase(*target_.alias, alias))
    Fail(ErrorCode::kInvalidArgument,
         "the source and the target are both called {}. Give one another alias.", Quoted(alias));
  source_ = {alias, source};
  for (Field column : source.children) {
    column.name = alias + "." + column.name;
    while (schema_.Find(column.name)) column.name += '\'';
    schema_.children.push_back(std::move(column));
  }
}

expr::BoundExpression Scope::Bind(std::string_view sql, Sides sides) const {
  return expr::BoundExpression::Bind(Resolved(sql, sides), schema_, expressions_);
}

expr::BoundExpression Scope::BindCondition(std::string_view sql, Sides sides) const {
  return expr::BoundExpression::BindCondition(Resolved(sql, sides), schema_, expressions_);
}

expr::Expression Scope::Resolved(std::string_view sql, Sides sides) const {
  const auto root =
      std::make_shared<expr::Syntax>(expr::Expression::Parse(sql, expr::Dialect::kUser).root());
  Resolve(*root, sides);
  return expr::Expression(root);
}

void Scope::Resolve(expr::Syntax& syntax, Sides sides) const {
  if (syntax.form == expr::Form::kMember && syntax.operands[0].form == expr::Form::kName) {
    const std::string& first = syntax.operands[0].text;
    const bool is_column = target_.columns.Find(first) || source_.columns.Find(first);
    for (const Relation* relation : {&target_, &source_}) {
      if (!relation->alias || !EqualsIgnoringCase(*relation->alias, first)) continue;
      if (is_column && !relation->columns.Find(syntax.text)) continue;
      syntax = NameOf(*relation, syntax.text, sides);
      return;
    }
    if (!is_column && source_.alias) {
      Fail(ErrorCode::kColumnNotFound,
           "there is no table or column {}. The target is called {} and the source {}.",
           Quoted(first), Quoted(target_.alias.value_or("")), Quoted(*source_.alias));
    }
  }
  if (syntax.form == expr::Form::kName) ResolveBareName(syntax, sides);
  for (expr::Syntax& operand : syntax.operands) Resolve(operand, sides);
}

void Scope::ResolveBareName(expr::Syntax& syntax, Sides sides) const {
  const bool in_target = target_.columns.Find(syntax.text).has_value();
  const bool in_source = source_.columns.Find(syntax.text).has_value();
  if (in_target && in_source && sides == Sides::kBoth) {
    Fail(ErrorCode::kInvalidExpression,
         "both the target and the source have a column {}. Write {}.{} or {}.{}.",
         Quoted(syntax.text), target_.alias.value_or(""), syntax.text, source_.alias.value_or(""),
         syntax.text);
  }
  if (in_target || in_source) {
    syntax = NameOf(in_source && (!in_target || sides == Sides::kSource) ? source_ : target_,
                    syntax.text, sides);
  } else if (schema_.Find(syntax.text) ||
             (source_.alias && !FoldCase(syntax.text).starts_with("current_") &&
              syntax.quoting != expr::Quoting::kDoubleQuotes)) {
    RequireColumn(sides == Sides::kSource ? source_.columns : target_.columns, syntax.text);
  }
}

expr::Syntax Scope::NameOf(const Relation& relation, const std::string& column, Sides sides) const {
  const bool is_source = &relation == &source_;
  const std::string_view side = is_source ? "source" : "target";
  if (sides == (is_source ? Sides::kTarget : Sides::kSource)) {
    Fail(ErrorCode::kInvalidExpression,
         "this clause is for rows that have no match in the {0}, so it cannot read the {0}'s "
         "column {1}. Use a WHEN MATCHED clause for that.",
         side, Quoted(column));
  }
  try {
    const int index = RequireColumn(relation.columns, column) + (is_source ? target_columns_ : 0);
    return {.form = expr::Form::kName,
            .text = schema_.children[index].name,
            .quoting = expr::Quoting::kBackticks};
  } catch (const Error& error) {
    if (!source_.alias) throw;
    Fail(error.code(), "in the {}, {}", side, error.what());
  }
}

}  // namespace fluvial

#include "ops/define/new_columns.h"

#include <arrow/record_batch.h>

#include "base/text.h"
#include "expr/lexer.h"
#include "expr/literals.h"
#include "protocol/column_metadata.h"
#include "protocol/properties.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

/// Spark takes a stored expression only if it has just the column's type.
std::string SqlOfType(const expr::Expression& parsed, const expr::BoundExpression& bound,
                      const Field& column) {
  bound.AssignedTo(column, expr::FieldMatching::kByPosition);
  if (bound.type() == column.type) return parsed.ToSql();
  return std::format("CAST({} AS {})", parsed.ToSql(), expr::TypeToSql(column.type));
}

void SetFormula(Schema& schema, int index, std::span<const ColumnDefinition> columns) {
  Field& column = schema.children[index];
  const auto parsed =
      expr::Expression::Parse(columns[index].generated_as.value(), expr::Dialect::kUser);
  const auto bound = expr::BoundExpression::Bind(parsed, schema);
  for (const int source : bound.columns()) {
    if (!columns[source].generated_as && !columns[source].identity) continue;
    Fail(ErrorCode::kInvalidSchema,
         "the generated column {} reads {}, which is generated too. Compute it from plain columns.",
         Quoted(column.name), Quoted(columns[source].name));
  }
  if (column.type.kind == TypeKind::kVariant)
    Fail(ErrorCode::kInvalidSchema,
         "the generated column {} cannot be a variant. Give it another type.", Quoted(column.name));
  SetTextMetadata(column, column_key::kGeneration, SqlOfType(parsed, bound, column));
}

void SetIdentity(Field& column, const Identity& identity) {
  if (column.type.kind != TypeKind::kLong || identity.step == 0)
    Fail(ErrorCode::kInvalidSchema,
         "the identity column {} must be a BIGINT with a step other than 0.", Quoted(column.name));
  IdentityColumn{identity.start, identity.step, identity.allows_explicit_values}.StoreIn(column);
}

}  // namespace

Field PlainField(const ColumnDefinition& column) {
  expr::TokenStream tokens(column.type, expr::Dialect::kUser);
  const bool has_length =
      (tokens.Peek().Is("CHAR") || tokens.Peek().Is("VARCHAR")) && tokens.Peek(1).Is("(");
  const std::string declared =
      std::format("{}({})", FoldCase(tokens.Peek().text), tokens.Peek(2).text);
  for (std::size_t ahead = 1; tokens.Peek(ahead).kind != expr::TokenKind::kEnd; ++ahead) {
    if ((tokens.Peek(ahead).Is("CHAR") || tokens.Peek(ahead).Is("VARCHAR")) &&
        tokens.Peek(ahead + 1).Is("("))
      tokens.FailAt(tokens.Peek(ahead),
                    "a length cannot be declared inside another type. Use STRING, and a CHECK "
                    "constraint for a struct's field");
  }
  Field field{column.name, expr::ParseType(tokens), column.nullable};
  if (tokens.Peek().kind != expr::TokenKind::kEnd) tokens.FailExpected("the end of the type");
  ForEachField(Type::Struct({field}), [&](const Field& each) {
    if (each.type.kind == TypeKind::kStruct || !each.type.is_nested() ||
        !ContainsKind(each.type, TypeKind::kVoid))
      return;
    Fail(
        ErrorCode::kInvalidSchema,
        "no row could be stored with {}: an array or map cannot hold void. Give its values a type.",
        Quoted(column.type));
  });
  if (has_length) SetTextMetadata(field, column_key::kDeclaredString, declared);
  if (column.comment) SetTextMetadata(field, column_key::kComment, *column.comment);
  return field;
}

Schema DefineColumns(std::span<const ColumnDefinition> columns, const expr::Context& expressions) {
  RequireColumnCount(columns.size());
  Schema schema = Type::Struct({});
  for (const ColumnDefinition& column : columns) schema.children.push_back(PlainField(column));
  for (int i = 0; i < std::ssize(columns); ++i) {
    const ColumnDefinition& column = columns[i];
    if (int{column.default_value.has_value()} + int{column.generated_as.has_value()} +
            int{column.identity.has_value()} >
        1)
      Fail(ErrorCode::kInvalidSchema,
           "column {} can have only one of a default, a formula and an identity.",
           Quoted(column.name));
    if (column.default_value) SetDefault(schema.children[i], *column.default_value, expressions);
    if (column.generated_as) SetFormula(schema, i, columns);
    if (column.identity) SetIdentity(schema.children[i], *column.identity);
  }
  return schema;
}

void SetDefault(Field& column, const std::string& sql, const expr::Context& expressions) {
  const auto parsed = expr::Expression::Parse(sql, expr::Dialect::kUser);
  const auto bound =
      expr::BoundExpression::Bind(parsed, Type::Struct({}), {expressions.now_micros});
  // One that cannot be evaluated is refused now, and not with each insert.
  bound.AssignedTo(column, expr::FieldMatching::kByPosition).EvaluateAlone();
  const bool widens = bound.type().kind == TypeKind::kVoid ||
                      (bound.type().is_integral() && column.type.is_integral() &&
                       bound.type().kind <= column.type.kind);
  SetTextMetadata(column, column_key::kDefault,
                  widens ? parsed.ToSql() : SqlOfType(parsed, bound, column));
}

expr::BoundExpression DefineConstraint(const std::string& name, const std::string& condition,
                                       const Schema& schema, const expr::Context& expressions,
                                       Properties& properties) {
  if (name.empty() || !IsValidUtf8(name) ||
      FoldCase(name) == "__char_varchar_string_length_check__")
    Fail(ErrorCode::kInvalidArgument, "a constraint cannot be named {}. Choose another name.",
         Quoted(name));
  const std::string key = property::kConstraintPrefix + FoldCase(name);
  if (const auto existing = TextProperty(properties, key).or_else([&] {
        return TextProperty(properties, property::kKeyPrefix + name);
      })) {
    Fail(ErrorCode::kInvalidArgument,
         "the table already has a constraint {}: {}. Drop it first, or choose another name.",
         Quoted(name), Quoted(*existing));
  }
  const auto parsed = expr::Expression::Parse(condition, expr::Dialect::kUser);
  auto bound = expr::BoundExpression::BindCondition(parsed, schema, {expressions.now_micros});
  properties[key] = parsed.ToSql();
  return bound;
}

}  // namespace fluvial

#include "ops/define/column_names.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "expr/access.h"
#include "expr/lexer.h"
#include "expr/literals.h"

namespace fluvial {
namespace {

std::optional<ColumnNames> DottedNames(std::string_view text) {
  try {
    expr::TokenStream tokens(text, expr::Dialect::kUser);
    ColumnNames names;
    while (tokens.Peek().is_name()) {
      names.push_back(tokens.Next().text);
      if (tokens.Peek().kind == expr::TokenKind::kEnd) return names;
      if (!tokens.Accept(".")) break;
    }
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

ColumnNames ParseColumnNames(std::string_view text, const Schema& schema) {
  const auto names = DottedNames(text);
  if (names && (schema.Find(names->front()) || !schema.Find(text))) return *names;
  return {std::string(text)};
}

std::optional<ColumnPath> FindPath(const Schema& schema, const ColumnNames& names) {
  ColumnPath path;
  for (const Type* type = &schema; const std::string& name : names) {
    const auto index = type->Find(name);
    if (!index) return std::nullopt;
    path.push_back(*index);
    type = &type->children[*index].type;
  }
  return path;
}

ColumnPath RequirePath(const Schema& schema, const ColumnNames& names) {
  ColumnPath path;
  for (const Type* type = &schema; const std::string& name : names) {
    if (!type->is_nested()) {
      Fail(ErrorCode::kColumnNotFound,
           "there is no column {}: {} is a {}, without fields. If the dot is part of a name, use "
           "backticks.",
           Quoted(NamesToSql(names)), Quoted(names[path.size() - 1]), ToString(*type));
    }
    path.push_back(RequireColumn(*type, name));
    type = &type->children[path.back()].type;
  }
  return path;
}

ColumnPath RequirePath(const Schema& schema, std::string_view text) {
  return RequirePath(schema, ParseColumnNames(text, schema));
}

ColumnNames NamesAt(const Schema& schema, const ColumnPath& path) {
  ColumnNames names;
  for (std::size_t depth = 1; depth <= path.size(); ++depth)
    names.push_back(FieldAt(schema, std::span(path).first(depth)).name);
  return names;
}

expr::BoundExpression ValueAtPath(const Schema& schema, const ColumnPath& path) {
  expr::NodePtr node = expr::MakeColumn(schema, path[0]);
  for (const int field : path | std::views::drop(1))
    node = expr::MakeMember(node, node->type.children[field].name);
  return expr::BoundExpression(node);
}

std::string NamesToSql(const ColumnNames& names) {
  ColumnNames quoted;
  for (const std::string& name : names) {
    const bool is_plain =
        !name.empty() && name[0] > '9' && std::ranges::all_of(name, [](unsigned char c) {
          return c < 0x80 && (std::isalnum(c) != 0 || c == '_');
        });
    quoted.push_back(is_plain ? name : expr::InBackticks(name));
  }
  return Join(quoted, ".");
}

bool IsWithin(const ColumnNames& inner, const ColumnNames& outer) {
  return inner.size() >= outer.size() &&
         std::ranges::equal(std::span(inner).first(outer.size()), outer, EqualsIgnoringCase);
}

}  // namespace fluvial

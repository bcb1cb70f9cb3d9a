#include "ops/define/column_users.h"

#include <algorithm>

#include "base/text.h"
#include "data/row_rules.h"
#include "expr/lexer.h"
#include "protocol/column_metadata.h"
#include "protocol/keys.h"

namespace fluvial {

bool Mentions(const std::string& sql, ColumnNames column) {
  // SQL reaches into arrays and maps in other ways than by these names.
  column.erase(std::find_if(column.begin() + 1, column.end(),
                            [](const std::string& name) {
                              return name == "element" || name == "key" || name == "value";
                            }),
               column.end());
  expr::TokenStream tokens(sql, expr::Dialect::kStored);
  while (tokens.Peek().kind != expr::TokenKind::kEnd) {
    const expr::Token& token = tokens.Next();
    if (!token.is_name()) continue;
    ColumnNames names = {token.text};
    while (tokens.Peek(1).is_name() && tokens.Accept(".")) names.push_back(tokens.Next().text);
    if (!tokens.Peek().Is("(") && (IsWithin(names, column) || IsWithin(column, names))) return true;
  }
  return false;
}

std::optional<std::string> UserOfColumn(const Schema& schema, const Properties& properties,
                                        const ColumnNames& column) {
  for (const auto& [name, sql] : ConstraintsOf(properties)) {
    if (Mentions(sql, column))
      return std::format("the CHECK constraint {} ({}) reads it. Drop that first", Quoted(name),
                         Quoted(sql));
  }
  for (const Key& key : KeysOf(properties)) {
    if (std::ranges::any_of(key.columns,
                            [&](const auto& name) { return IsWithin(column, {name}); }))
      return key.Described() + " has it. Drop that first";
  }
  std::optional<std::string> user;
  ForEachField(schema, [&](const Field& field) {
    if (const auto sql = TextMetadata(field, column_key::kGeneration);
        sql && Mentions(*sql, column))
      user = std::format("the generated column {} ({}) reads it. Drop that first",
                         Quoted(field.name), Quoted(*sql));
    if (const auto sql = InvariantOf(field); sql && Mentions(*sql, column))
      user = std::format("the invariant {} reads it. Overwrite the table's schema instead",
                         Quoted(*sql));
  });
  return user;
}

}  // namespace fluvial

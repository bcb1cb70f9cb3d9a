#include "sql/run/correlation.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "expr/lexer.h"

namespace fluvial::sql {
namespace {

constexpr std::array kEngineWords = {"user",         "current_user",    "session_user",
                                     "current_role", "current_catalog", "current_schema",
                                     "current_date", "current_time",    "current_timestamp",
                                     "localtime",    "localtimestamp"};

/// What has been seen inside one pair of brackets.
struct BracketScope {
  std::vector<std::string> aliases;
  bool is_in_where = false;
};

}  // namespace

void RefuseHiddenCorrelation(std::string_view subquery, const Schema& outer) {
  const std::string bracketed = "(" + std::string(subquery) + "\n)";
  expr::TokenStream tokens(bracketed, expr::Dialect::kUser);
  std::vector<BracketScope> scopes(1);
  for (const expr::Token* previous = &tokens.Next();
       tokens.Peek().kind != expr::TokenKind::kEnd && !scopes.empty();) {
    const expr::Token& token = tokens.Next();
    const expr::Token& before = *std::exchange(previous, &token);
    if (token.Is("(")) scopes.push_back(scopes.back());
    if (token.Is(")")) scopes.pop_back();
    if (token.Is("WHERE")) scopes.back().is_in_where = true;
    if (token.Is("GROUP") || token.Is("ORDER") || token.Is("SELECT"))
      scopes.back().is_in_where = false;
    if (!token.is_name() || !outer.Find(token.text) || before.Is(".") || tokens.Peek().Is(".") ||
        tokens.Peek().Is("("))
      continue;
    const std::string name = FoldCase(token.text);
    if (before.Is("AS")) {
      scopes.back().aliases.push_back(name);
    } else if (std::ranges::contains(kEngineWords, name) ||
               (scopes.back().is_in_where && std::ranges::contains(scopes.back().aliases, name))) {
      Fail(ErrorCode::kQueryFailed,
           "{} may mean the changed table's column, and a subquery cannot refer to the row outside "
           "it. If it is the subquery's own, put its table's alias before it, as in x.{}.",
           Quoted(token.text), token.text);
    }
  }
}

}  // namespace fluvial::sql

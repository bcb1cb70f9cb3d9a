#include "expr/parser.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/text.h"
#include "expr/literals.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

using Spellings = std::initializer_list<std::string_view>;

void CheckDepth(int depth) {
  if (depth <= kMaxDepth) return;
  Fail(ErrorCode::kLimitExceeded,
       "the expression is nested more than {} levels deep. Simplify it; only AND, OR, IN and CASE "
       "take any number of terms.",
       kMaxDepth);
}

void AddOperand(Syntax& parent, Syntax&& operand) {
  parent.depth = std::max(parent.depth, operand.depth + 1);
  CheckDepth(parent.depth);
  parent.operands.push_back(std::move(operand));
}

/// Puts a new node in the place of `syntax`, which becomes its first operand.
void Wrap(Syntax& syntax, Form form, std::string_view text = "") {
  Syntax parent{form, std::string(text)};
  AddOperand(parent, std::move(syntax));
  syntax = std::move(parent);
}

bool IsOneOf(const Token& token, Spellings spellings) {
  return std::ranges::any_of(spellings, [&](std::string_view each) { return token.Is(each); });
}

Quoting QuotingOf(const Token& name) {
  if (name.kind == TokenKind::kWord) return Quoting::kNone;
  return name.kind == TokenKind::kBacktickName ? Quoting::kBackticks : Quoting::kDoubleQuotes;
}

std::string UsualSpelling(const Token& token) {
  if (token.Is("==")) return "=";
  if (token.Is("!=")) return "<>";
  if (token.Is("REGEXP")) return "RLIKE";
  return ToUpperCase(token.text);
}

/// One function for each level of precedence, from the loosest. All recursion passes through
/// Expression, where it is counted.
class Parser {
 public:
  explicit Parser(TokenStream& tokens) : tokens_(tokens) {}

  Syntax Expression() {
    CheckDepth(++nesting_);
    Syntax syntax = List(Form::kOr, "OR", &Parser::Conjunction);
    --nesting_;
    return syntax;
  }

 private:
  using Level = Syntax (Parser::*)();

  bool At(Spellings spellings) const { return IsOneOf(tokens_.Peek(), spellings); }

  [[noreturn]] void Unsupported(std::string_view what, std::string_view remedy) const {
    tokens_.FailAt(tokens_.Peek(), std::format("{} is not supported. {}", what, remedy));
  }

  /// A flat node, so that a long chain is not a deep one.
  Syntax List(Form form, std::string_view keyword, Level term) {
    Syntax syntax = (this->*term)();
    if (At({keyword})) Wrap(syntax, form);
    while (tokens_.Accept(keyword)) AddOperand(syntax, (this->*term)());
    return syntax;
  }

  Syntax LeftToRight(Form form, Spellings operators, Level operand) {
    Syntax syntax = (this->*operand)();
    while (At(operators)) {
      Wrap(syntax, form, UsualSpelling(tokens_.Next()));
      AddOperand(syntax, (this->*operand)());
    }
    return syntax;
  }

  Syntax Conjunction() { return List(Form::kAnd, "AND", &Parser::Negation); }

  Syntax Negation() {
    int count = 0;
    while (tokens_.Accept("NOT") || tokens_.Accept("!")) CheckDepth(++count);
    Syntax syntax = Comparison();
    Predicate(syntax);
    for (; count > 0; --count) Wrap(syntax, Form::kNot);
    return syntax;
  }

  void Predicate(Syntax& syntax) {
    if (tokens_.Accept("IS")) {
      IsTest(syntax);
      return;
    }
    const bool negated = At({"NOT"});
    if (!IsOneOf(tokens_.Peek(negated ? 1 : 0),
                 {"IN", "BETWEEN", "LIKE", "ILIKE", "RLIKE", "REGEXP"})) {
      return;
    }
    tokens_.Accept("NOT");
    if (tokens_.Accept("IN")) {
      In(syntax);
    } else if (tokens_.Accept("BETWEEN")) {
      Wrap(syntax, Form::kBetween);
      AddOperand(syntax, Comparison());
      tokens_.Expect("AND");
      AddOperand(syntax, Comparison());
    } else {
      Match(syntax);
    }
    syntax.negated = negated;
  }

  void In(Syntax& syntax) {
    if (tokens_.AtSubquery()) {
      Wrap(syntax, Form::kInSubquery, tokens_.TakeBracketed());
      return;
    }
    Wrap(syntax, Form::kIn);
    tokens_.Expect("(");
    AddExpressions(syntax);
    tokens_.Expect(")");
    // Read as a list of one value, the query would fail on its second row.
    if (syntax.operands.size() == 2 && syntax.operands[1].form == Form::kSubquery) {
      syntax.form = Form::kInSubquery;
      syntax.text = syntax.operands[1].text;
      syntax.operands.pop_back();
    }
  }

  void IsTest(Syntax& syntax) {
    const bool negated = tokens_.Accept("NOT");
    if (tokens_.Accept("DISTINCT")) {
      tokens_.Expect("FROM");
      Wrap(syntax, Form::kIs, "DISTINCT FROM");
      AddOperand(syntax, Comparison());
    } else if (At({"NULL", "TRUE", "FALSE", "UNKNOWN"})) {
      Wrap(syntax, Form::kIs, UsualSpelling(tokens_.Next()));
    } else {
      tokens_.FailExpected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
    }
    syntax.negated = negated;
  }

  void Match(Syntax& syntax) {
    Wrap(syntax, Form::kMatch, UsualSpelling(tokens_.Next()));
    if (At({"ANY", "SOME", "ALL"}) && tokens_.Peek(1).Is("(")) {
      Unsupported(syntax.text + " " + UsualSpelling(tokens_.Peek()), "Join tests with OR or AND");
    }
    AddOperand(syntax, Comparison());
    if (syntax.text == "RLIKE" || !tokens_.Accept("ESCAPE")) return;
    if (tokens_.Peek().kind != TokenKind::kString || CountCharacters(tokens_.Peek().text) != 1) {
      tokens_.FailExpected("one character in quotes");
    }
    AddOperand(syntax, {.type = {TypeKind::kString}, .value = tokens_.Next().text});
  }

  Syntax Comparison() {
    return LeftToRight(Form::kComparison, {"=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>"},
                       &Parser::Sum);
  }
  Syntax Sum() { return LeftToRight(Form::kArithmetic, {"+", "-", "||"}, &Parser::Product); }
  Syntax Product() {
    return LeftToRight(Form::kArithmetic, {"*", "/", "%", "DIV"}, &Parser::Signed);
  }

  Syntax Signed() {
    std::string signs;
    while (At({"+"}) || (At({"-"}) && tokens_.Peek(1).kind != TokenKind::kNumber)) {
      signs += tokens_.Next().text;
    }
    Syntax syntax = Primary();
    Postfixes(syntax);
    for (; !signs.empty(); signs.pop_back()) Wrap(syntax, Form::kSign, {&signs.back(), 1});
    return syntax;
  }

  void Postfixes(Syntax& syntax) {
    while (true) {
      if (tokens_.Accept(".")) {
        if (!tokens_.Peek().is_name()) tokens_.FailExpected("the name of a field");
        Wrap(syntax, Form::kMember, tokens_.Peek().text);
        syntax.quoting = QuotingOf(tokens_.Next());
      } else if (tokens_.Accept("[")) {
        Wrap(syntax, Form::kSubscript);
        AddOperand(syntax, Expression());
        tokens_.Expect("]");
      } else if (tokens_.Accept("::")) {
        Wrap(syntax, Form::kCast, "CAST");
        syntax.type = ParseType(tokens_);
      } else {
        RefuseUnsupportedOperator();
        return;
      }
    }
  }

  void RefuseUnsupportedOperator() const {
    if (At({"&", "&&", "|", "^", "~"})) {
      Unsupported("the operator " + tokens_.Peek().text, "Join conditions with AND, OR and NOT");
    }
    if (At({"->"})) Unsupported("a lambda function", "Use array_contains or a subscript");
    if (At({":"})) Unsupported("a path into a variant", "Filter on another column");
    if (At({"COLLATE"})) Unsupported("COLLATE", "Use lower() to ignore letter case");
    if (At({"OVER"})) Unsupported("a window function", "An expression sees one row at a time");
  }

  /// As opposed to a column of that name, as in `interval - 1`.
  bool AtInterval() const {
    if (!At({"INTERVAL"})) return false;
    const bool has_sign = IsOneOf(tokens_.Peek(1), {"+", "-"});
    const TokenKind value = tokens_.Peek(has_sign ? 2 : 1).kind;
    if (value != TokenKind::kString && value != TokenKind::kNumber) return false;
    Token unit = tokens_.Peek(3);
    if (unit.text.ends_with('s') || unit.text.ends_with('S')) unit.text.pop_back();
    return !has_sign || IsOneOf(unit, {"YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND"});
  }

  void RefuseUnsupportedOperand() const {
    if (At({"SELECT"})) Unsupported("a query without brackets", "Put it in brackets");
    if (AtInterval()) {
      Unsupported("INTERVAL", "Use date_add or date_sub, or write the time out");
    }
    if (At({"~"})) RefuseUnsupportedOperator();
  }

  Syntax Primary() {
    if (auto literal = ParseLiteral(tokens_)) return *std::move(literal);
    RefuseUnsupportedOperand();
    if (tokens_.AtSubquery()) return {Form::kSubquery, std::string(tokens_.TakeBracketed())};
    if (tokens_.Accept("(")) {
      Syntax inner = Expression();
      if (At({","})) Unsupported("a row of several values", "Compare each value by itself");
      tokens_.Expect(")");
      return inner;
    }
    if (tokens_.Accept("CASE")) return Case();
    // As in Spark, most keywords can also name a column.
    if (!tokens_.Peek().is_name() || At({"AND", "OR", "NOT", "WHEN", "THEN", "ELSE"})) {
      tokens_.FailExpected("a column, a value or a function");
    }
    const Token& name = tokens_.Next();
    if (name.Is("EXISTS") && tokens_.AtSubquery()) {
      return {Form::kExists, std::string(tokens_.TakeBracketed())};
    }
    if (name.kind != TokenKind::kWord || !tokens_.Accept("(")) {
      return {.form = Form::kName, .text = name.text, .quoting = QuotingOf(name)};
    }
    Syntax call{Form::kCall, FoldCase(name.text)};
    Arguments(call);
    tokens_.Expect(")");
    return call;
  }

  void AddExpressions(Syntax& parent) {
    AddOperand(parent, Expression());
    while (tokens_.Accept(",")) AddOperand(parent, Expression());
  }

  void Arguments(Syntax& call) {
    if (call.text == "cast" || call.text == "try_cast") {
      call.form = Form::kCast;
      call.text = ToUpperCase(call.text);
      AddOperand(call, Expression());
      tokens_.Expect("AS");
      call.type = ParseType(tokens_);
      return;
    }
    if (call.text == "struct") {
      StructFields(call);
      return;
    }
    const bool is_trim = call.text == "trim";
    if (is_trim) TrimSide(call);
    if (At({")"})) return;
    AddExpressions(call);
    if (call.operands.size() != 1 || !At({"FROM"})) return;
    const bool is_substring = call.text == "substring" || call.text == "substr";
    if (!is_substring && !is_trim) {
      Unsupported(call.text + "(... FROM ...)", "Use a function such as year() or substring()");
    }
    tokens_.Next();
    AddOperand(call, Expression());
    if (is_substring && tokens_.Accept("FOR")) AddOperand(call, Expression());
  }

  /// struct(a, 1 AS b, 2) becomes named_struct('a', a, 'b', 1, 'col3', 2).
  void StructFields(Syntax& call) {
    call.text = "named_struct";
    while (call.operands.empty() ? !At({")"}) : tokens_.Accept(",")) {
      Syntax value = Expression();
      const bool named = value.form == Form::kName || value.form == Form::kMember;
      std::string name = named ? value.text : std::format("col{}", call.operands.size() / 2 + 1);
      if (tokens_.Accept("AS")) {
        if (!tokens_.Peek().is_name()) tokens_.FailExpected("the name of a field");
        name = tokens_.Next().text;
      }
      AddOperand(call, {.type = {TypeKind::kString}, .value = std::move(name)});
      AddOperand(call, std::move(value));
    }
  }

  /// trim(LEADING 'x' FROM s) becomes ltrim('x', s), and so on.
  void TrimSide(Syntax& call) {
    if (At({"BOTH", "LEADING", "TRAILING"}) && tokens_.Peek(1).kind != TokenKind::kSymbol) {
      if (At({"LEADING"})) call.text = "ltrim";
      if (At({"TRAILING"})) call.text = "rtrim";
      tokens_.Next();
    }
    if (!tokens_.Peek(1).Is(")")) tokens_.Accept("FROM");
  }

  Syntax Case() {
    Syntax syntax{At({"WHEN"}) ? Form::kCase : Form::kSimpleCase};
    if (syntax.form == Form::kSimpleCase) AddOperand(syntax, Expression());
    if (!At({"WHEN"})) tokens_.FailExpected("WHEN");
    while (tokens_.Accept("WHEN")) {
      AddOperand(syntax, Expression());
      tokens_.Expect("THEN");
      AddOperand(syntax, Expression());
    }
    AddOperand(syntax, tokens_.Accept("ELSE") ? Expression() : Syntax{});
    tokens_.Expect("END");
    return syntax;
  }

  TokenStream& tokens_;
  int nesting_ = 0;
};

}  // namespace

Syntax ParseExpression(TokenStream& tokens) { return Parser(tokens).Expression(); }

}  // namespace fluvial::expr

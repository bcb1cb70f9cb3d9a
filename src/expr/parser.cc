#include "expr/parser.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/text.h"
#include "expr/call_parser.h"
#include "expr/intervals.h"
#include "expr/literals.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

using Spellings = std::initializer_list<std::string_view>;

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
/// Expression or Value, where it is counted.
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
  Syntax Value() {
    CheckDepth(++nesting_);
    Syntax syntax = Comparison();
    --nesting_;
    return syntax;
  }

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
    if (syntax.text != "RLIKE" && At({"ANY", "SOME", "ALL"}) && tokens_.Peek(1).Is("(")) {
      syntax.form = Form::kMatchList;
      syntax.text += tokens_.Next().Is("ALL") ? " ALL" : " ANY";
      tokens_.Expect("(");
      AddExpressions(syntax);
      tokens_.Expect(")");
      return;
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
                       &Parser::BitOr);
  }
  Syntax BitOr() { return LeftToRight(Form::kArithmetic, {"|"}, &Parser::BitXor); }
  Syntax BitXor() { return LeftToRight(Form::kArithmetic, {"^"}, &Parser::BitAnd); }
  Syntax BitAnd() { return LeftToRight(Form::kArithmetic, {"&"}, &Parser::Shifted); }

  /// As a function, which Spark read before it had the operators. Empty if none comes next.
  std::string_view TakeShift() {
    if (tokens_.Accept("<<")) return "shiftleft";
    const auto joins = [&](std::size_t ahead) {
      return tokens_.Peek(ahead).Is(">") &&
             tokens_.Peek(ahead).offset == tokens_.Peek(ahead - 1).end;
    };
    if (!At({">"}) || !joins(1)) return "";
    const int count = joins(2) ? 3 : 2;
    for (int i = 0; i < count; ++i) tokens_.Next();
    return count == 3 ? "shiftrightunsigned" : "shiftright";
  }

  Syntax Shifted() {
    Syntax syntax = Sum();
    for (std::string_view name = TakeShift(); !name.empty(); name = TakeShift()) {
      Wrap(syntax, Form::kCall, name);
      AddOperand(syntax, Sum());
    }
    return syntax;
  }

  Syntax Sum() { return LeftToRight(Form::kArithmetic, {"+", "-", "||"}, &Parser::Product); }
  Syntax Product() {
    return LeftToRight(Form::kArithmetic, {"*", "/", "%", "DIV"}, &Parser::Signed);
  }

  Syntax Signed() {
    std::string signs;
    while (At({"+", "~"}) || (At({"-"}) && tokens_.Peek(1).kind != TokenKind::kNumber)) {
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
    if (At({"&&"})) Unsupported("the operator &&", "Join conditions with AND, OR and NOT");
    if (At({"->"})) Unsupported("a lambda function", "Use array_contains or a subscript");
    if (At({":"})) Unsupported("a path into a variant", "Filter on another column");
    if (At({"COLLATE"})) Unsupported("COLLATE", "Use lower() to ignore letter case");
    if (At({"OVER"})) Unsupported("a window function", "An expression sees one row at a time");
  }

  Syntax Primary() {
    if (auto literal = ParseLiteral(tokens_)) return *std::move(literal);
    if (auto interval = ParseInterval(tokens_)) return *std::move(interval);
    if (At({"SELECT"})) Unsupported("a query without brackets", "Put it in brackets");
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
    ParseArguments(tokens_, {[this] { return Expression(); }, [this] { return Value(); }}, call);
    tokens_.Expect(")");
    return call;
  }

  void AddExpressions(Syntax& parent) {
    AddOperand(parent, Expression());
    while (tokens_.Accept(",")) AddOperand(parent, Expression());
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

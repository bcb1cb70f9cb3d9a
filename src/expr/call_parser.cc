#include "expr/call_parser.h"

#include <algorithm>
#include <format>
#include <string>
#include <utility>

#include "expr/literals.h"
#include "expr/time_units.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

class ArgumentParser {
 public:
  ArgumentParser(TokenStream& tokens, const OperandParsers& parse, Syntax& call)
      : tokens_(tokens), parse_(parse), call_(call), name_(call.text) {}

  void Parse() {
    if (name_ == "cast" || name_ == "try_cast") {
      Cast();
    } else if (name_ == "struct") {
      StructFields();
    } else if (name_ == "extract" && tokens_.Peek(1).Is("FROM")) {
      call_.text = "date_part";
      AddText(tokens_.Next().text);
      tokens_.Next();
      AddExpression();
    } else if (name_ == "position") {
      AddOperand(call_, parse_.value());
      if (tokens_.Accept("IN")) AddExpression();
      while (tokens_.Accept(",")) AddExpression();
    } else {
      if (name_ == "trim") TrimSide();
      if (tokens_.Peek().Is(")")) return;
      const Token& first = tokens_.Peek();
      AddExpression();
      while (tokens_.Accept(",")) AddExpression();
      if (call_.operands.size() == 1 && tokens_.Peek().Is("FROM")) From();
      if (call_.operands.size() == 3) Unit(first);
    }
  }

 private:
  void AddExpression() { AddOperand(call_, parse_.expression()); }
  void AddText(std::string text) {
    AddOperand(call_, {.type = {TypeKind::kString}, .value = std::move(text)});
  }

  void Cast() {
    call_.form = Form::kCast;
    call_.text = ToUpperCase(name_);
    AddExpression();
    tokens_.Expect("AS");
    call_.type = ParseType(tokens_);
  }

  /// struct(a, 1 AS b, 2) becomes named_struct('a', a, 'b', 1, 'col3', 2).
  void StructFields() {
    call_.text = "named_struct";
    while (call_.operands.empty() ? !tokens_.Peek().Is(")") : tokens_.Accept(",")) {
      Syntax value = parse_.expression();
      const bool named = value.form == Form::kName || value.form == Form::kMember;
      std::string name = named ? value.text : std::format("col{}", call_.operands.size() / 2 + 1);
      if (tokens_.Accept("AS")) {
        if (!tokens_.Peek().is_name()) tokens_.FailExpected("the name of a field");
        name = tokens_.Next().text;
      }
      AddText(std::move(name));
      AddOperand(call_, std::move(value));
    }
  }

  /// trim(LEADING 'x' FROM s) becomes ltrim('x', s), and so on.
  void TrimSide() {
    const Token& side = tokens_.Peek();
    if ((side.Is("BOTH") || side.Is("LEADING") || side.Is("TRAILING")) &&
        tokens_.Peek(1).kind != TokenKind::kSymbol) {
      if (side.Is("LEADING")) call_.text = "ltrim";
      if (side.Is("TRAILING")) call_.text = "rtrim";
      tokens_.Next();
    }
    if (!tokens_.Peek(1).Is(")")) tokens_.Accept("FROM");
  }

  void From() {
    const bool is_substring = name_ == "substring" || name_ == "substr";
    if (!is_substring && name_ != "trim") {
      tokens_.FailAt(tokens_.Peek(),
                     name_ + "(... FROM ...) is not supported. Separate arguments with commas");
    }
    tokens_.Next();
    AddExpression();
    if (is_substring && tokens_.Accept("FOR")) AddExpression();
  }

  /// With three arguments, the first of these functions is a keyword.
  void Unit(const Token& first) {
    const bool adds = name_ == "timestampadd" || name_ == "dateadd" || name_ == "date_add";
    if (!adds && name_ != "timestampdiff" && name_ != "datediff" && name_ != "date_diff") return;
    call_.text = adds ? "timestampadd" : "timestampdiff";
    const TimeUnit* unit = FindTimeUnit(adds && first.Is("DAYOFYEAR") ? "DAY" : first.text);
    if (unit == nullptr || first.kind != TokenKind::kWord ||
        call_.operands[0].form != Form::kName) {
      tokens_.FailAt(first,
                     "expected a unit, without quotes: YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, "
                     "MINUTE, SECOND, MILLISECOND or MICROSECOND");
    }
    call_.operands[0] = {Form::kUnit, std::string(unit->name)};
  }

  TokenStream& tokens_;
  const OperandParsers& parse_;
  Syntax& call_;
  std::string name_;  // As written.
};

}  // namespace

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

void ParseArguments(TokenStream& tokens, const OperandParsers& parse, Syntax& call) {
  ArgumentParser(tokens, parse, call).Parse();
}

}  // namespace fluvial::expr

#include <algorithm>
#include <span>

#include "expr/literals.h"
#include "expr/syntax.h"

namespace fluvial::expr {
namespace {

/// From the loosest. Comparisons rank with predicates, so that one inside another is bracketed,
/// and so are the operators on bits.
enum class Rank { kOr, kAnd, kNot, kPredicate, kBits, kSum, kProduct, kSign, kPrimary };

Rank RankOf(const Syntax& syntax) {
  switch (syntax.form) {
    case Form::kOr:
      return Rank::kOr;
    case Form::kAnd:
      return Rank::kAnd;
    case Form::kNot:
      return Rank::kNot;
    case Form::kComparison:
    case Form::kIs:
    case Form::kIn:
    case Form::kInSubquery:
    case Form::kBetween:
    case Form::kMatch:
    case Form::kMatchList:
      return Rank::kPredicate;
    case Form::kArithmetic:
      if (syntax.text == "&" || syntax.text == "|" || syntax.text == "^") return Rank::kBits;
      return syntax.text == "+" || syntax.text == "-" || syntax.text == "||" ? Rank::kSum
                                                                             : Rank::kProduct;
    case Form::kSign:
    case Form::kInterval:
      return Rank::kSign;
    case Form::kLiteral:
      // Bare, a number would merge with a sign before it or a point after it.
      return syntax.type.is_numeric() ? Rank::kSign : Rank::kPrimary;
    default:
      return Rank::kPrimary;
  }
}

/// A name that was quoted stays quoted, since it may be a keyword. Spark needs quotes for letters
/// beyond ASCII too, and a first digit could be read as a number.
std::string NameToSql(const Syntax& name) {
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  const bool plain = name.quoting == Quoting::kNone && name.text[0] > '9' &&
                     std::ranges::all_of(name.text, is_ascii);
  return plain ? name.text : InBackticks(name.text);
}

class Printer {
 public:
  std::string Take() && { return std::move(sql_); }

  /// Writes `before`, then the expression, in brackets if it binds more loosely than `least`.
  void Print(std::string_view before, const Syntax& syntax, Rank least = Rank::kOr) {
    sql_ += before;
    const bool bracketed = RankOf(syntax) < least;
    if (bracketed) sql_ += '(';
    PrintBare(syntax);
    if (bracketed) sql_ += ')';
  }

 private:
  void PrintList(std::span<const Syntax> items, std::string_view separator, Rank least) {
    for (const Syntax& item : items) Print(&item == items.data() ? "" : separator, item, least);
  }

  void PrintBare(const Syntax& syntax) {
    const std::span operands = syntax.operands;
    switch (syntax.form) {
      case Form::kLiteral:
        sql_ += LiteralToSql(syntax.type, syntax.value);
        break;
      case Form::kName:
        sql_ += NameToSql(syntax);
        break;
      case Form::kMember:
        Print("", operands[0], Rank::kPrimary);
        sql_ += "." + NameToSql(syntax);
        break;
      case Form::kSubscript:
        Print("", operands[0], Rank::kPrimary);
        Print("[", operands[1]);
        sql_ += ']';
        break;
      case Form::kCall:
        sql_ += syntax.text + "(";
        PrintList(operands, ", ", Rank::kOr);
        sql_ += ')';
        break;
      case Form::kCast:
        Print(syntax.text + "(", operands[0]);
        sql_ += " AS " + TypeToSql(syntax.type) + ")";
        break;
      case Form::kSign:
        Print(syntax.text, operands[0], Rank::kPrimary);
        break;
      case Form::kArithmetic:
        Print("", operands[0], std::max(RankOf(syntax), Rank::kSum));
        Print(" " + syntax.text + " ", operands[1],
              RankOf(syntax) <= Rank::kSum ? Rank::kProduct : Rank::kSign);
        break;
      case Form::kNot:
        Print("NOT ", operands[0], Rank::kNot);
        break;
      case Form::kAnd:
        PrintList(operands, " AND ", Rank::kNot);
        break;
      case Form::kOr:
        PrintList(operands, " OR ", Rank::kAnd);
        break;
      case Form::kCase:
      case Form::kSimpleCase:
        PrintCase(syntax);
        break;
      case Form::kInterval:
        sql_ += "INTERVAL " + syntax.text;
        break;
      case Form::kUnit:
        sql_ += syntax.text;
        break;
      case Form::kSubquery:
      case Form::kExists:
        sql_ += (syntax.form == Form::kExists ? "EXISTS (" : "(") + syntax.text + ")";
        break;
      default:
        PrintPredicate(syntax);
    }
  }

  void PrintPredicate(const Syntax& syntax) {
    const std::span operands = syntax.operands;
    Print("", operands[0], Rank::kSum);
    if (syntax.form == Form::kIs) sql_ += " IS";
    sql_ += syntax.negated ? " NOT " : " ";
    if (syntax.form == Form::kIn || syntax.form == Form::kInSubquery ||
        syntax.form == Form::kMatchList) {
      sql_ += syntax.form == Form::kMatchList ? syntax.text + " (" : "IN (" + syntax.text;
      PrintList(operands.subspan(1), ", ", Rank::kOr);
      sql_ += ')';
      return;
    }
    const bool is_between = syntax.form == Form::kBetween;
    sql_ += is_between ? "BETWEEN" : syntax.text;
    if (operands.size() > 1) Print(" ", operands[1], Rank::kSum);
    if (operands.size() > 2) Print(is_between ? " AND " : " ESCAPE ", operands[2], Rank::kSum);
  }

  void PrintCase(const Syntax& syntax) {
    std::span rest = syntax.operands;
    sql_ += "CASE";
    if (syntax.form == Form::kSimpleCase) {
      Print(" ", rest[0]);
      rest = rest.subspan(1);
    }
    for (; rest.size() > 1; rest = rest.subspan(2)) {
      Print(" WHEN ", rest[0]);
      Print(" THEN ", rest[1]);
    }
    if (rest[0].form != Form::kLiteral || !IsNull(rest[0].value)) Print(" ELSE ", rest[0]);
    sql_ += " END";
  }

  std::string sql_;
};

}  // namespace

std::string ToSql(const Syntax& syntax) {
  Printer printer;
  printer.Print("", syntax);
  return std::move(printer).Take();
}

}  // namespace fluvial::expr

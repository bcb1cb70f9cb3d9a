#include "expr/binder.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "expr/access.h"
#include "expr/arithmetic.h"
#include "expr/bitwise.h"
#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/comparison.h"
#include "expr/functions.h"
#include "expr/intervals.h"
#include "expr/logic.h"
#include "expr/patterns.h"
#include "expr/subquery.h"

namespace fluvial::expr {
namespace {

constexpr std::size_t kMaxShownCharacters = 80;

// In the order of their enumerations.
constexpr std::array<std::string_view, 6> kArithmeticSymbols = {"+", "-", "*", "/", "%", "DIV"};
constexpr std::array<std::string_view, 7> kComparisonSymbols = {
    "=", "<>", "<", "<=", ">", ">=", "<=>"};

template <typename Enumeration>
Enumeration OperatorOf(const Syntax& syntax, std::span<const std::string_view> symbols) {
  return static_cast<Enumeration>(std::ranges::find(symbols, syntax.text) - symbols.begin());
}

NodePtr Call(std::string_view name, const Nodes& arguments) {
  return RequireFunction(name, arguments.size()).bind(arguments);
}

NodePtr BindCall(std::string_view name, const Nodes& arguments, const Context& context) {
  const Function& function = RequireFunction(name, arguments.size());
  if (!function.reads_clock || !arguments.empty()) return function.bind(arguments);
  if (!context.now_micros) {
    Fail(ErrorCode::kInvalidExpression,
         "the current time cannot be used here, since it changes. Write the time out.");
  }
  return function.bind({MakeLiteral({TypeKind::kTimestamp}, *context.now_micros)});
}

NodePtr BindName(const Syntax& name, const Schema& schema, const Context& context) {
  if (name.quoting == Quoting::kNone && !schema.Find(name.text)) {
    const std::string word = FoldCase(name.text);
    if (word == "current_date" || word == "current_timestamp") return BindCall(word, {}, context);
  }
  try {
    return MakeColumn(schema, RequireColumn(schema, name.text));
  } catch (const Error& error) {
    if (name.quoting != Quoting::kDoubleQuotes) throw;
    Fail(error.code(), "{} Double quotes name a column; for text use single quotes: {}.",
         error.what(), Quoted(name.text));
  }
}

NodePtr BindIs(const Syntax& syntax, const Nodes& operands) {
  if (syntax.text == "NULL") return MakeIsNull(operands[0]);
  if (syntax.text == "UNKNOWN") return MakeIsNull(CoerceToCondition(operands[0]));
  const NodePtr truth =
      MakeLiteral({TypeKind::kBoolean}, std::int64_t{syntax.text == "TRUE" ? 1 : 0});
  if (operands.size() == 1) return MakeComparison(Comparison::kNullSafeEqual, operands[0], truth);
  return MakeNot(MakeComparison(Comparison::kNullSafeEqual, operands[0], operands[1]));
}

NodePtr BindMatch(std::string_view keyword, const Nodes& operands) {
  if (keyword == "RLIKE") return MakeRlike(operands[0], operands[1]);
  const std::string_view escape =
      operands.size() == 3 ? As<std::string_view>(operands[2]->value) : "\\";
  if (keyword == "LIKE") return MakeLike(operands[0], operands[1], escape);
  return MakeLike(Call("lower", {operands[0]}), Call("lower", {operands[1]}), escape);
}

NodePtr BindMatchList(const Syntax& syntax, const Nodes& operands) {
  const std::string keyword = syntax.text.substr(0, syntax.text.find(' '));
  Nodes tests;
  for (const NodePtr& pattern : std::span(operands).subspan(1)) {
    tests.push_back(BindMatch(keyword, {operands[0], pattern}));
  }
  // The NOT belongs to each test, so NOT LIKE ANY is the opposite of LIKE ALL.
  const bool any = syntax.text.ends_with("ANY") != syntax.negated;
  return MakeConnective(any ? Operation::kOr : Operation::kAnd, tests);
}

NodePtr BindSimpleCase(const Nodes& operands) {
  Nodes branches(operands.begin() + 1, operands.end());
  for (std::size_t i = 0; i + 1 < branches.size(); i += 2) {
    branches[i] = MakeComparison(Comparison::kEqual, operands[0], branches[i]);
  }
  return MakeCase(std::move(branches));
}

/// The node for `syntax`, leaving out its NOT, from operands that are bound.
NodePtr Combine(const Syntax& syntax, const Nodes& operands, const Schema& schema,
                const Context& context) {
  switch (syntax.form) {
    case Form::kLiteral:
      return MakeLiteral(syntax.type, syntax.value);
    case Form::kName:
      return BindName(syntax, schema, context);
    case Form::kMember:
      return MakeMember(operands[0], syntax.text);
    case Form::kSubscript:
      return MakeElement(operands[0], operands[1], Indexing::kFromZero);
    case Form::kCall:
      return BindCall(syntax.text, operands, context);
    case Form::kCast:
      return MakeCast(operands[0], syntax.type,
                      syntax.text == "CAST" ? OnBadValue::kFail : OnBadValue::kNull);
    case Form::kSign:
      if (syntax.text == "~") return MakeBitwiseNot(operands[0]);
      return syntax.text == "+" ? CoerceToNumber(operands[0])
                                : MakeSignChange(SignChange::kNegate, operands[0]);
    case Form::kArithmetic:
      if (syntax.text == "||") return Call("concat", operands);
      if (std::string_view("&|^").contains(syntax.text))
        return MakeBitwise(syntax.text[0], operands);
      return MakeArithmetic(OperatorOf<Arithmetic>(syntax, kArithmeticSymbols), operands[0],
                            operands[1]);
    case Form::kComparison:
      return MakeComparison(OperatorOf<Comparison>(syntax, kComparisonSymbols), operands[0],
                            operands[1]);
    case Form::kIs:
      return BindIs(syntax, operands);
    case Form::kIn:
      return MakeIn(operands);
    case Form::kBetween:
      return MakeConnective(Operation::kAnd,
                            {MakeComparison(Comparison::kAtLeast, operands[0], operands[1]),
                             MakeComparison(Comparison::kAtMost, operands[0], operands[2])});
    case Form::kMatch:
      return BindMatch(syntax.text, operands);
    case Form::kNot:
      return MakeNot(operands[0]);
    case Form::kAnd:
      return MakeConnective(Operation::kAnd, operands);
    case Form::kOr:
      return MakeConnective(Operation::kOr, operands);
    case Form::kCase:
      return MakeCase(operands);
    case Form::kSimpleCase:
      return BindSimpleCase(operands);
    case Form::kMatchList:
      return BindMatchList(syntax, operands);
    case Form::kInterval:
      return MakeIntervalLiteral(syntax);
    case Form::kUnit:
      return MakeLiteral({TypeKind::kString}, syntax.text);
    case Form::kSubquery:
      return MakeScalarSubquery(syntax.text, context);
    case Form::kExists:
      return MakeExists(syntax.text, context);
    case Form::kInSubquery:
      return MakeInSubquery(operands[0], syntax.text, context);
  }
  std::unreachable();
}

/// As Combine, for what InvolvesInterval.
NodePtr CombineIntervals(const Syntax& syntax, Nodes operands) {
  const Form form = syntax.form;
  if (form == Form::kArithmetic)
    return MakeIntervalArithmetic(syntax.text, operands[0], operands[1]);
  const bool changes_sign =
      (form == Form::kSign && syntax.text != "~") || (form == Form::kCall && syntax.text == "abs");
  const bool tests = form == Form::kComparison || form == Form::kBetween || form == Form::kIn ||
                     (form == Form::kIs && (syntax.text == "NULL" || operands.size() == 2));
  if (!changes_sign && !tests) {
    Fail(ErrorCode::kInvalidExpression,
         "an interval is not supported here. Add it to a date or a timestamp, compare it with "
         "another, or count units with timestampdiff.");
  }
  RequireComparableIntervals(operands);
  const Interval interval = changes_sign ? operands[0]->interval : Interval::kNone;
  for (NodePtr& operand : operands) operand = MarkedAs(Interval::kNone, operand);
  return MarkedAs(interval, Combine(syntax, operands, {}, {}));
}

NodePtr BindTree(const Syntax& syntax, const Schema& schema, const Context& context) {
  // An unknown function is named first, since its arguments may be keywords and not columns.
  if (syntax.form == Form::kCall) RequireFunction(syntax.text, syntax.operands.size());
  Nodes operands;
  operands.reserve(syntax.operands.size());
  for (const Syntax& operand : syntax.operands) {
    operands.push_back(BindTree(operand, schema, context));
  }
  try {
    NodePtr node = InvolvesInterval(syntax, operands) ? CombineIntervals(syntax, operands)
                                                      : Combine(syntax, operands, schema, context);
    return syntax.negated ? MakeNot(std::move(node)) : node;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidExpression) throw;
    const std::string sql = ToSql(syntax);
    const std::string_view shown = Utf8Prefix(sql, kMaxShownCharacters);
    Fail(error.code(), "in {}{}: {}", shown, shown.size() < sql.size() ? "..." : "", error.what());
  }
}

}  // namespace

NodePtr BindSyntax(const Syntax& syntax, const Schema& schema, const Context& context) {
  NodePtr node = BindTree(syntax, schema, context);
  if (node->interval == Interval::kNone) return node;
  Fail(ErrorCode::kInvalidExpression,
       "{} gives an interval, which Delta has no type for. Count units with datediff or "
       "timestampdiff, or compare it with an INTERVAL.",
       Utf8Prefix(ToSql(syntax), kMaxShownCharacters));
}

}  // namespace fluvial::expr

#pragma once

#include <string>
#include <vector>

#include "expr/values.h"
#include "protocol/schema.h"

namespace fluvial::expr {

/// Every walk over an expression recurses, so the parser bounds the depth for all of them.
inline constexpr int kMaxDepth = 256;

/// Each with the members of Syntax that it uses.
enum class Form {
  kLiteral,     ///< `value` of `type`.
  kName,        ///< `text`, `quoting`.
  kMember,      ///< operand.`text`, `quoting`.
  kSubscript,   ///< operand[index].
  kCall,        ///< `text`(operands), with the name in lower case.
  kCast,        ///< `text`(operand AS `type`): CAST or TRY_CAST.
  kSign,        ///< `text` operand: +, - or ~.
  kArithmetic,  ///< left `text` right: + - * / % DIV || & | ^.
  kComparison,  ///< left `text` right: = <> < <= > >= <=>.
  kIs,          ///< operand IS [NOT] `text`: NULL, UNKNOWN, TRUE, FALSE, or DISTINCT FROM right.
  kIn,          ///< operand [NOT] IN (the other operands).
  kBetween,     ///< operand [NOT] BETWEEN low AND high.
  kMatch,       ///< operand [NOT] `text` pattern [ESCAPE character]: LIKE, ILIKE or RLIKE.
  kNot,
  kAnd,         ///< Two or more operands.
  kOr,          ///< Two or more operands.
  kCase,        ///< Pairs of condition and result, then the ELSE.
  kSimpleCase,  ///< The subject, pairs of value and result, then the ELSE.
  kSubquery,    ///< (`text`), where that is a query in DuckDB's SQL.
  kExists,      ///< EXISTS (`text`).
  kInSubquery,  ///< operand [NOT] IN (`text`).
  kMatchList,   ///< operand [NOT] `text` (the other operands): LIKE or ILIKE, then ANY or ALL.
  kInterval,    ///< INTERVAL `text`, which is `value` months or microseconds.
  kUnit,        ///< `text`: the keyword that is the first argument of timestampadd.
};

enum class Quoting { kNone, kBackticks, kDoubleQuotes };

/// An expression as it was written.
struct Syntax {
  Form form = Form::kLiteral;
  std::string text;
  std::vector<Syntax> operands;
  Type type;
  Constant value;
  Quoting quoting = Quoting::kNone;
  bool negated = false;  ///< The [NOT] above.
  int depth = 1;
};

/// Text that Spark and both dialects read as this expression.
std::string ToSql(const Syntax& syntax);

}  // namespace fluvial::expr

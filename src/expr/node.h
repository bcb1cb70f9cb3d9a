#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "expr/values.h"
#include "protocol/schema.h"

namespace fluvial::expr {

struct Node;
class ValueSet;

using NodePtr = std::shared_ptr<const Node>;
using Nodes = std::vector<NodePtr>;

/// Computes a node's values from those of its operands, none of them empty. Threads share it.
using Kernel = std::function<ArrayPtr(Arrays)>;

/// What the evaluator and file skipping tell apart. Everything else is a kCall.
enum class Operation {
  kLiteral,  ///< `value`.
  kColumn,   ///< `path`, under the top-level column `name`.

  // These evaluate an operand only for the rows that reach it.
  kAnd,
  kOr,
  kCase,  ///< Pairs of condition and result, then the ELSE.
  kCoalesce,

  // These have a `kernel`.
  kCall,
  kNot,
  kIsNull,
  kOrderedCast,  ///< A cast that never reverses two values, and keeps null and NaN as they are.
  kCompare,      ///< `comparison`, of operands of one type. A lone literal is the second.
  kIn,           ///< The operand is in `set`.
  kStartsWith,   ///< True exactly if the first operand starts with `value`.
  kNeedsPrefix,  ///< True only if the first operand starts with `value`.
};

enum class Comparison { kEqual, kNotEqual, kLess, kAtMost, kGreater, kAtLeast, kNullSafeEqual };

/// Whether a kernel can throw kInvalidValue.
enum class Failure { kNever, kPossible };

/// What a long counts, if it stands for an interval. See intervals.h.
enum class Interval {
  kNone,
  kMonths,
  kDays,  ///< Microseconds that make whole days by their type, so a date stays a date.
  kTime,  ///< Microseconds.
};

/// A bound expression. Operands may be shared.
struct Node {
  Operation operation = Operation::kCall;
  Type type;
  Nodes operands;
  Kernel kernel;
  Failure failure = Failure::kNever;  ///< Here or in an operand.

  Constant value;
  std::string name;
  ColumnPath path;
  Comparison comparison = Comparison::kEqual;
  std::shared_ptr<const ValueSet> set;

  /// The field that these strings come from, if it has a collation other than the binary one.
  std::string collated_field;
  /// The n of a field that was declared as CHAR(n), or 0.
  int char_length = 0;
  /// The nodes that evaluation visits: a shared one counts each time.
  std::int64_t size = 1;
  Interval interval = Interval::kNone;

  bool is_literal() const { return operation == Operation::kLiteral; }
};

NodePtr MakeLiteral(Type type, Constant value = {});

/// Completes a node with what follows from its operands, and folds it if they are all literals.
/// Throws kLimitExceeded.
NodePtr MakeNode(Node node);

/// A node that applies `function` to each row, as MapRows does.
template <typename... Inputs, typename Function>
NodePtr MakeRowFunction(const Type& type, Nodes operands, Failure failure, Function function) {
  Node node{.type = type, .operands = std::move(operands), .failure = failure};
  node.kernel = [type, function = std::move(function)](Arrays arrays) {
    return MapRows<Inputs...>(type, arrays, function);
  };
  return MakeNode(std::move(node));
}

/// For operations whose result depends on a collation. Throws kUnsupportedFeature.
void RequireBinaryCollation(const Nodes& operands);

/// Calls `visit` for each kColumn under `node`, maybe more than once.
void ForEachColumn(const Node& node, const std::function<void(const Node&)>& visit);

}  // namespace fluvial::expr

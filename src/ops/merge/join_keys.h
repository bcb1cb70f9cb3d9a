#pragma once

#include <optional>
#include <vector>

#include "expr/node.h"
#include "ops/rows/scope.h"

namespace fluvial {

/// The rows of a batch that can have a match, and the hash of each one's key.
struct KeyedRows {
  std::vector<std::int32_t> rows;
  std::vector<std::uint64_t> hashes;
};

/// What one side of a join contributes to its condition.
struct JoinSide {
  /// The terms that read this side alone.
  std::optional<expr::BoundExpression> filter;
  /// Each must equal the other side's. There may be none.
  std::vector<expr::BoundExpression> keys;
  std::vector<bool> nulls_match;

  /// `values`, if given, gets each key's values for the rows that pass the filter.
  KeyedRows Hash(const BatchPtr& rows, std::vector<ArrayPtr>* values = nullptr) const;
};

/// Rows can match only if they pass both filters and have equal hashes.
struct JoinKeys {
  JoinSide target;
  JoinSide source;

  JoinKeys(const expr::BoundExpression& condition, const Scope& scope);
  JoinKeys(JoinSide of_target, JoinSide of_source)
      : target(std::move(of_target)), source(std::move(of_source)) {}
};

/// Sums up the source's keys as a condition on the target.
class KeyBounds {
 public:
  explicit KeyBounds(const JoinKeys& join) : join_(join), keys_(join.source.keys.size()) {}

  void Add(std::span<const ArrayPtr> values);

  /// True for at least the target rows that can match.
  expr::BoundExpression TargetCondition() const;

 private:
  struct Key {
    std::vector<ArrayPtr> distinct;  ///< At most one array, and none once there are too many.
    bool has_too_many = false;
    bool has_null = false;
    expr::Constant min;
    expr::Constant max;
  };

  const JoinKeys& join_;
  std::vector<Key> keys_;
};

}  // namespace fluvial

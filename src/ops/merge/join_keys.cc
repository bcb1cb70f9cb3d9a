#include "ops/merge/join_keys.h"

#include <bit>
#include <numeric>

#include <arrow/compute/api.h>

#include "base/batches.h"
#include "base/hash.h"
#include "expr/comparison.h"
#include "expr/logic.h"

namespace fluvial {
namespace {

/// Up to this many keys are looked up one by one in the files' bounds; beyond it, as one range.
constexpr std::int64_t kMaxListedKeys = 16 << 10;

enum class Reads { kNothing, kTarget, kSource, kBoth };

Reads SidesRead(const expr::NodePtr& node, const Scope& scope) {
  const expr::BoundExpression bound(node);
  if (bound.columns().empty()) return Reads::kNothing;
  if (bound.columns().back() < scope.target_columns()) return Reads::kTarget;
  return bound.columns().front() >= scope.target_columns() ? Reads::kSource : Reads::kBoth;
}

void AppendTerms(const expr::NodePtr& condition, expr::Nodes& terms) {
  if (condition->operation != expr::Operation::kAnd) {
    terms.push_back(condition);
    return;
  }
  for (const expr::NodePtr& operand : condition->operands) AppendTerms(operand, terms);
}

bool IsHashable(const expr::Node& term) {
  return term.operation == expr::Operation::kCompare &&
         (term.comparison == expr::Comparison::kEqual ||
          term.comparison == expr::Comparison::kNullSafeEqual) &&
         expr::IsPrimitive(term.operands[0]->type);
}

/// Equal for values that SQL takes for equal.
template <typename T>
std::uint64_t KeyBits(T value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return HashBytes(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return value == 0 || std::isnan(value) ? 0 : std::bit_cast<std::uint64_t>(value);
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

}  // namespace

KeyedRows JoinSide::Hash(const BatchPtr& rows, std::vector<ArrayPtr>* values) const {
  const MaskPtr passes = filter ? filter->Matches(*rows) : nullptr;
  const BatchPtr passing = keys.empty() ? nullptr : Filtered(rows, passes);
  KeyedRows keyed;
  keyed.rows.reserve(rows->num_rows());
  for (std::int32_t row = 0; row < rows->num_rows(); ++row) {
    if (!passes || passes->Value(row)) keyed.rows.push_back(row);
  }
  keyed.hashes.assign(keyed.rows.size(), 1);
  bool has_unmatchable = false;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const ArrayPtr key = keys[i].Evaluate(*passing);
    if (values != nullptr) values->push_back(key);
    const expr::Reader reader(*key);
    expr::WithRepresentation(keys[i].type(), [&]<typename T>() {
      for (std::int64_t row = 0; std::uint64_t& hash : keyed.hashes) {
        const bool is_null = reader.is_null(row);
        hash = Scrambled(hash + (is_null ? 0 : KeyBits(reader.Get<T>(row))));
        if (is_null && !nulls_match[i]) keyed.rows[row] = -1;
        ++row;
      }
    });
    has_unmatchable |= !nulls_match[i] && key->null_count() > 0;
  }
  if (!has_unmatchable) return keyed;
  KeyedRows matchable;
  for (const auto [row, hash] : std::views::zip(keyed.rows, keyed.hashes)) {
    if (row < 0) continue;
    matchable.rows.push_back(row);
    matchable.hashes.push_back(hash);
  }
  return matchable;
}

JoinKeys::JoinKeys(const expr::BoundExpression& condition, const Scope& scope) {
  expr::Nodes terms;
  AppendTerms(condition.node(), terms);
  expr::Nodes of_target;
  expr::Nodes of_source;
  for (const expr::NodePtr& term : terms) {
    const Reads reads = SidesRead(term, scope);
    if (reads != Reads::kBoth) (reads == Reads::kSource ? of_source : of_target).push_back(term);
    if (reads != Reads::kBoth || !IsHashable(*term)) continue;
    for (const int first : {0, 1}) {
      if (SidesRead(term->operands[first], scope) != Reads::kTarget ||
          SidesRead(term->operands[1 - first], scope) != Reads::kSource)
        continue;
      target.keys.emplace_back(term->operands[first]);
      source.keys.emplace_back(term->operands[1 - first]);
      target.nulls_match.push_back(term->comparison == expr::Comparison::kNullSafeEqual);
    }
  }
  source.nulls_match = target.nulls_match;
  if (!of_target.empty())
    target.filter.emplace(expr::MakeConnective(expr::Operation::kAnd, of_target));
  if (!of_source.empty())
    source.filter.emplace(expr::MakeConnective(expr::Operation::kAnd, of_source));
}

void KeyBounds::Add(std::span<const ArrayPtr> values) {
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    Key& key = keys_[i];
    key.has_null |= values[i]->null_count() > 0;
    const expr::Reader reader(*values[i]);
    expr::WithRepresentation(join_.source.keys[i].type(), [&]<typename T>() {
      for (std::int64_t row = 0; row < values[i]->length(); ++row) {
        if (reader.is_null(row)) continue;
        const T value = reader.Get<T>(row);
        if (expr::IsNull(key.min) || expr::kSortsBefore(value, expr::As<T>(key.min)))
          key.min = expr::Owned<T>(value);
        if (expr::IsNull(key.max) || expr::kSortsBefore(expr::As<T>(key.max), value))
          key.max = expr::Owned<T>(value);
      }
    });
    if (key.has_too_many || values[i]->length() == 0) continue;
    key.distinct.push_back(values[i]);
    key.distinct = {Unwrap(arrow::compute::Unique(JoinArrays(key.distinct)))};
    key.has_too_many = key.distinct[0]->length() > kMaxListedKeys;
    if (key.has_too_many) key.distinct.clear();
  }
}

expr::BoundExpression KeyBounds::TargetCondition() const {
  expr::Nodes terms = {join_.target.filter
                           ? join_.target.filter->node()
                           : expr::MakeLiteral({TypeKind::kBoolean}, std::int64_t{1})};
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const Key& key = keys_[i];
    const expr::NodePtr& subject = join_.target.keys[i].node();
    const auto bound = [&](expr::Comparison comparison, const expr::Constant& value) {
      return expr::MakeComparison(comparison, subject, expr::MakeLiteral(subject->type, value));
    };
    expr::Nodes choices = {key.has_too_many
                               ? expr::MakeConnective(expr::Operation::kAnd,
                                                      {bound(expr::Comparison::kAtLeast, key.min),
                                                       bound(expr::Comparison::kAtMost, key.max)})
                               : expr::MakeInValues(subject, subject->type, key.distinct)};
    if (key.has_null && join_.target.nulls_match[i]) choices.push_back(expr::MakeIsNull(subject));
    terms.push_back(expr::MakeConnective(expr::Operation::kOr, choices));
  }
  return expr::BoundExpression(expr::MakeConnective(expr::Operation::kAnd, terms));
}

}  // namespace fluvial

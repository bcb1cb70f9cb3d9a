#include "expr/skipping.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <unordered_map>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "expr/cast.h"
#include "expr/comparison.h"
#include "expr/evaluator.h"
#include "expr/value_set.h"

// Every question here is "may some row of the group make this term true?", or "... false?".
// A null result is neither, so NOT only swaps the two, and "yes" is always a safe answer.

namespace fluvial::expr {
namespace {

using std::int64_t;
using Flags = std::vector<std::uint8_t>;

/// The values from `min` to `max`. An absent end is open.
template <typename T>
struct Range {
  std::optional<T> min;
  std::optional<T> max;

  bool MayHave(Comparison comparison, const T& value) const {
    switch (comparison) {
      case Comparison::kLess:
      case Comparison::kAtMost:
        return !min || Holds(comparison, *min, value);
      case Comparison::kGreater:
      case Comparison::kAtLeast:
        return !max || Holds(comparison, *max, value);
      case Comparison::kNotEqual:
        return MayHave(Comparison::kLess, value) || MayHave(Comparison::kGreater, value);
      default:
        return MayHave(Comparison::kAtMost, value) && MayHave(Comparison::kAtLeast, value);
    }
  }
};

/// What the statistics say of an operand in each group.
struct Facts {
  ArrayPtr min;  ///< Like `max`, never a null pointer.
  ArrayPtr max;
  Flags may_be_null;
  Flags may_have_value;
  Flags may_be_nan;
};

/// Whether a group may hold a value that passes a test. `may_pass` takes a Range<T>.
template <typename T, typename Test>
Flags TestRanges(const Facts& facts, const Test& may_pass) {
  const Reader min(*facts.min);
  const Reader max(*facts.max);
  const auto bound = [](const Reader& reader, int64_t group) -> std::optional<T> {
    if (reader.is_null(group)) return std::nullopt;
    const T value = reader.Get<T>(group);
    if constexpr (std::is_same_v<T, double>) {
      if (std::isnan(value)) return std::nullopt;
    }
    return value;
  };
  bool nan_passes = false;
  if constexpr (std::is_same_v<T, double>) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    nan_passes = may_pass(Range<T>{kNan, kNan});
  }
  Flags flags = facts.may_have_value;
  for (int64_t group = 0; group < std::ssize(flags); ++group) {
    if (flags[group] == 0 || (nan_passes && facts.may_be_nan[group] != 0)) continue;
    flags[group] = may_pass(Range<T>{bound(min, group), bound(max, group)}) ? 1 : 0;
  }
  return flags;
}

Flags MayCompare(const Facts& facts, const Type& type, Comparison comparison,
                 const Constant& constant) {
  return WithRepresentation(type, [&]<typename T>() {
    const T value = As<T>(constant);
    return TestRanges<T>(facts,
                         [&](const Range<T>& range) { return range.MayHave(comparison, value); });
  });
}

Flags MayBeIn(const Facts& facts, const Type& type, const ValueSet& set, bool truth) {
  return WithRepresentation(type, [&]<typename T>() {
    return TestRanges<T>(facts, [&](const Range<T>& range) {
      if (truth) return set.HasValueBetween(range.min, range.max);
      if (set.has_null()) return false;
      return !range.min || range.MayHave(Comparison::kNotEqual, *range.min) ||
             !set.Contains(*range.min);
    });
  });
}

Flags MayStartWith(const Facts& facts, std::string_view prefix, bool truth) {
  return TestRanges<std::string_view>(facts, [&](Range<std::string_view> range) {
    // Cutting strings to one length keeps their order.
    if (range.min) range.min = range.min->substr(0, prefix.size());
    if (range.max) range.max = range.max->substr(0, prefix.size());
    return range.MayHave(truth ? Comparison::kEqual : Comparison::kNotEqual, prefix);
  });
}

void Merge(Flags& into, const Flags& other, bool need_both) {
  for (std::size_t i = 0; i < into.size(); ++i) {
    into[i] = need_both ? into[i] & other[i] : into[i] | other[i];
  }
}

class Skipper {
 public:
  Skipper(const Node& condition, BoundsSource& source)
      : source_(source), groups_(source.group_count()) {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    ForEachColumn(condition, [&](const Node& column) {
      const auto [entry, is_new] = is_partition_.try_emplace(column.path[0], false);
      const ArrayPtr constants = is_new ? source_.Constants(column.path[0]) : nullptr;
      if (!constants) return;
      CheckLength(*constants);
      entry->second = true;
      fields.push_back(arrow::field(column.name, constants->type()));
      arrays.push_back(constants);
    });
    partitions_ = arrow::RecordBatch::Make(arrow::schema(fields), groups_, arrays);
  }

  Flags MayBe(const Node& term, bool truth) {
    if (IsConstantInGroup(term)) {
      if (auto exact = EvaluateExactly(term, truth)) return *std::move(exact);
    }
    switch (term.operation) {
      case Operation::kNot:
        return MayBe(*term.operands[0], !truth);
      case Operation::kAnd:
      case Operation::kOr:
        return Connective(term, truth);
      case Operation::kCompare:
        return Compare(term, truth);
      default:
        return OtherTest(term, truth);
    }
  }

 private:
  Flags All(bool flag) const {
    Flags flags(groups_, flag ? 1 : 0);
    return flags;
  }

  void CheckLength(const arrow::Array& array) const {
    if (array.length() == groups_) return;
    Fail(ErrorCode::kBug, "statistics came for {} groups instead of {}.", array.length(), groups_);
  }

  bool IsConstantInGroup(const Node& node) {
    if (node.operation == Operation::kColumn) return is_partition_.at(node.path[0]);
    if (const auto known = is_constant_.find(&node); known != is_constant_.end()) {
      return known->second;
    }
    const bool constant = std::ranges::all_of(
        node.operands, [&](const NodePtr& operand) { return IsConstantInGroup(*operand); });
    return is_constant_[&node] = constant;
  }

  std::optional<Flags> EvaluateExactly(const Node& term, bool truth) const {
    const ArrayPtr values = TryEvaluate(term, partitions_.get());
    if (!values) return std::nullopt;
    const Reader reader(*values);
    Flags flags(groups_);
    for (int64_t group = 0; group < groups_; ++group)
      flags[group] = reader.Is(group, truth) ? 1 : 0;
    return flags;
  }

  Flags Connective(const Node& term, bool truth) {
    // Partition terms go together, since one may guard another: p <> 0 AND 10 / p > 1.
    Node partition_terms{.operation = term.operation, .type = term.type};
    for (const NodePtr& operand : term.operands) {
      if (IsConstantInGroup(*operand)) partition_terms.operands.push_back(operand);
    }
    const auto exact =
        partition_terms.operands.empty() ? std::nullopt : EvaluateExactly(partition_terms, truth);
    const bool need_all = (term.operation == Operation::kAnd) == truth;
    Flags flags = exact.value_or(All(need_all));
    for (const NodePtr& operand : term.operands) {
      if (!exact || !IsConstantInGroup(*operand)) Merge(flags, MayBe(*operand, truth), need_all);
    }
    return flags;
  }

  Flags Compare(const Node& term, bool truth) {
    const Node& operand = *term.operands[0];
    const Node& literal = *term.operands[1];
    if (!literal.is_literal()) return All(true);
    const bool null_safe = term.comparison == Comparison::kNullSafeEqual;
    if (IsNull(literal.value)) return All(null_safe);
    const Facts* facts = FactsOf(operand);
    if (facts == nullptr) {
      // As in (a > 1) IS TRUE.
      const bool tests_a_condition = null_safe && truth && operand.type.kind == TypeKind::kBoolean;
      return tests_a_condition ? MayBe(operand, As<int64_t>(literal.value) != 0) : All(true);
    }
    Flags flags = MayCompare(*facts, operand.type,
                             truth ? term.comparison : Opposite(term.comparison), literal.value);
    if (null_safe && !truth) Merge(flags, facts->may_be_null, false);
    return flags;
  }

  Flags OtherTest(const Node& term, bool truth) {
    using enum Operation;
    const Operation test = term.operation;
    const bool understood = test == kColumn || test == kIsNull || test == kIn ||
                            test == kStartsWith || test == kNeedsPrefix;
    if (!understood) return All(true);
    const Node& operand = test == kColumn ? term : *term.operands[0];
    const Facts* facts = FactsOf(operand);
    if (facts == nullptr) return All(true);
    if (test == kColumn) {
      return MayCompare(*facts, term.type, Comparison::kEqual, int64_t{truth ? 1 : 0});
    }
    if (test == kIsNull) return truth ? facts->may_be_null : facts->may_have_value;
    if (test == kIn) return MayBeIn(*facts, operand.type, *term.set, truth);
    if (test == kNeedsPrefix && !truth) return facts->may_have_value;
    return MayStartWith(*facts, As<std::string_view>(term.value), truth);
  }

  /// For a data column, maybe under casts; otherwise null. Valid until the next call.
  const Facts* FactsOf(const Node& operand) {
    if (operand.operation == Operation::kOrderedCast) {
      const Node& inner = *operand.operands[0];
      const Facts* facts = FactsOf(inner);
      if (facts == nullptr) return nullptr;
      // A bound that does not convert becomes unknown.
      if (facts != &cast_facts_) cast_facts_ = *facts;
      cast_facts_.min = TryCast(cast_facts_.min, inner.type, operand.type);
      cast_facts_.max = TryCast(cast_facts_.max, inner.type, operand.type);
      return &cast_facts_;
    }
    // Formats disagree on what the null count of a nested column counts.
    if (operand.operation != Operation::kColumn || !IsPrimitive(operand.type) ||
        IsConstantInGroup(operand)) {
      return nullptr;
    }
    auto known = column_facts_.find(operand.path);
    if (known == column_facts_.end()) {
      known = column_facts_.emplace(operand.path, ReadFacts(operand)).first;
    }
    return &known->second;
  }

  /// What the source gave, or nulls for a null pointer.
  ArrayPtr OrUnknown(const ArrayPtr& given, const Type& type) const {
    if (!given) return ArrayOfConstants(type, std::array{Constant()});
    CheckLength(*given);
    return given;
  }

  Facts ReadFacts(const Node& column) {
    const ColumnBounds bounds = source_.Bounds(column.path);
    Facts facts{OrUnknown(bounds.min, column.type), OrUnknown(bounds.max, column.type), All(true),
                All(true), All(column.type.is_floating())};
    CheckColumnType(*facts.min, column);
    CheckColumnType(*facts.max, column);

    const Type count_type{TypeKind::kLong};
    if (!row_counts_) row_counts_ = OrUnknown(source_.RowCounts(), count_type);
    const ArrayPtr null_counts = OrUnknown(bounds.null_count, count_type);
    const ArrayPtr nan_counts = OrUnknown(bounds.nan_count, count_type);
    const Reader rows(*row_counts_);
    const Reader nulls(*null_counts);
    const Reader nans(*nan_counts);
    for (int64_t group = 0; group < groups_; ++group) {
      if (!nans.is_null(group) && nans.Get<int64_t>(group) == 0) facts.may_be_nan[group] = 0;
      if (nulls.is_null(group)) continue;
      const auto null_count = nulls.Get<int64_t>(group);
      if (null_count == 0) facts.may_be_null[group] = 0;
      if (!rows.is_null(group) && rows.Get<int64_t>(group) == null_count) {
        facts.may_have_value[group] = 0;
      }
    }
    return facts;
  }

  BoundsSource& source_;
  int64_t groups_;
  std::map<int, bool> is_partition_;
  BatchPtr partitions_;
  ArrayPtr row_counts_;
  std::unordered_map<const Node*, bool> is_constant_;
  std::map<ColumnPath, Facts> column_facts_;
  Facts cast_facts_;
};

}  // namespace

std::vector<std::uint8_t> MayMatch(const BoundExpression& condition, BoundsSource& source) {
  if (source.group_count() == 0) return {};
  return Skipper(condition.root(), source).MayBe(condition.root(), true);
}

}  // namespace fluvial::expr

#include "expr/evaluator.h"

#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/batches.h"
#include "base/text.h"
#include "protocol/arrow_types.h"

namespace fluvial::expr {
namespace {

using Positions = std::vector<std::int64_t>;

/// Some rows of a batch, never none.
struct Rows {
  const arrow::RecordBatch* batch;
  std::int64_t count;
  ArrayPtr indices;  ///< Into the batch. A null pointer for all rows.

  Positions All() const {
    Positions all(count);
    std::ranges::iota(all, 0);
    return all;
  }

  /// `positions` ascend, and count among these rows.
  Rows Subset(const Positions& positions) const {
    if (std::ssize(positions) == count) return *this;
    const ArrayPtr chosen = std::make_shared<arrow::Int64Array>(
        std::ssize(positions), arrow::Buffer::FromVector(positions));
    return {batch, chosen->length(), indices ? Take(indices, chosen) : chosen};
  }
};

/// Puts together values that were computed for different rows. Other rows are null.
class Patchwork {
 public:
  explicit Patchwork(std::int64_t rows) : sources_(rows, kUnset) {}

  /// Replaces what these positions held.
  void Set(const Positions& positions, const ArrayPtr& values) {
    const Reader reader(*values);
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      sources_[positions[i]] = total_length_ + reader.Index(i);
    }
    total_length_ += values->length();
    patches_.push_back(values);
  }

  /// After at least one Set.
  ArrayPtr Finish() const {
    Writer indices({TypeKind::kLong}, std::ssize(sources_));
    for (const std::int64_t source : sources_) {
      indices.Append(source == kUnset ? std::nullopt : std::optional(source));
    }
    return Take(patches_.size() == 1 ? patches_[0] : JoinArrays(patches_), indices.Finish());
  }

 private:
  static constexpr std::int64_t kUnset = -1;

  std::vector<std::int64_t> sources_;
  arrow::ArrayVector patches_;
  std::int64_t total_length_ = 0;
};

ArrayPtr EvaluateRows(const Node& node, const Rows& rows);

ArrayPtr ReadColumn(const Node& node, const Rows& rows) {
  ArrayPtr values = rows.batch->GetColumnByName(node.name);
  for (const int field : std::span(node.path).subspan(1)) {
    const auto* parent = dynamic_cast<const arrow::StructArray*>(values.get());
    const bool found = parent != nullptr && field < parent->num_fields();
    values = found ? Unwrap(parent->GetFlattenedField(field)) : nullptr;
  }
  if (!values) Fail(ErrorCode::kBug, "a batch lacks all or part of column {}.", Quoted(node.name));
  CheckColumnType(*values, node);
  return rows.indices ? Take(values, rows.indices) : values;
}

/// A term that can fail, evaluated only where the terms before it did not give `decisive`.
/// A null pointer if they gave it everywhere.
ArrayPtr EvaluateUndecided(const Node& term, const Rows& rows, const arrow::Array& so_far,
                           bool decisive) {
  const Reader reader(so_far);
  Positions undecided;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    if (!reader.Is(row, decisive)) undecided.push_back(row);
  }
  if (undecided.empty()) return nullptr;
  if (std::ssize(undecided) == rows.count) return EvaluateRows(term, rows);
  Patchwork values(rows.count);
  values.Set(undecided, EvaluateRows(term, rows.Subset(undecided)));
  return values.Finish();
}

ArrayPtr EvaluateConnective(const Node& node, const Rows& rows) {
  const bool is_or = node.operation == Operation::kOr;
  ArrayPtr result = EvaluateRows(*node.operands[0], rows);
  for (const NodePtr& term : std::span(node.operands).subspan(1)) {
    // Picking rows costs more than most terms do, so it is done only to avoid errors.
    const ArrayPtr values = term->failure == Failure::kNever
                                ? EvaluateRows(*term, rows)
                                : EvaluateUndecided(*term, rows, *result, is_or);
    if (!values) break;
    result = CallArrow(is_or ? "or_kleene" : "and_kleene", std::array{result, values});
  }
  return result;
}

ArrayPtr EvaluateCase(const Node& node, const Rows& rows) {
  Patchwork result(rows.count);
  Positions remaining = rows.All();
  for (std::span rest = node.operands; rest.size() > 1 && !remaining.empty();
       rest = rest.subspan(2)) {
    const ArrayPtr condition = EvaluateRows(*rest[0], rows.Subset(remaining));
    const Reader reader(*condition);
    Positions chosen;
    Positions others;
    for (std::int64_t i = 0; i < std::ssize(remaining); ++i) {
      (reader.Is(i, true) ? chosen : others).push_back(remaining[i]);
    }
    if (!chosen.empty()) result.Set(chosen, EvaluateRows(*rest[1], rows.Subset(chosen)));
    remaining = std::move(others);
  }
  if (!remaining.empty()) {
    result.Set(remaining, EvaluateRows(*node.operands.back(), rows.Subset(remaining)));
  }
  return result.Finish();
}

ArrayPtr EvaluateCoalesce(const Node& node, const Rows& rows) {
  Patchwork result(rows.count);
  Positions remaining = rows.All();
  for (const NodePtr& operand : node.operands) {
    const ArrayPtr values = EvaluateRows(*operand, rows.Subset(remaining));
    result.Set(remaining, values);
    const Reader reader(*values);
    Positions still_null;
    for (std::int64_t i = 0; i < std::ssize(remaining); ++i) {
      if (reader.is_null(i)) still_null.push_back(remaining[i]);
    }
    if (still_null.empty()) break;
    remaining = std::move(still_null);
  }
  return result.Finish();
}

ArrayPtr EvaluateRows(const Node& node, const Rows& rows) {
  if (node.type.kind == TypeKind::kVoid) return std::make_shared<arrow::NullArray>(1);
  switch (node.operation) {
    case Operation::kLiteral:
      return ArrayOfConstants(node.type, {&node.value, 1});
    case Operation::kColumn:
      return ReadColumn(node, rows);
    case Operation::kAnd:
    case Operation::kOr:
      return EvaluateConnective(node, rows);
    case Operation::kCase:
      return EvaluateCase(node, rows);
    case Operation::kCoalesce:
      return EvaluateCoalesce(node, rows);
    default:
      break;
  }
  std::vector<ArrayPtr> operands;
  operands.reserve(node.operands.size());
  for (const NodePtr& operand : node.operands) operands.push_back(EvaluateRows(*operand, rows));
  return node.kernel(operands);
}

}  // namespace

ArrayPtr Evaluate(const Node& node, const arrow::RecordBatch* batch) {
  return EvaluateRows(node, {batch, batch == nullptr ? 1 : batch->num_rows()});
}

ArrayPtr TryEvaluate(const Node& node, const arrow::RecordBatch* batch) {
  try {
    return Evaluate(node, batch);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidValue) throw;
    return nullptr;
  }
}

void CheckColumnType(const arrow::Array& array, const Node& column) {
  const ArrowTypePtr wanted = ToArrowType(column.type);
  const bool bytes_for_string =
      column.type.kind == TypeKind::kString && array.type_id() == arrow::Type::BINARY;
  if (bytes_for_string || array.type()->Equals(*wanted)) return;
  Fail(ErrorCode::kBug, "values of column {} came as {} instead of {}.", Quoted(column.name),
       array.type()->ToString(), wanted->ToString());
}

}  // namespace fluvial::expr

#include "expr/nested_comparison.h"

#include <algorithm>
#include <compare>
#include <functional>
#include <utility>
#include <vector>

#include <arrow/array.h>

#include "expr/access.h"
#include "expr/coercion.h"
#include "expr/comparison.h"

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::weak_ordering;

/// Orders a row of one array against a row of another.
using RowOrder = std::function<weak_ordering(int64_t, int64_t)>;

RowOrder OrderOfRows(const Type& type, const ArrayPtr& left, const ArrayPtr& right);

RowOrder OrderOfStructs(const Type& type, const ArrayPtr& left, const ArrayPtr& right) {
  std::vector<RowOrder> fields;
  fields.reserve(type.children.size());
  for (int i = 0; i < std::ssize(type.children); ++i) {
    fields.push_back(OrderOfRows(type.children[i].type,
                                 static_cast<const arrow::StructArray&>(*left).field(i),
                                 static_cast<const arrow::StructArray&>(*right).field(i)));
  }
  return [fields](int64_t a, int64_t b) {
    for (const RowOrder& field : fields) {
      if (const weak_ordering order = field(a, b); std::is_neq(order)) return order;
    }
    return weak_ordering::equivalent;
  };
}

RowOrder OrderOfLists(const Type& type, const ArrayPtr& left, const ArrayPtr& right) {
  const auto& ours = static_cast<const arrow::ListArray&>(*left);
  const auto& theirs = static_cast<const arrow::ListArray&>(*right);
  const RowOrder elements = OrderOfRows(type.children[0].type, ours.values(), theirs.values());
  return [&ours, &theirs, elements](int64_t a, int64_t b) -> weak_ordering {
    for (int64_t i = 0; i < std::min(ours.value_length(a), theirs.value_length(b)); ++i) {
      const weak_ordering order = elements(ours.value_offset(a) + i, theirs.value_offset(b) + i);
      if (std::is_neq(order)) return order;
    }
    return ours.value_length(a) <=> theirs.value_length(b);
  };
}

RowOrder OrderOfValues(const Type& type, const ArrayPtr& left, const ArrayPtr& right) {
  if (type.kind == TypeKind::kStruct) return OrderOfStructs(type, left, right);
  if (type.kind == TypeKind::kArray) return OrderOfLists(type, left, right);
  return WithRepresentation(type, [&]<typename T>() -> RowOrder {
    return [ours = Reader(*left), theirs = Reader(*right)](int64_t a, int64_t b) {
      if (kSortsBefore(ours.Get<T>(a), theirs.Get<T>(b))) return weak_ordering::less;
      return kSortsBefore(theirs.Get<T>(b), ours.Get<T>(a)) ? weak_ordering::greater
                                                            : weak_ordering::equivalent;
    };
  });
}

RowOrder OrderOfRows(const Type& type, const ArrayPtr& left, const ArrayPtr& right) {
  return [left, right, values = OrderOfValues(type, left, right)](int64_t a,
                                                                  int64_t b) -> weak_ordering {
    const bool has_left = left->IsValid(a);
    const bool has_right = right->IsValid(b);
    return has_left && has_right ? values(a, b) : has_left <=> has_right;
  };
}

int CountStrings(const Type& type) {
  int count = 0;
  ForEachField(type,
               [&](const Field& field) { count += field.type.kind == TypeKind::kString ? 1 : 0; });
  return count;
}

ArrayPtr CompareNested(Comparison comparison, const Type& type, Arrays arrays) {
  const RowOrder order_of = OrderOfRows(type, arrays[0], arrays[1]);
  const Reader left(*arrays[0]);
  const Reader right(*arrays[1]);
  const int64_t rows = RowCount(arrays);
  Writer writer({TypeKind::kBoolean}, rows);
  for (int64_t row = 0; row < rows; ++row) {
    if (comparison != Comparison::kNullSafeEqual && (left.is_null(row) || right.is_null(row))) {
      writer.Append(std::monostate());
      continue;
    }
    const weak_ordering order = order_of(left.Index(row), right.Index(row));
    writer.Append(Holds(comparison, std::is_gt(order), std::is_lt(order)));
  }
  return writer.Finish();
}

}  // namespace

NodePtr MakeNestedComparison(Comparison comparison, const NodePtr& left, const NodePtr& right) {
  RequireBinaryCollation({left, right});
  Nodes operands = CoerceToCommonType({left, right});
  const Type type = operands[0]->type;
  if (ContainsKind(type, TypeKind::kMap) || ContainsKind(type, TypeKind::kVariant)) {
    Fail(ErrorCode::kInvalidExpression,
         "values of type {} cannot be compared, since maps and variants have no order. Compare "
         "their parts, or use IS NULL.",
         ToString(type));
  }
  for (const NodePtr& operand : {left, right}) {
    if (CountStrings(operand->type) > CountStrings(type)) {
      Fail(ErrorCode::kInvalidExpression,
           "the types {} and {} do not go together. Cast one of them.", ToString(left->type),
           ToString(right->type));
    }
    ForEachField(operand->type, [](const Field& field) {
      RequireBinaryCollation({MakeColumn(Type::Struct({field}), 0)});
    });
  }
  return MakeNode(
      {.type = {TypeKind::kBoolean}, .operands = std::move(operands), .kernel = [=](Arrays arrays) {
         return CompareNested(comparison, type, arrays);
       }});
}

}  // namespace fluvial::expr

#include "ops/merge/joined_rows.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/batches.h"

namespace fluvial {
namespace {

bool IsWholeBatch(const JoinedRows::Side& side) {
  return std::ranges::equal(side.rows, std::views::iota(std::int64_t{0}, side.batch->num_rows()));
}

JoinedRows::Side ExtractFrom(JoinedRows::Side& side, const arrow::BooleanArray& chosen) {
  JoinedRows::Side extracted{side.batch};
  std::size_t kept = 0;
  for (std::int64_t i = 0; const std::int32_t row : side.rows) {
    if (chosen.Value(i++)) {
      extracted.rows.push_back(row);
    } else {
      side.rows[kept++] = row;
    }
  }
  side.rows.resize(kept);
  return extracted;
}

}  // namespace

BatchPtr JoinedRows::Columns(std::span<const int> columns) const {
  arrow::FieldVector fields;
  std::vector<ArrayPtr> arrays;
  for (const int column : columns) {
    const Side& side = column < scope_->target_columns() ? target : source;
    const std::string& name = scope_->schema().children[column].name;
    const ArrayPtr values = side.batch->GetColumnByName(name);
    fields.push_back(arrow::field(name, values->type()));
    arrays.push_back(IsWholeBatch(side) ? values : TakeRows(values, side.rows));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)),
                                  static_cast<std::int64_t>(size()), std::move(arrays));
}

JoinedRows JoinedRows::ExtractWhere(const std::optional<expr::BoundExpression>& condition) {
  if (!condition || size() == 0)
    return {*scope_,
            {target.batch, std::exchange(target.rows, {})},
            {source.batch, std::exchange(source.rows, {})}};
  const MaskPtr chosen = condition->Matches(*Columns(condition->columns()));
  return {*scope_, ExtractFrom(target, *chosen), ExtractFrom(source, *chosen)};
}

}  // namespace fluvial

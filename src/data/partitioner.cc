#include "data/partitioner.h"

#include <algorithm>
#include <unordered_map>

#include <arrow/array.h>
#include <arrow/buffer_builder.h>
#include <arrow/compute/api.h>
#include <arrow/record_batch.h>

#include "protocol/partition_values.h"

namespace fluvial {
namespace {

/// For each row the number of its partition, counted in order of first appearance.
std::vector<std::int32_t> PartitionNumbers(const arrow::RecordBatch& rows,
                                           const TableDefinition& table) {
  const arrow::compute::DictionaryEncodeOptions nulls_too(
      arrow::compute::DictionaryEncodeOptions::ENCODE);
  std::vector<std::int32_t> numbers;
  for (const int column : table.partition_columns) {
    const arrow::Datum encoded =
        Unwrap(arrow::compute::DictionaryEncode(rows.column(column), nulls_too));
    const std::span codes(encoded.array()->GetValues<std::int32_t>(1), rows.num_rows());
    if (numbers.empty()) {
      numbers.assign_range(codes);
      continue;
    }
    std::unordered_map<std::int64_t, std::int32_t> combined;
    for (std::size_t row = 0; row < codes.size(); ++row) {
      const std::int64_t pair = std::int64_t{numbers[row]} << 32 | codes[row];
      numbers[row] =
          combined.try_emplace(pair, static_cast<std::int32_t>(combined.size())).first->second;
    }
  }
  return numbers;
}

NullableStringMap PartitionValuesAt(const arrow::RecordBatch& rows, std::int64_t row,
                                    const TableDefinition& table) {
  NullableStringMap values;
  for (const int column : table.partition_columns) {
    const Field& field = table.schema.children[column];
    values.emplace_back(
        PhysicalName(field, table.mapping),
        FormatPartitionValue(ValueAt(*rows.columns()[column], row, field.type), field));
  }
  return values;
}

}  // namespace

PartitionedRows GroupByPartition(const arrow::RecordBatch& rows, const TableDefinition& table) {
  if (table.partition_columns.empty()) return {{}, {{{}, 0, rows.num_rows()}}};
  const std::vector<std::int32_t> numbers = PartitionNumbers(rows, table);
  std::vector<std::int32_t> next(std::ranges::max(numbers) + 1);
  for (const std::int32_t number : numbers) ++next[number];

  PartitionedRows grouped;
  for (std::int32_t start = 0; std::int32_t& position : next) {
    grouped.runs.push_back({.first_row = start, .row_count = position});
    start += std::exchange(position, start);
  }
  std::vector<std::int32_t> order(numbers.size());
  for (std::int32_t row = 0; const std::int32_t number : numbers) order[next[number]++] = row++;
  for (PartitionRun& run : grouped.runs)
    run.values = PartitionValuesAt(rows, order[run.first_row], table);
  if (!std::ranges::is_sorted(numbers)) grouped.order = std::move(order);
  return grouped;
}

BatchPtr WithEmptyPartitionValuesNull(BatchPtr rows, const TableDefinition& table) {
  for (const int column : table.partition_columns) {
    if (!arrow::is_binary_like(rows->column(column)->type_id())) continue;
    const ArrayPtr values = rows->column(column);
    const auto& texts = static_cast<const arrow::BinaryArray&>(*values);
    arrow::TypedBufferBuilder<bool> valid;
    Check(valid.Append(texts.offset(), false));
    Check(valid.Reserve(texts.length()));
    for (std::int64_t i = 0; i < texts.length(); ++i)
      valid.UnsafeAppend(texts.IsValid(i) && texts.value_length(i) > 0);
    if (const Field& field = table.schema.children[column];
        !field.nullable && valid.false_count() - texts.offset() > texts.null_count())
      FormatPartitionValue(std::string(), field);  // For its error, which tells why.
    auto data = texts.data()->Copy();
    data->null_count = valid.false_count() - texts.offset();
    data->buffers[0] = Unwrap(valid.Finish());
    rows = Unwrap(rows->SetColumn(column, rows->schema()->field(column), arrow::MakeArray(data)));
  }
  return rows;
}

}  // namespace fluvial

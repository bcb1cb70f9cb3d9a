#include "data/row_assembler.h"

#include <algorithm>
#include <set>

#include <arrow/compute/api.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/partition_values.h"

namespace fluvial {
namespace {

template <typename NumberAt>
ArrayPtr LongsOf(std::int64_t count, const NumberAt& number_at) {
  const BufferPtr buffer = Unwrap(arrow::AllocateBuffer(count * sizeof(std::int64_t)));
  auto* const numbers = buffer->mutable_data_as<std::int64_t>();
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = number_at(i);
  return std::make_shared<arrow::Int64Array>(count, buffer);
}

ArrayPtr Counting(std::int64_t first, std::int64_t count, std::int64_t step = 1) {
  return LongsOf(count, [=](std::int64_t i) { return first + i * step; });
}

ArrayPtr Coalesced(const ArrayPtr& stored, const ArrayPtr& fallback) {
  return Unwrap(arrow::compute::CallFunction("coalesce", {stored, fallback})).make_array();
}

}  // namespace

ArrayPtr RepeatedPartitionValue(const TableDefinition& table, const FileAction& file, int column,
                                std::int64_t rows) {
  const Field& field = table.schema.children[column];
  const std::string key = PhysicalName(field, table.mapping);
  const auto entry = std::ranges::find_if(
      file.partition_values, [&](const auto& each) { return EqualsIgnoringCase(each.first, key); });
  const Value value =
      entry == file.partition_values.end() ? Value() : ParsePartitionValue(entry->second, field);
  return Unwrap(arrow::MakeArrayFromScalar(
      *Unwrap(ArrayOfValues({&value, 1}, field.type)->GetScalar(0)), rows));
}

RowAssembler::RowAssembler(const ScanSpec& spec, const FileAction& file)
    : spec_(spec),
      file_(file),
      filter_(spec.filter && !spec.filter_only_skips ? &*spec.filter : nullptr),
      schema_(spec.OutputSchema()),
      tested_(ColumnsAt(filter_ != nullptr ? filter_->columns() : std::vector<int>())) {
  std::set others(std::from_range, spec.columns);
  for (const int column : tested_.indices) others.erase(column);
  others_ = ColumnsAt({others.begin(), others.end()});
}

RowAssembler::Columns RowAssembler::ColumnsAt(std::vector<int> indices) const {
  Columns columns{std::move(indices)};
  arrow::FieldVector fields;
  for (const int column : columns.indices) {
    const Field& field = spec_.table->schema.children[column];
    fields.push_back(ToArrowField(field));
    if (!spec_.table->IsPartitionColumn(column)) columns.stored.children.push_back(field);
  }
  columns.schema = arrow::schema(std::move(fields));
  return columns;
}

Schema RowAssembler::AllColumns() const {
  Schema all = tested_.stored;
  all.children.append_range(others_.stored.children);
  return all;
}

BatchPtr RowAssembler::Tested(const arrow::RecordBatch& stored, std::int64_t first_row) {
  return Completed(tested_, stored, first_row);
}

RowAssembler::Places RowAssembler::Matches(const BatchPtr& tested, const MaskPtr& wanted) const {
  Places places = wanted ? Places(RowsWhere(*wanted)) : std::nullopt;
  if (filter_ != nullptr && (!places || !places->empty())) {
    // Deleted rows go first, since the filter might fail on one of them.
    const MaskPtr matches = filter_->Matches(places ? *TakeRows(tested, *places) : *tested);
    if (matches->true_count() == matches->length()) return places;
    std::vector<std::int32_t> matching = RowsWhere(*matches);
    if (places) {
      for (std::int32_t& place : matching) place = (*places)[place];
    }
    places = std::move(matching);
  }
  if (places && std::ssize(*places) == tested->num_rows()) places.reset();
  return places;
}

BatchPtr RowAssembler::Assemble(const arrow::RecordBatch& tested,
                                const arrow::RecordBatch& stored_others, std::int64_t first_row,
                                const Places& places) {
  const BatchPtr others = Completed(others_, stored_others, first_row);
  const std::int64_t count = places ? std::ssize(*places) : others->num_rows();
  std::vector<ArrayPtr> columns;
  for (const int column : spec_.columns) {
    const bool is_tested = std::ranges::binary_search(tested_.indices, column);
    const std::vector<int>& indices = (is_tested ? tested_ : others_).indices;
    ArrayPtr values =
        (is_tested ? tested : *others)
            .column(static_cast<int>(std::ranges::lower_bound(indices, column) - indices.begin()));
    if (places)
      values = spec_.table->IsPartitionColumn(column) ? values->Slice(0, count)
                                                      : TakeRows(values, *places);
    columns.push_back(std::move(values));
  }
  if (spec_.with_positions) {
    columns.push_back(places ? LongsOf(count, [first_row, rows = places->data()](
                                                  std::int64_t i) { return first_row + rows[i]; })
                             : Counting(first_row, count));
  }
  return arrow::RecordBatch::Make(schema_, count, std::move(columns));
}

BatchPtr RowAssembler::NoRows() {
  if (!no_rows_) no_rows_ = Unwrap(arrow::RecordBatch::MakeEmpty(schema_));
  return no_rows_;
}

BatchPtr RowAssembler::Completed(const Columns& columns, const arrow::RecordBatch& stored,
                                 std::int64_t first_row) {
  std::vector<ArrayPtr> arrays;
  for (int next_stored = 0; const int column : columns.indices) {
    arrays.push_back(spec_.table->IsPartitionColumn(column)
                         ? PartitionColumn(column, stored.num_rows())
                         : WithFileDefaults(column, stored.column(next_stored++), first_row));
  }
  return arrow::RecordBatch::Make(columns.schema, stored.num_rows(), std::move(arrays));
}

/// A row's id and commit version are stored only where they are not those that its file implies.
ArrayPtr RowAssembler::WithFileDefaults(int column, const ArrayPtr& values,
                                        std::int64_t first_row) const {
  const int hidden = spec_.table->has_row_ids ? column - spec_.table->visible_columns() : -1;
  if (hidden == 0 && file_.base_row_id)
    return Coalesced(values, Counting(*file_.base_row_id + first_row, values->length()));
  if (hidden == 1 && file_.default_row_commit_version)
    return Coalesced(values, Counting(*file_.default_row_commit_version, values->length(), 0));
  return values;
}

ArrayPtr RowAssembler::PartitionColumn(int column, std::int64_t rows) {
  ArrayPtr& repeated = partition_columns_[column];
  if (!repeated || repeated->length() < rows)
    repeated = RepeatedPartitionValue(*spec_.table, file_, column, rows);
  return repeated->Slice(0, rows);
}

}  // namespace fluvial

#include "data/data_file_format.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include "base/text.h"
#include "log/file_statistics.h"
#include "protocol/arrow_types.h"
#include "protocol/features.h"

namespace fluvial {
namespace {

[[noreturn]] void FailOnlyVoid(const std::string& what) {
  Fail(ErrorCode::kInvalidSchema,
       "cannot store {}: it has only nulls of no type (void) there. Give them a type.", what);
}

arrow::FieldVector StoredFields(const Type& parent, std::span<const Reshape> children,
                                ColumnMapping mapping) {
  arrow::FieldVector fields;
  for (const Reshape& child : children) {
    const Field& field = parent.children[child.source.value_or(0)];
    const auto id = FieldId(field, mapping);
    const bool is_map_key = parent.kind == TypeKind::kMap && fields.empty();
    fields.push_back(arrow::field(
        PhysicalName(field, mapping), child.type, !is_map_key,
        id ? arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(*id)}) : nullptr));
  }
  return fields;
}

Reshape Plan(const Type& type, int source, const std::string& path, ColumnMapping mapping) {
  Reshape plan{ToArrowType(type), source, path};
  if (type.kind == TypeKind::kVariant)
    plan.children = {{arrow::binary(), 0, path}, {arrow::binary(), 1, path}};
  if (!type.is_nested()) return plan;
  if (type.kind != TypeKind::kStruct && ContainsKind(type, TypeKind::kVoid))
    FailOnlyVoid("column " + Quoted(path));
  for (int i = 0; i < std::ssize(type.children); ++i) {
    const Field& child = type.children[i];
    if (child.type.kind != TypeKind::kVoid)
      plan.children.push_back(Plan(child.type, i, path + "." + child.name, mapping));
  }
  if (plan.children.empty()) FailOnlyVoid("column " + Quoted(path));
  const arrow::FieldVector fields = StoredFields(type, plan.children, mapping);
  if (type.kind == TypeKind::kStruct) plan.type = arrow::struct_(fields);
  if (type.kind == TypeKind::kArray) plan.type = arrow::list(fields[0]);
  if (type.kind == TypeKind::kMap)
    plan.type = std::make_shared<arrow::MapType>(fields[0], fields[1]);
  return plan;
}

std::vector<Reshape> PlanColumns(const TableDefinition& table) {
  std::vector<Reshape> columns;
  for (int i = 0; i < std::ssize(table.schema.children); ++i) {
    const Field& field = table.schema.children[i];
    if (field.type.kind == TypeKind::kVoid || table.IsPartitionColumn(i)) continue;
    columns.push_back(Plan(field.type, i, field.name, table.mapping));
  }
  if (columns.empty()) FailOnlyVoid("rows outside their partition columns");
  return columns;
}

int LeafCount(const Reshape& column) {
  int count = column.children.empty() ? 1 : 0;
  for (const Reshape& child : column.children) count += LeafCount(child);
  return count;
}

/// A variant's parts are required, and Arrow's writer will not have them null even under a null.
std::shared_ptr<arrow::ArrayData> WithoutNullsInRequired(const arrow::ArrayData& data,
                                                         bool required) {
  auto copy = data.Copy();
  if (required && data.type->id() == arrow::Type::BINARY) {
    copy->buffers[0] = nullptr;
    copy->null_count = 0;
  }
  for (int i = 0; i < data.type->num_fields(); ++i) {
    copy->child_data[i] =
        WithoutNullsInRequired(*data.child_data[i], !data.type->field(i)->nullable());
  }
  return copy;
}

}  // namespace

DataFileFormat::DataFileFormat(const TableDefinition& table, EncoderSettings settings)
    : columns_(PlanColumns(table)),
      schema_(arrow::schema(StoredFields(table.schema, columns_, table.mapping))),
      encoder_(schema_, std::move(settings)),
      has_variant_(ContainsKind(table.schema, TypeKind::kVariant)),
      marks_tight_bounds_(Supports(table.protocol, "deletionVectors")) {
  const std::vector<ColumnPath> indexed = table.IndexedColumns();
  statistics_columns_ = StatisticsColumns(table, indexed);
  for (const ColumnPath& path : indexed) {
    int& leaf = indexed_leaves_.emplace_back();
    const std::vector<Reshape>* siblings = &columns_;
    for (const int source : path) {
      int position = 0;
      for (; (*siblings)[position].source != source; ++position)
        leaf += LeafCount((*siblings)[position]);
      siblings = &(*siblings)[position].children;
    }
  }
}

BatchPtr DataFileFormat::ToStored(const arrow::RecordBatch& rows) const {
  std::vector<ArrayPtr> columns = ApplyReshape(columns_, rows);
  if (has_variant_) {
    for (ArrayPtr& column : columns)
      column = arrow::MakeArray(WithoutNullsInRequired(*column->data(), false));
  }
  return arrow::RecordBatch::Make(schema_, rows.num_rows(), std::move(columns));
}

DataRowGroup DataFileFormat::Encode(std::span<const BatchPtr> stored,
                                    const std::stop_token& stop) const {
  DataRowGroup group{encoder_.Encode(stored, stop)};
  group.statistics.row_count = group.encoded.row_count;
  for (const auto [leaf, column] : std::views::zip(indexed_leaves_, statistics_columns_))
    group.statistics.columns.push_back(encoder_.Statistics(group.encoded, leaf, column.type));
  return group;
}

std::string DataFileFormat::StatisticsJson(FileStatistics statistics) const {
  ShortenStringBounds(statistics);
  if (marks_tight_bounds_) statistics.tight_bounds = true;
  return StatisticsToJson(statistics, statistics_columns_);
}

}  // namespace fluvial

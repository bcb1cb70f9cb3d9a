#include "log/file_batch.h"

#include <algorithm>

#include <arrow/array/concatenate.h>
#include <arrow/builder.h>
#include <arrow/compute/api.h>

#include "base/text.h"
#include "base/uri.h"
#include "protocol/arrow_types.h"
#include "protocol/partition_values.h"

namespace fluvial {
namespace {

std::uint64_t HashOfPath(std::string_view path) {
  const std::hash<std::string_view> hash;
  return path.contains('%') || path.contains(':') ? hash(DecodeLogPath(path)) : hash(path);
}

const arrow::StringArray& Strings(const ArrayPtr& array) {
  return static_cast<const arrow::StringArray&>(*array);
}

std::optional<std::string_view> Lookup(const arrow::MapArray& maps, std::int64_t row,
                                       std::string_view key) {
  const arrow::StringArray& keys = Strings(maps.keys());
  for (std::int64_t i = maps.value_offset(row); maps.IsValid(row) && i < maps.value_offset(row + 1);
       ++i) {
    const std::string_view candidate = keys.GetView(i);
    if (candidate == key || EqualsIgnoringCase(candidate, key)) return Strings(maps.items())[i];
  }
  return std::nullopt;
}

/// A batch lives as long as its table is open. The room that its buffers had to grow in would add
/// a quarter to its memory, and the nulls of the fields that no row has a sixth.
std::vector<ArrayPtr> InLeastMemory(std::vector<ArrayPtr> columns) {
  constexpr std::int64_t kLeastRows = 4096;
  constexpr std::int64_t kMaxRows = 64 << 10;
  const std::int64_t rows = columns[0]->length();
  if (rows < kLeastRows || rows > kMaxRows) return columns;
  // The fields of one struct of nulls share a buffer of zeros.
  static const auto nulls =
      Unwrap(arrow::MakeArrayOfNull(ToArrowType(FileBatch::Columns()), kMaxRows));
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = columns[i]->null_count() == rows
                     ? arrow::MakeArray(nulls->data()->child_data[i]->Slice(0, rows))
                     : Unwrap(arrow::Concatenate({columns[i]}));
  }
  return columns;
}

}  // namespace

const Schema& FileBatch::Columns() {
  static const Schema columns = [] {
    const Type text{TypeKind::kString};
    const Type number{TypeKind::kLong};
    const Type integer{TypeKind::kInteger};
    return Type::Struct({
        {"kind", {TypeKind::kByte}},
        {"path", text},
        {"partitionValues", Type::Map(text, text)},
        {"size", number},
        {"time", number},
        {"dataChange", {TypeKind::kBoolean}},
        {"stats", text},
        {"tags", Type::Map(text, text)},
        {"deletionVector", Type::Struct({{"storageType", text},
                                         {"pathOrInlineDv", text},
                                         {"offset", integer},
                                         {"sizeInBytes", integer},
                                         {"cardinality", number}})},
        {"baseRowId", number},
        {"defaultRowCommitVersion", number},
        {"clusteringProvider", text},
    });
  }();
  return columns;
}

std::vector<ArrayPtr> FileBatch::NoRows() {
  return Unwrap(arrow::RecordBatch::MakeEmpty(ToArrowSchema(Columns())))->columns();
}

FileBatch::FileBatch(std::vector<ArrayPtr> columns)
    : columns_(InLeastMemory(std::move(columns))),
      kind_(static_cast<const arrow::Int8Array*>(columns_[kKind].get())),
      path_(&Strings(columns_[kPath])),
      path_hashes_(size()) {
  for (std::int64_t row = 0; row < size(); ++row) {
    if (!kind(row)) continue;
    if (path_->IsNull(row) || path(row).empty())
      Fail(ErrorCode::kCorruptLog, "a file action has no path");
    if (kind(row) != FileActionKind::kRemove && Number(kSize, row) < 0) {
      Fail(ErrorCode::kCorruptLog, "the file {} has no size", Quoted(path(row)));
    }
    path_hashes_[row] = HashOfPath(path(row));
  }
}

bool FileBatch::data_change(std::int64_t row) const {
  return static_cast<const arrow::BooleanArray&>(*columns_[kDataChange])[row].value_or(true);
}

std::optional<DeletionVectorDescriptor> FileBatch::deletion_vector(std::int64_t row) const {
  const auto& vectors = static_cast<const arrow::StructArray&>(*columns_[kDeletionVector]);
  // Some writers give a file without a vector a struct of nulls.
  if (vectors.IsNull(row) || vectors.field(0)->IsNull(row)) return std::nullopt;
  const auto integer = [&](int field) {
    return static_cast<const arrow::Int32Array&>(*vectors.field(field))[row];
  };
  return DeletionVectorDescriptor{
      Strings(vectors.field(0)).GetString(row), Strings(vectors.field(1)).GetString(row),
      integer(2), integer(3).value_or(0),
      static_cast<const arrow::Int64Array&>(*vectors.field(4))[row].value_or(0)};
}

ArrayPtr FileBatch::PartitionValues(const TableDefinition& table, int column,
                                    const FileMask& wanted) const {
  const Field& field = table.schema.children[column];
  const std::string key = PhysicalName(field, table.mapping);
  const auto& maps = static_cast<const arrow::MapArray&>(*columns_[kPartitionValues]);
  std::vector<Value> values(size());
  for (std::int64_t row = 0; row < size(); ++row) {
    if (wanted[row] != 0) values[row] = ParsePartitionValue(Lookup(maps, row, key), field);
  }
  return ArrayOfValues(values, field.type);
}

std::optional<NullableStringMap> FileBatch::Map(Column column, std::int64_t row) const {
  const auto& maps = static_cast<const arrow::MapArray&>(*columns_[column]);
  if (maps.IsNull(row)) return std::nullopt;
  NullableStringMap entries;
  for (std::int64_t i = maps.value_offset(row); i < maps.value_offset(row + 1); ++i) {
    entries.emplace_back(Strings(maps.keys()).GetView(i), Strings(maps.items())[i]);
  }
  return entries;
}

FileAction FileBatch::Action(std::int64_t row) const {
  return {.kind = static_cast<FileActionKind>(kind_->Value(row)),
          .path = std::string(path(row)),
          .partition_values = Map(kPartitionValues, row).value_or(NullableStringMap()),
          .size_bytes = size_bytes(row),
          .time_millis = time_millis(row),
          .data_change = data_change(row),
          .statistics = std::optional<std::string>(Text(kStatistics, row)),
          .tags = Map(kTags, row),
          .deletion_vector = deletion_vector(row),
          .base_row_id = Number(kBaseRowId, row),
          .default_row_commit_version = Number(kDefaultRowCommitVersion, row),
          .clustering_provider = std::optional<std::string>(Text(kClusteringProvider, row))};
}

std::vector<ArrayPtr> FileBatch::Filtered(const FileMask& wanted) const {
  if (!std::ranges::contains(wanted, 0)) return columns_;
  const auto mask = ToBooleans(wanted);
  std::vector<ArrayPtr> filtered;
  filtered.reserve(columns_.size());
  for (const ArrayPtr& column : columns_)
    filtered.push_back(Unwrap(arrow::compute::Filter(column, mask)).make_array());
  return filtered;
}

}  // namespace fluvial

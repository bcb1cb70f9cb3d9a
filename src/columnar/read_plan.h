#pragma once

#include <optional>
#include <span>
#include <vector>

#include <parquet/arrow/schema.h>

#include "protocol/column_mapping.h"
#include "protocol/reshape.h"

namespace fluvial {

/// Which leaves of a Parquet file to decode, and how to make the wanted columns of them.
struct ReadPlan {
  std::vector<int> leaves;
  std::vector<Reshape> columns;
  /// Whether the file has fields that are not wanted.
  bool leaves_some_out;
};

/// Fields that the file lacks become nulls, and those that are not wanted are not read. Throws
/// kCorruptData where the file's type cannot become the wanted one, and kUnsupportedFeature for a
/// shredded variant.
ReadPlan PlanRead(const parquet::arrow::SchemaManifest& file, const Schema& wanted,
                  ColumnMapping mapping);

/// The file's field for a table's, at a path through structs. A null pointer if it has none.
const parquet::arrow::SchemaField* FindField(const parquet::arrow::SchemaManifest& file,
                                             const Schema& schema, const ColumnPath& path,
                                             ColumnMapping mapping);

/// The Delta type that holds what the file has there.
Type StoredType(const parquet::arrow::SchemaManifest& file,
                const parquet::arrow::SchemaField& field);

}  // namespace fluvial

#pragma once

#include <span>
#include <string>
#include <vector>

#include "columnar/row_group_encoder.h"
#include "protocol/reshape.h"
#include "protocol/statistics.h"
#include "protocol/table_definition.h"

namespace fluvial {

struct DataRowGroup {
  EncodedRowGroup encoded;
  FileStatistics statistics;
};

/// How a table's rows lie in its data files: under their physical names and ids, without the
/// partition and void columns, and all nullable, as Spark writes them. Threads may share it.
class DataFileFormat {
 public:
  /// Throws kInvalidSchema where void leaves nothing to store.
  DataFileFormat(const TableDefinition& table, EncoderSettings settings);

  const ArrowSchemaPtr& schema() const { return schema_; }
  std::string_view file_extension() const { return encoder_.file_extension(); }

  /// From rows with the table's schema.
  BatchPtr ToStored(const arrow::RecordBatch& rows) const;

  DataRowGroup Encode(std::span<const BatchPtr> stored, const std::stop_token& stop) const;

  std::string StatisticsJson(FileStatistics statistics) const;

 private:
  std::vector<Reshape> columns_;
  ArrowSchemaPtr schema_;
  RowGroupEncoder encoder_;
  bool has_variant_;
  bool marks_tight_bounds_;
  std::vector<StatisticsColumn> statistics_columns_;
  /// For each of those, its leaf in Parquet.
  std::vector<int> indexed_leaves_;
};

}  // namespace fluvial

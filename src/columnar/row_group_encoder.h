#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include <parquet/type_fwd.h>

#include "base/arrow.h"
#include "columnar/encode/encoded_chunk.h"
#include "protocol/actions.h"
#include "protocol/statistics.h"

namespace fluvial {

/// A row group in memory, for a ParquetWriter to join with others.
struct EncodedRowGroup {
  /// For each leaf.
  std::vector<EncodedChunk> chunks;
  std::int64_t row_count;
  std::shared_ptr<const ThriftValue> empty_footer;

  std::int64_t size_bytes() const;
};

/// The options of a file, checked and resolved against its table.
struct EncoderSettings {
  /// The defaults, with the compression that the table's properties choose.
  explicit EncoderSettings(const Properties& properties);
  /// Throws kInvalidArgument or kUnsupportedFeature for what cannot be honoured.
  EncoderSettings(const TableDefinition& table, const ParquetOptions& given);

  ParquetOptions options;
  /// An arrow::Compression.
  int codec;
  /// As in "part-0.snappy.parquet".
  std::string_view extension;
  /// DELTA_BINARY_PACKED, which is of Parquet's second version.
  bool allows_deltas;
  /// None means the defaults.
  std::vector<LeafSettings> leaves;
};

/// Turns rows into row groups. Threads may share it, which is how one file is written on all cores.
class RowGroupEncoder {
 public:
  RowGroupEncoder(ArrowSchemaPtr schema, EncoderSettings settings);
  RowGroupEncoder(ArrowSchemaPtr schema, const Properties& properties)
      : RowGroupEncoder(std::move(schema), EncoderSettings(properties)) {}

  std::string_view file_extension() const { return settings_.extension; }

  /// `batches` have the schema, and at least one row in all. Throws kCancelled after a `stop`.
  EncodedRowGroup Encode(std::span<const BatchPtr> batches, const std::stop_token& stop = {}) const;

  /// Of one of a row group's leaves, whatever its file is going to say.
  ColumnStatistics Statistics(const EncodedRowGroup& group, int leaf, const Type& type) const;

 private:
  struct Column {
    int first_leaf;
    int leaf_count;
    /// Whether the options leave its encoding and its pages to us.
    bool is_free;
  };

  std::shared_ptr<parquet::WriterProperties> PropertiesFor(
      std::span<const int> fields,
      std::span<const std::shared_ptr<arrow::ChunkedArray>> values) const;
  BoundsRule BoundsOf(int leaf, const EncodedChunk& chunk) const;

  ArrowSchemaPtr schema_;
  EncoderSettings settings_;
  std::shared_ptr<parquet::SchemaDescriptor> stored_;
  std::vector<Column> columns_;
  std::shared_ptr<const ThriftValue> empty_footer_;
};

}  // namespace fluvial

#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include <parquet/type_fwd.h>

#include "base/arrow.h"
#include "columnar/footer_bounds.h"
#include "protocol/actions.h"

namespace fluvial {

/// A whole Parquet file of one row group, in memory, for a ParquetWriter to join with others.
struct EncodedRowGroup {
  BufferPtr file;
  std::int64_t row_count;
  /// With all statistics, whatever `bounds` say.
  std::shared_ptr<parquet::FileMetaData> metadata;
  /// For each leaf.
  std::vector<BoundsRule> bounds;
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

 private:
  struct Leaf {
    std::string path;
    bool is_repeated;
    LeafSettings settings;
  };

  std::shared_ptr<parquet::WriterProperties> PropertiesFor(
      const std::vector<std::shared_ptr<arrow::ChunkedArray>>& columns) const;

  ArrowSchemaPtr schema_;
  EncoderSettings settings_;
  std::vector<Leaf> leaves_;
  std::vector<BoundsRule> bounds_;
};

}  // namespace fluvial

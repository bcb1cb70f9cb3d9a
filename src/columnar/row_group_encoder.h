#pragma once

#include <memory>
#include <span>

#include <parquet/type_fwd.h>

#include "base/arrow.h"
#include "protocol/actions.h"

namespace fluvial {

/// A whole Parquet file of one row group, in memory, for a ParquetWriter to join with others.
struct EncodedRowGroup {
  BufferPtr file;
  std::int64_t row_count;
  std::shared_ptr<parquet::FileMetaData> metadata;
};

/// Turns rows into row groups. Threads may share it, which is how one file is written on all cores.
class RowGroupEncoder {
 public:
  /// The table's properties choose the compression.
  RowGroupEncoder(ArrowSchemaPtr schema, const Properties& properties);

  /// As in "part-0.snappy.parquet".
  std::string_view file_extension() const { return extension_; }

  /// `batches` have the schema, and at least one row in all.
  EncodedRowGroup Encode(std::span<const BatchPtr> batches) const;

 private:
  ArrowSchemaPtr schema_;
  int codec_;
  std::string_view extension_;
};

}  // namespace fluvial

#pragma once

#include <memory>
#include <span>
#include <string>

#include <arrow/io/type_fwd.h>

#include "base/arrow.h"
#include "fluvial/files.h"

namespace fluvial::formats {

using OutputPtr = std::shared_ptr<arrow::io::OutputStream>;

/// Turns batches into the bytes of one file format.
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  virtual void Write(const BatchPtr& batch) = 0;
  virtual void Finish() = 0;
};

// These take any Arrow types, and keep them.
std::unique_ptr<RowWriter> MakeParquetWriter(const ArrowSchemaPtr& schema, OutputPtr output);
std::unique_ptr<RowWriter> MakeArrowWriter(const ArrowSchemaPtr& schema, const OutputPtr& output);

// These take the types that ToArrowType gives.

/// For CSV, TSV, JSON and JSON Lines.
std::unique_ptr<RowWriter> MakeTextWriter(const arrow::Schema& schema, FileFormat format,
                                          const WriteFileOptions& options, OutputPtr output);
std::unique_ptr<RowWriter> MakeTableWriter(const arrow::Schema& schema,
                                           std::span<const std::string> detail_columns,
                                           OutputPtr output);
std::unique_ptr<RowWriter> MakeVerticalWriter(OutputPtr output);

}  // namespace fluvial::formats

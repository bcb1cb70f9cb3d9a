#pragma once

#include <memory>
#include <vector>

#include "base/arrow.h"

namespace fluvial {

/// Rows as they move inside the library: like Arrow's RecordBatchReader, but it throws.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual ArrowSchemaPtr schema() const = 0;

  /// The next batch, or null at the end.
  virtual BatchPtr Next() = 0;
};

std::unique_ptr<BatchSource> SourceOfBatches(ArrowSchemaPtr schema, std::vector<BatchPtr> batches);

}  // namespace fluvial

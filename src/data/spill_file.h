#pragma once

#include <cstdint>
#include <mutex>

#include "base/arrow.h"
#include "base/file_descriptor.h"

namespace fluvial {

/// Batches of one schema that wait on the local disk. Threads may share it.
class SpillFile {
 public:
  struct Extent {
    std::int64_t offset = 0;
    std::int64_t size = 0;
  };

  explicit SpillFile(ArrowSchemaPtr schema) : schema_(std::move(schema)) {}

  Extent Write(const arrow::RecordBatch& batch);
  BatchPtr Read(Extent extent) const;

 private:
  ArrowSchemaPtr schema_;
  FileDescriptor file_ = FileDescriptor::Temporary();
  std::mutex mutex_;
  std::int64_t size_ = 0;
};

}  // namespace fluvial

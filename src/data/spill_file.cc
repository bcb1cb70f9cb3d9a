#include "data/spill_file.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>

#include "protocol/schema.h"

namespace fluvial {
namespace {

constexpr int kMaxArrowDepth = 2 * kMaxTypeDepth + 4;  // A map takes two levels.

}  // namespace

SpillFile::Extent SpillFile::Write(const arrow::RecordBatch& batch) {
  arrow::ipc::IpcWriteOptions options;
  options.codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  options.use_threads = false;
  options.max_recursion_depth = kMaxArrowDepth;
  const BufferPtr bytes = Unwrap(arrow::ipc::SerializeRecordBatch(batch, options));
  const std::scoped_lock lock(mutex_);
  file_.WriteAll(static_cast<std::string_view>(*bytes));
  return {std::exchange(size_, size_ + bytes->size()), bytes->size()};
}

BatchPtr SpillFile::Read(Extent extent) const {
  const BufferPtr bytes = Unwrap(arrow::AllocateBuffer(extent.size));
  if (file_.ReadAt(extent.offset, bytes->mutable_span_as<char>()) != extent.size) {
    Fail(ErrorCode::kStorageFailure, "{} was cut short. Check the device and try again.",
         file_.path());
  }
  arrow::ipc::IpcReadOptions options;
  options.use_threads = false;
  options.max_recursion_depth = kMaxArrowDepth;
  const arrow::ipc::DictionaryMemo no_dictionaries;
  arrow::io::BufferReader input(bytes);
  return Unwrap(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, options, &input),
                ErrorCode::kStorageFailure, "cannot read rows back from a temporary file");
}

}  // namespace fluvial

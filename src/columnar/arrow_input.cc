#include "columnar/arrow_input.h"

#include <algorithm>
#include <cstring>

#include "base/work_queue.h"

namespace fluvial {
namespace {

/// Beyond this, two requests at once are quicker than one.
constexpr std::int64_t kMaxJoinedBytes = 8 << 20;

}  // namespace

std::vector<ByteRange> JoinedRanges(std::vector<ByteRange> ranges) {
  std::ranges::sort(ranges, {}, &ByteRange::start);
  std::vector<ByteRange> joined;
  for (const ByteRange& range : ranges) {
    if (!joined.empty() && range.start - joined.back().end <= kMaxGapBytes &&
        range.end - joined.back().start <= kMaxJoinedBytes) {
      joined.back().end = std::max(joined.back().end, range.end);
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

void ArrowInput::Fetch(std::span<const ByteRange> ranges, int requests) {
  std::vector<BufferPtr> buffers(ranges.size());
  ParallelFor(ranges.size(), requests, [&](std::size_t i) {
    const BufferPtr buffer = Unwrap(arrow::AllocateBuffer(ranges[i].size()));
    buffers[i] = arrow::SliceBuffer(
        buffer, 0, file_->ReadAt(ranges[i].start, buffer->mutable_span_as<char>()));
  });
  for (std::size_t i = 0; i < ranges.size(); ++i) fetched_[ranges[i].start] = std::move(buffers[i]);
}

void ArrowInput::RethrowStoreFailure() const {
  if (store_failure_) std::rethrow_exception(store_failure_);
}

BufferPtr ArrowInput::Fetched(std::int64_t offset, std::int64_t size) const {
  const auto after = fetched_.upper_bound(offset);
  if (after == fetched_.begin()) return nullptr;
  const auto& [start, bytes] = *std::prev(after);
  if (size < 0 || size > bytes->size() - (offset - start)) return nullptr;
  return arrow::SliceBuffer(bytes, offset - start, size);
}

arrow::Result<std::int64_t> ArrowInput::ReadAt(std::int64_t offset, std::int64_t size, void* out) {
  if (const BufferPtr bytes = Fetched(offset, size)) {
    std::memcpy(out, bytes->data(), size);
    return size;
  }
  try {
    return file_->ReadAt(offset, {static_cast<char*>(out), static_cast<std::size_t>(size)});
  } catch (...) {
    store_failure_ = std::current_exception();
    return StatusOfException(store_failure_);
  }
}

arrow::Result<BufferPtr> ArrowInput::ReadAt(std::int64_t offset, std::int64_t size) {
  if (BufferPtr bytes = Fetched(offset, size)) return bytes;
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size));
  ARROW_ASSIGN_OR_RAISE(const std::int64_t read, ReadAt(offset, size, buffer->mutable_data()));
  ARROW_RETURN_NOT_OK(buffer->Resize(read, /*shrink_to_fit=*/false));
  return BufferPtr(std::move(buffer));
}

}  // namespace fluvial

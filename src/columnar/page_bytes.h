#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/arrow.h"
#include "columnar/page_codecs.h"

namespace fluvial {

using PageBytes = std::span<const std::uint8_t>;

template <typename T>
T LoadUnaligned(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Bytes that grow at their end, and that kPageSlackBytes always follow.
class PageBuffer {
 public:
  PageBytes bytes() const { return {start_, size_}; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }

  /// Where up to `size` more bytes may be written. The earlier ones may move.
  std::uint8_t* Room(std::size_t size) {
    if (size_ + size + kPageSlackBytes > capacity_) [[unlikely]]
      Grow(size_ + size + kPageSlackBytes);
    return start_ + size_;
  }

  /// Room, all of which is going to be written.
  std::uint8_t* Extend(std::size_t size) {
    std::uint8_t* const room = Room(size);
    size_ += size;
    return room;
  }

  /// To fewer bytes, or to some that were written to its room.
  void Resize(std::size_t size) { size_ = size; }

  void Append(PageBytes bytes) { std::ranges::copy(bytes, Extend(bytes.size())); }

  void AppendVarint(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) *Extend(1) = static_cast<std::uint8_t>(number | 0x80);
    *Extend(1) = static_cast<std::uint8_t>(number);
  }

 private:
  void Grow(std::size_t capacity) {
    capacity = std::max(capacity, 2 * capacity_);
    std::unique_ptr<arrow::Buffer> larger = Unwrap(arrow::AllocateBuffer(capacity));
    std::ranges::copy(bytes(), larger->mutable_data());
    buffer_ = std::move(larger);
    start_ = buffer_->mutable_data();
    capacity_ = capacity;
  }

  std::unique_ptr<arrow::Buffer> buffer_;
  std::uint8_t* start_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace fluvial

#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "columnar/bit_packing.h"
#include "columnar/decode/chunk_pages.h"

namespace fluvial {

/// Parquet's encoding of levels and dictionary indices: runs that repeat one number, and runs of
/// numbers packed into `width` bits each. The bytes are a page's, with its slack.
class NumberRuns {
 public:
  NumberRuns() = default;
  NumberRuns(PageBytes bytes, unsigned width) : rest_(bytes), width_(width) {
    RequireOfChunk(width <= 32);
  }

  /// Skips the next `count` numbers, if one run says that all are `number`.
  bool SkipRepeated(std::uint32_t number, std::size_t count) {
    if (left_ == 0) StartRun();
    if (packed_ != nullptr || repeated_ != number || left_ < count) return false;
    left_ -= count;
    return true;
  }

  void Read(std::span<std::uint32_t> numbers) {
    while (!numbers.empty()) {
      if (left_ == 0) StartRun();
      const std::span part = numbers.first(std::min(left_, numbers.size()));
      if (packed_ == nullptr) {
        std::ranges::fill(part, repeated_);
      } else {
        Unpack(part);
      }
      left_ -= part.size();
      numbers = numbers.subspan(part.size());
    }
  }

 private:
  void StartRun() {
    const std::uint64_t header = TakeVarint(rest_);
    left_ = header >> 1;
    RequireOfChunk(left_ > 0 && left_ <= UINT32_MAX);
    if ((header & 1) != 0) {
      packed_ = TakeBytes(rest_, left_ * width_).data();
      left_ *= 8;
      next_bit_ = 0;
    } else {
      const PageBytes number = TakeBytes(rest_, (width_ + 7) / 8);
      packed_ = nullptr;
      repeated_ = 0;
      std::memcpy(&repeated_, number.data(), number.size());
    }
  }

  void Unpack(std::span<std::uint32_t> numbers) {
    const std::size_t before = std::min(left_ % kPackedGroup, numbers.size());
    UnpackEach(numbers.first(before));
    numbers = numbers.subspan(before);
    const std::size_t groups = numbers.size() / kPackedGroup;
    UnpackGroups(packed_ + next_bit_ / 8, groups, width_, numbers.data());
    next_bit_ += groups * kPackedGroup * width_;
    UnpackEach(numbers.subspan(groups * kPackedGroup));
  }

  void UnpackEach(std::span<std::uint32_t> numbers) {
    const std::uint8_t* const packed = packed_;
    const std::size_t width = width_;
    const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
    std::size_t bit = next_bit_;
    for (std::uint32_t& number : numbers) {
      std::uint64_t word = 0;
      std::memcpy(&word, packed + bit / 8, sizeof word);
      number = static_cast<std::uint32_t>((word >> (bit % 8)) & mask);
      bit += width;
    }
    next_bit_ = bit;
  }

  PageBytes rest_;
  unsigned width_ = 0;
  /// In the current run.
  std::size_t left_ = 0;
  std::uint32_t repeated_ = 0;
  /// Null in a run that repeats.
  const std::uint8_t* packed_ = nullptr;
  std::size_t next_bit_ = 0;
};

}  // namespace fluvial

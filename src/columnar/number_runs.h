#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "columnar/chunk_pages.h"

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
    std::size_t header = 0;
    for (int shift = 0;; shift += 7) {
      RequireOfChunk(shift < 35);
      const std::uint8_t byte = Take(1)[0];
      header |= std::size_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    left_ = header >> 1;
    RequireOfChunk(left_ > 0);
    if ((header & 1) != 0) {
      packed_ = Take(left_ * width_).data();
      left_ *= 8;
      next_bit_ = 0;
    } else {
      const PageBytes number = Take((width_ + 7) / 8);
      packed_ = nullptr;
      repeated_ = 0;
      std::memcpy(&repeated_, number.data(), number.size());
    }
  }

  PageBytes Take(std::size_t size) {
    RequireOfChunk(size <= rest_.size());
    const PageBytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  void Unpack(std::span<std::uint32_t> numbers) {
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

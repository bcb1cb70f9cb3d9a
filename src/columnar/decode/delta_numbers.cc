#include "columnar/decode/delta_numbers.h"

#include <algorithm>

#include "columnar/bit_packing.h"
#include "columnar/decode/chunk_pages.h"

namespace fluvial {
namespace {

/// Far above what any writer uses. A few bytes can stand for any number of values.
constexpr std::size_t kMaxDeltasInBlock = 64 << 10;
constexpr std::size_t kMaxDeltasInPage = 8 << 20;

std::uint64_t TakeZigZag(PageBytes& bytes) {
  const std::uint64_t number = TakeVarint(bytes);
  return (number >> 1) ^ (0 - (number & 1));
}

template <typename Bits>
PageBytes DecodeDeltasOf(PageBytes page, std::size_t max_count, PageBuffer& plain) {
  const std::size_t block_size = TakeVarint(page);
  const std::size_t parts = TakeVarint(page);
  const std::size_t count = TakeVarint(page);
  RequireOfChunk(block_size > 0 && block_size <= kMaxDeltasInBlock && block_size % 128 == 0 &&
                 parts > 0 && block_size % parts == 0 && block_size / parts % 32 == 0 &&
                 count <= std::min(max_count, kMaxDeltasInPage));
  const std::size_t part_size = block_size / parts;
  auto* const values = reinterpret_cast<Bits*>(plain.Room((count + part_size) * sizeof(Bits)));
  auto last = static_cast<Bits>(TakeZigZag(page));
  values[0] = last;
  for (std::size_t done = 1; done < count;) {
    const auto least = static_cast<Bits>(TakeZigZag(page));
    for (const unsigned width : TakeBytes(page, parts)) {
      if (done >= count) break;
      RequireOfChunk(width <= 8 * sizeof(Bits));
      const std::size_t groups = part_size / kPackedGroup;
      UnpackGroups(TakeBytes(page, groups * width).data(), groups, width, values + done);
#pragma GCC unroll 8
      for (Bits& value : std::span(values + done, part_size)) value = last += value + least;
      done += part_size;
    }
  }
  plain.Resize(count * sizeof(Bits));
  return page;
}

}  // namespace

PageBytes DecodeDeltas(PageBytes page, std::size_t value_bytes, std::size_t max_count,
                       PageBuffer& plain) {
  plain.Resize(0);
  plain.Room(0);
  // A page of nulls may lack even the header.
  if (page.empty()) return page;
  if (value_bytes == sizeof(std::uint32_t))
    return DecodeDeltasOf<std::uint32_t>(page, max_count, plain);
  RequireOfChunk(value_bytes == sizeof(std::uint64_t));
  return DecodeDeltasOf<std::uint64_t>(page, max_count, plain);
}

}  // namespace fluvial

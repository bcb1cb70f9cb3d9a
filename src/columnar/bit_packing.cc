#include "columnar/bit_packing.h"

#include <array>
#include <utility>

#include "columnar/page_bytes.h"

namespace fluvial {
namespace {

// With a width that is known when compiling, every shift is a constant and no branch remains.

template <typename Number, unsigned kWidth>
void PackAtWidth(const Number* numbers, std::size_t groups, std::uint8_t* packed) {
  for (; groups > 0; --groups, numbers += kPackedGroup, packed += kWidth) {
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < kPackedGroup; ++i) {
      const unsigned shift = i * kWidth % 64;
      const std::uint64_t number = numbers[i];
      word |= number << shift;
      if (shift + kWidth < 64 && i + 1 < kPackedGroup) continue;
      std::uint8_t* const place = packed + i * kWidth / 64 * sizeof word;
      std::memcpy(place, &word, sizeof word);
      word = shift + kWidth > 64 ? number >> ((64 - shift) % 64) : 0;
      if (shift + kWidth > 64 && i + 1 == kPackedGroup)
        std::memcpy(place + sizeof word, &word, sizeof word);
    }
  }
}

template <typename Number, unsigned kWidth>
void UnpackAtWidth(const std::uint8_t* packed, std::size_t groups, Number* numbers) {
  constexpr std::uint64_t kMask = kWidth == 0 ? 0 : UINT64_MAX >> ((64 - kWidth) % 64);
  for (; groups > 0; --groups, numbers += kPackedGroup, packed += kWidth) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < kPackedGroup; ++i) {
      const std::uint8_t* const first = packed + i * kWidth / 8;
      const unsigned shift = i * kWidth % 8;
      std::uint64_t word = LoadUnaligned<std::uint64_t>(first) >> shift;
      if (shift + kWidth > 64) word |= std::uint64_t{first[sizeof word]} << ((64 - shift) % 64);
      numbers[i] = static_cast<Number>(word & kMask);
    }
  }
}

template <typename Number, typename = std::make_integer_sequence<unsigned, 8 * sizeof(Number) + 1>>
struct AtEachWidth;

template <typename Number, unsigned... kWidths>
struct AtEachWidth<Number, std::integer_sequence<unsigned, kWidths...>> {
  static constexpr std::array kPack = {&PackAtWidth<Number, kWidths>...};
  static constexpr std::array kUnpack = {&UnpackAtWidth<Number, kWidths>...};
};

}  // namespace

template <typename Number>
void PackGroups(const Number* numbers, std::size_t groups, unsigned width, std::uint8_t* packed) {
  AtEachWidth<Number>::kPack[width](numbers, groups, packed);
}

template <typename Number>
void UnpackGroups(const std::uint8_t* packed, std::size_t groups, unsigned width, Number* numbers) {
  AtEachWidth<Number>::kUnpack[width](packed, groups, numbers);
}

template void PackGroups(const std::uint32_t*, std::size_t, unsigned, std::uint8_t*);
template void PackGroups(const std::uint64_t*, std::size_t, unsigned, std::uint8_t*);
template void UnpackGroups(const std::uint8_t*, std::size_t, unsigned, std::uint32_t*);
template void UnpackGroups(const std::uint8_t*, std::size_t, unsigned, std::uint64_t*);

}  // namespace fluvial

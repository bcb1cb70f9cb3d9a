#include "columnar/encode/number_encodings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "columnar/bit_packing.h"

namespace fluvial {
namespace {

/// A shorter run saves less than the headers that it adds.
constexpr std::size_t kLeastRepeatedBits = 48;
/// Readers hold a whole packed run unpacked.
constexpr std::size_t kMaxPackedNumbers = 512 * kPackedGroup;

// The sizes that Spark writes.
constexpr std::size_t kDeltasInBlock = 128;
constexpr std::size_t kPartsInBlock = 4;
constexpr std::size_t kDeltasInPart = kDeltasInBlock / kPartsInBlock;

/// Only the last run of a page may have a part of a group.
void AppendPacked(std::span<const std::uint32_t> numbers, unsigned width, PageBuffer& out) {
  if (numbers.empty()) return;
  const std::size_t whole = numbers.size() / kPackedGroup;
  const auto rest = numbers.subspan(whole * kPackedGroup);
  out.AppendVarint((whole + (rest.empty() ? 0 : 1)) << 1 | 1);
  PackGroups(numbers.data(), whole, width, out.Extend(whole * width));
  if (rest.empty()) return;
  std::array<std::uint32_t, kPackedGroup> last{};
  std::ranges::copy(rest, last.begin());
  PackGroups(last.data(), 1, width, out.Extend(width));
}

std::uint64_t ZigZag(std::int64_t number) {
  return static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
}

/// `values` start with the one before the block. Differences wrap around, as the format says.
template <typename Integer>
void AppendDeltaBlock(std::span<const Integer> values, PageBuffer& out) {
  using Bits = std::make_unsigned_t<Integer>;
  const std::size_t count = values.size() - 1;
  std::array<Bits, kDeltasInBlock> deltas;
  Integer least = std::numeric_limits<Integer>::max();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    deltas[i] = static_cast<Bits>(values[i + 1]) - static_cast<Bits>(values[i]);
    least = std::min(least, static_cast<Integer>(deltas[i]));
  }
  std::ranges::fill(std::span(deltas).subspan(count), static_cast<Bits>(least));
  out.AppendVarint(ZigZag(least));
  std::uint8_t* const widths = out.Room(kPartsInBlock + sizeof deltas);
  std::uint8_t* packed = widths + kPartsInBlock;
  for (std::size_t part = 0; part < kPartsInBlock; ++part) {
    Bits* const some = &deltas[part * kDeltasInPart];
    Bits all = 0;
    for (std::size_t i = 0; i < kDeltasInPart; ++i) all |= some[i] -= static_cast<Bits>(least);
    const auto width = static_cast<unsigned>(std::bit_width(all));
    widths[part] = width;
    PackGroups(some, kDeltasInPart / kPackedGroup, width, packed);
    packed += kDeltasInPart / kPackedGroup * width;
  }
  out.Resize(out.size() + (packed - widths));
}

}  // namespace

void AppendRuns(std::span<const std::uint32_t> numbers, unsigned width, PageBuffer& out) {
  const std::size_t least_run = std::max(kLeastRepeatedBits / width, kPackedGroup);
  std::size_t start = 0;
  for (std::size_t next = 0; next + kPackedGroup <= numbers.size();) {
    const std::uint32_t number = numbers[next];
    std::size_t end = next;
    if (next + least_run <= numbers.size() &&
        ((number ^ numbers[next + 1]) | (number ^ numbers[next + least_run / 2]) |
         (number ^ numbers[next + least_run - 1])) == 0) {
      while (end < numbers.size() && numbers[end] == number) ++end;
    }
    if (end - next >= least_run) {
      AppendPacked(numbers.subspan(start, next - start), width, out);
      out.AppendVarint((end - next) << 1);
      std::memcpy(out.Extend((width + 7) / 8), &number, sizeof number);
      start = next = end;
    } else if (next += kPackedGroup; next - start == kMaxPackedNumbers) {
      AppendPacked(numbers.subspan(start, kMaxPackedNumbers), width, out);
      start = next;
    }
  }
  AppendPacked(numbers.subspan(start), width, out);
}

void AppendRepeated(std::uint8_t number, std::size_t count, PageBuffer& out) {
  out.AppendVarint(count << 1);
  *out.Extend(1) = number;
}

template <typename Integer>
void AppendDeltas(std::span<const Integer> values, PageBuffer& out) {
  out.AppendVarint(kDeltasInBlock);
  out.AppendVarint(kPartsInBlock);
  out.AppendVarint(values.size());
  out.AppendVarint(ZigZag(values.empty() ? 0 : values[0]));
  for (std::size_t first = 0; first + 1 < values.size(); first += kDeltasInBlock)
    AppendDeltaBlock(values.subspan(first, std::min(kDeltasInBlock + 1, values.size() - first)),
                     out);
}

template void AppendDeltas(std::span<const std::int32_t>, PageBuffer&);
template void AppendDeltas(std::span<const std::int64_t>, PageBuffer&);

}  // namespace fluvial

#include "columnar/page_codecs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <zlib.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace fluvial {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Both ends may overlap, since all is loaded before any is stored.
template <std::size_t kBytes>
void CopyFixed(std::uint8_t* to, const std::uint8_t* from) {
  std::array<std::uint8_t, kBytes> bytes;
  std::memcpy(bytes.data(), from, kBytes);
  std::memcpy(to, bytes.data(), kBytes);
}

/// Snappy is a length, and then elements that each give literal bytes or repeat earlier ones. The
/// low two bits of an element's first byte say which, and how many bytes its distance has.
class SnappyDecoder {
 public:
  SnappyDecoder(std::span<const std::uint8_t> packed, std::span<std::uint8_t> out)
      : in_(packed.data()),
        in_end_(in_ + packed.size()),
        start_(out.data()),
        out_(start_),
        out_end_(start_ + out.size()) {}

  bool Run() {
    if (!TakeLength()) return false;
    while (in_ < in_end_) {
      TakeShortElements();
      if (out_ > out_end_ || !TakeElement()) return false;
    }
    return out_ == out_end_;
  }

 private:
  static constexpr std::size_t kShortBytes = 16;

  bool TakeLength() {
    std::uint64_t length = 0;
    for (int shift = 0; shift < 35 && in_ < in_end_; shift += 7) {
      length |= std::uint64_t{*in_ & 0x7FU} << shift;
      if (*in_++ < 0x80) return length == static_cast<std::uint64_t>(out_end_ - out_);
    }
    return false;
  }

  /// Stops before an element of another kind, and always leaves one. It may overrun into the slack.
  void TakeShortElements() {
    if (in_end_ - in_ <= static_cast<std::ptrdiff_t>(2 * kShortBytes)) return;
    // Locals, since a store of a byte could otherwise have changed any member.
    const std::uint8_t* in = in_;
    const std::uint8_t* const in_limit = in_end_ - 2 * kShortBytes;
    std::uint8_t* out = out_;
    const std::uint8_t* const start = start_;
    const std::uint8_t* const out_end = out_end_;
    while (in < in_limit && out < out_end) {
      const std::size_t tag = *in;
      const Element element = kElements[tag];
      std::uint16_t trailer = 0;
      std::memcpy(&trailer, in + 1, sizeof trailer);
      const std::size_t distance = (trailer & element.trailer_mask) + element.distance;
      const std::size_t kind = tag & 3;
      if (distance < element.least_distance || distance > static_cast<std::size_t>(out - start))
        break;
      CopyFixed<kShortBytes>(out, kind == 0 ? in + 1 : out - distance);
      in += kind == 0 ? (tag >> 2) + 2 : kind + 1;
      out += element.length;
    }
    in_ = in;
    out_ = out;
  }

  bool TakeElement() {
    const std::size_t tag = *in_++;
    const std::size_t kind = tag & 3;
    std::size_t length = (tag >> 2) + 1;
    std::size_t number = 0;
    if (kind == 0) {
      if (length > 60) {
        if (!TakeNumber(length - 60, number)) return false;
        length = number + 1;
      }
      return TakeLiteral(length);
    }
    if (!TakeNumber(kind == 3 ? 4 : kind, number)) return false;
    return kind == 1 ? Repeat((tag >> 5 << 8) + number, ((tag >> 2) & 7) + 4)
                     : Repeat(number, length);
  }

  bool TakeNumber(std::size_t bytes, std::size_t& number) {
    if (bytes > static_cast<std::size_t>(in_end_ - in_)) return false;
    for (std::size_t i = 0; i < bytes; ++i) number |= std::size_t{*in_++} << (8 * i);
    return true;
  }

  bool TakeLiteral(std::size_t length) {
    const auto available = static_cast<std::size_t>(in_end_ - in_);
    if (length > available || length > static_cast<std::size_t>(out_end_ - out_)) return false;
    if (length <= kPageSlackBytes && available >= kPageSlackBytes) {
      CopyFixed<kPageSlackBytes>(out_, in_);
    } else {
      std::memcpy(out_, in_, length);
    }
    in_ += length;
    out_ += length;
    return true;
  }

  /// Up to 64 bytes, which may include those that it writes itself.
  bool Repeat(std::size_t distance, std::size_t length) {
    if (distance == 0 || distance > static_cast<std::size_t>(out_ - start_) ||
        length > static_cast<std::size_t>(out_end_ - out_))
      return false;
    const std::uint8_t* from = out_ - distance;
    std::uint8_t* const end = out_ + length;
    std::uint8_t* to = out_;
    // Each of these copies doubles the pattern.
    for (; to < end && static_cast<std::size_t>(to - from) < kShortBytes; to += to - from)
      CopyFixed<kShortBytes>(to, from);
    for (; to < end; to += kShortBytes, from += kShortBytes) CopyFixed<kShortBytes>(to, from);
    out_ = end;
    return true;
  }

  /// What a first byte says. An element that is not short has a distance that none can reach.
  struct Element {
    std::uint16_t length = 0;
    std::uint16_t trailer_mask = 0;
    std::uint16_t distance = 0;
    std::uint16_t least_distance = 1;
  };

  static constexpr std::array<Element, 256> MakeElements() {
    std::array<Element, 256> elements;
    for (std::size_t tag = 0; tag < elements.size(); ++tag) {
      const std::size_t kind = tag & 3;
      const auto length =
          static_cast<std::uint16_t>(kind == 1 ? ((tag >> 2) & 7) + 4 : (tag >> 2) + 1);
      if (length > kShortBytes) continue;
      if (kind == 0) elements[tag] = {length, 0, 0, 0};
      if (kind == 1)
        elements[tag] = {length, 0xFF, static_cast<std::uint16_t>(tag >> 5 << 8), length};
      if (kind == 2) elements[tag] = {length, 0xFFFF, 0, length};
    }
    return elements;
  }

  static const std::array<Element, 256> kElements;

  const std::uint8_t* in_;
  const std::uint8_t* const in_end_;
  std::uint8_t* const start_;
  std::uint8_t* out_;
  std::uint8_t* const out_end_;
};

constexpr std::array<SnappyDecoder::Element, 256> SnappyDecoder::kElements = MakeElements();

std::uint32_t ChecksumByTables(std::uint32_t before, std::span<const std::uint8_t> bytes) {
  return bytes.empty() ? before
                       : static_cast<std::uint32_t>(crc32_z(before, bytes.data(), bytes.size()));
}

#ifdef __x86_64__

constexpr std::size_t kFoldedBytes = 64;

/// Moves 16 bytes forward, by the distance that `factors` stand for, onto `next`.
[[gnu::target("pclmul")]] __m128i FoldOnto(__m128i sum, __m128i factors, __m128i next) {
  return _mm_xor_si128(_mm_xor_si128(_mm_clmulepi64_si128(sum, factors, 0x00),
                                     _mm_clmulepi64_si128(sum, factors, 0x11)),
                       next);
}

/// Carry-less products reduce the bytes to 16 with the same remainder, and zlib does the rest.
[[gnu::target("pclmul")]] std::uint32_t ChecksumByFolding(std::span<const std::uint8_t> bytes) {
  // Powers of x modulo the polynomial, for distances of 64 and of 16 bytes.
  const __m128i far = _mm_set_epi64x(0x1C6E41596, 0x154442BD4);
  const __m128i near = _mm_set_epi64x(0x0CCAA009E, 0x1751997D0);
  const auto* next = reinterpret_cast<const __m128i*>(bytes.data());
  __m128i a = _mm_xor_si128(_mm_loadu_si128(next), _mm_cvtsi32_si128(-1));
  __m128i b = _mm_loadu_si128(next + 1);
  __m128i c = _mm_loadu_si128(next + 2);
  __m128i d = _mm_loadu_si128(next + 3);
  for (bytes = bytes.subspan(kFoldedBytes); bytes.size() >= kFoldedBytes;
       bytes = bytes.subspan(kFoldedBytes)) {
    next += 4;
    a = FoldOnto(a, far, _mm_loadu_si128(next));
    b = FoldOnto(b, far, _mm_loadu_si128(next + 1));
    c = FoldOnto(c, far, _mm_loadu_si128(next + 2));
    d = FoldOnto(d, far, _mm_loadu_si128(next + 3));
  }
  const auto folded = std::bit_cast<std::array<std::uint8_t, 16>>(
      FoldOnto(FoldOnto(FoldOnto(a, near, b), near, c), near, d));
  return ChecksumByTables(ChecksumByTables(UINT32_MAX, folded), bytes);
}

#endif

}  // namespace

bool DecompressSnappy(std::span<const std::uint8_t> packed, std::span<std::uint8_t> out) {
  return SnappyDecoder(packed, out).Run();
}

std::vector<std::uint8_t> SnappyLiteralStart(std::size_t size) {
  constexpr std::size_t kLengthsInTag = 60;
  std::vector<std::uint8_t> start;
  std::size_t rest = size;
  for (; rest >= 0x80; rest >>= 7) start.push_back(static_cast<std::uint8_t>(rest | 0x80));
  start.push_back(static_cast<std::uint8_t>(rest));
  const std::size_t last = size - 1;
  const std::size_t length_bytes = last < kLengthsInTag ? 0 : (std::bit_width(last) + 7) / 8;
  start.push_back((length_bytes == 0 ? last : kLengthsInTag - 1 + length_bytes) << 2);
  for (std::size_t i = 0; i < length_bytes; ++i)
    start.push_back(static_cast<std::uint8_t>(last >> (8 * i)));
  return start;
}

bool IsOneSnappyLiteral(std::span<const std::uint8_t> packed, std::size_t size) {
  return size > 0 && packed.size() > size &&
         std::ranges::equal(packed.first(packed.size() - size), SnappyLiteralStart(size));
}

std::uint32_t PageChecksum(std::span<const std::uint8_t> bytes) {
#ifdef __x86_64__
  if (bytes.size() >= kFoldedBytes && __builtin_cpu_supports("pclmul") != 0)
    return ChecksumByFolding(bytes);
#endif
  return ChecksumByTables(0, bytes);
}

}  // namespace fluvial

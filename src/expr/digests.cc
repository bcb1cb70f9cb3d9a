#include "expr/digests.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include <arrow/util/basic_decimal.h>

namespace fluvial::expr {
namespace {

using std::rotl;
using std::rotr;
using std::uint32_t;
using std::uint64_t;

static_assert(std::endian::native == std::endian::little);

template <typename Word>
Word TakeWord(std::string_view& bytes, std::endian order = std::endian::little) {
  Word word;
  std::memcpy(&word, bytes.data(), sizeof(word));
  bytes.remove_prefix(sizeof(word));
  return order == std::endian::big ? std::byteswap(word) : word;
}

template <typename Word>
std::string BytesOfWords(std::span<const Word> words, std::endian order) {
  std::string bytes;
  for (Word word : words) {
    if (order == std::endian::big) word = std::byteswap(word);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof(word));
  }
  return bytes;
}

/// Whole blocks, whose last eighth is the message's length in bits.
std::string InBlocks(std::string_view bytes, std::size_t block_bytes, std::endian order) {
  std::string padded(bytes);
  padded += '\x80';
  const std::size_t blocks = (padded.size() + block_bytes / 8 + block_bytes - 1) / block_bytes;
  padded.resize(blocks * block_bytes - sizeof(uint64_t));
  return padded + BytesOfWords<uint64_t>(std::array<uint64_t, 1>{bytes.size() * 8}, order);
}

/// SHA-2's constants: 64 bits after the point of the square or cube roots of the first primes.
std::array<uint64_t, 80> RootsOfPrimes(int degree) {
  using Number = arrow::BasicDecimal256;
  std::array<uint64_t, 80> roots{};
  int prime = 1;
  for (uint64_t& fraction : roots) {
    for (int divisor = prime++; divisor > 1;)
      divisor = prime % divisor == 0 ? prime++ : divisor - 1;
    Number scaled(prime);
    scaled <<= 64 * degree;
    Number root;
    for (int bit = 69; bit >= 0; --bit) {
      Number larger(1);
      larger <<= bit;
      larger += root;
      const Number square = larger * larger;
      if ((degree == 2 ? square : square * larger) <= scaled) root = larger;
    }
    fraction = root.little_endian_array()[0];
  }
  return roots;
}

template <typename Word>
std::string Sha2OfWords(std::string_view bytes, bool shortened) {
  static const auto kSquareRoots = RootsOfPrimes(2);
  static const auto kCubeRoots = RootsOfPrimes(3);
  constexpr bool kWide = sizeof(Word) == 8;
  constexpr int kDroppedBits = kWide ? 0 : 32;
  constexpr auto kTurns = kWide ? std::array{1, 8, 7, 19, 61, 6, 28, 34, 39, 14, 18, 41}
                                : std::array{7, 18, 3, 17, 19, 10, 2, 13, 22, 6, 11, 25};
  const auto mix = [&](Word x, int at) {
    const int last = kTurns[at + 2];
    return rotr(x, kTurns[at]) ^ rotr(x, kTurns[at + 1]) ^ (at < 6 ? x >> last : rotr(x, last));
  };
  std::array<Word, 8> state{};
  for (int i = 0; i < 8; ++i) {
    state[i] = static_cast<Word>(shortened ? kSquareRoots[i + 8] : kSquareRoots[i] >> kDroppedBits);
  }
  const std::string padded = InBlocks(bytes, 16 * sizeof(Word), std::endian::big);
  for (std::string_view rest = padded; !rest.empty();) {
    std::array<Word, kWide ? 80 : 64> w{};
    auto v = state;
    for (std::size_t i = 0; i < w.size(); ++i) {
      w[i] = i < 16 ? TakeWord<Word>(rest, std::endian::big)
                    : w[i - 16] + mix(w[i - 15], 0) + w[i - 7] + mix(w[i - 2], 3);
      const auto [a, b, c, d, e, f, g, h] = v;
      const Word t = h + mix(e, 9) + ((e & f) ^ (~e & g)) +
                     static_cast<Word>(kCubeRoots[i] >> kDroppedBits) + w[i];
      v = {t + mix(a, 6) + ((a & b) ^ (a & c) ^ (b & c)), a, b, c, d + t, e, f, g};
    }
    for (int i = 0; i < 8; ++i) state[i] += v[i];
  }
  return BytesOfWords<Word>(state, std::endian::big);
}

}  // namespace

std::string Md5(std::string_view bytes) {
  static const auto kSines = [] {
    std::array<uint32_t, 64> sines{};
    for (int i = 0; i < 64; ++i)
      sines[i] = static_cast<uint32_t>(std::abs(std::sin(i + 1)) * 0x1p32);
    return sines;
  }();
  constexpr std::array kTurns = {7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21};
  std::array<uint32_t, 4> state = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
  const std::string padded = InBlocks(bytes, 64, std::endian::little);
  for (std::string_view rest = padded; !rest.empty();) {
    std::array<uint32_t, 16> w{};
    for (uint32_t& word : w) word = TakeWord<uint32_t>(rest);
    auto v = state;
    for (int i = 0; i < 64; ++i) {
      const auto [a, b, c, d] = v;
      const int pass = i / 16;
      const std::array mixes = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
      const std::array words = {i, 5 * i + 1, 3 * i + 5, 7 * i};
      const uint32_t sum = a + mixes[pass] + kSines[i] + w[words[pass] % 16];
      v = {d, b + rotl(sum, kTurns[pass * 4 + i % 4]), b, c};
    }
    for (int i = 0; i < 4; ++i) state[i] += v[i];
  }
  return BytesOfWords<uint32_t>(state, std::endian::little);
}

std::string Sha1(std::string_view bytes) {
  constexpr std::array<uint32_t, 4> kAdded = {0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6};
  std::array<uint32_t, 5> state = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
  const std::string padded = InBlocks(bytes, 64, std::endian::big);
  for (std::string_view rest = padded; !rest.empty();) {
    std::array<uint32_t, 80> w{};
    auto v = state;
    for (int i = 0; i < 80; ++i) {
      w[i] = i < 16 ? TakeWord<uint32_t>(rest, std::endian::big)
                    : rotl(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
      const auto [a, b, c, d, e] = v;
      const std::array mixes = {(b & c) | (~b & d), b ^ c ^ d, (b & c) | (b & d) | (c & d),
                                b ^ c ^ d};
      v = {rotl(a, 5) + mixes[i / 20] + e + kAdded[i / 20] + w[i], a, rotl(b, 30), c, d};
    }
    for (int i = 0; i < 5; ++i) state[i] += v[i];
  }
  return BytesOfWords<uint32_t>(state, std::endian::big);
}

std::string Sha2(std::string_view bytes, int bits) {
  const bool shortened = bits % 256 != 0;
  return (bits > 256 ? Sha2OfWords<uint64_t>(bytes, shortened)
                     : Sha2OfWords<uint32_t>(bytes, shortened))
      .substr(0, bits / 8);
}

uint32_t Murmur3(std::string_view bytes, uint32_t seed) {
  const auto length = static_cast<uint32_t>(bytes.size());
  uint32_t hash = seed;
  const auto mix = [&](uint32_t word) {
    hash = rotl(hash ^ (rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U), 13) * 5 + 0xE6546B64U;
  };
  while (bytes.size() >= 4) mix(TakeWord<uint32_t>(bytes));
  while (!bytes.empty()) mix(static_cast<uint32_t>(TakeWord<std::int8_t>(bytes)));
  hash ^= length;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

uint64_t XxHash64(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t kPrime1 = 0x9E3779B185EBCA87;
  constexpr uint64_t kPrime2 = 0xC2B2AE3D27D4EB4F;
  constexpr uint64_t kPrime3 = 0x165667B19E3779F9;
  constexpr uint64_t kPrime4 = 0x85EBCA77C2B2AE63;
  constexpr uint64_t kPrime5 = 0x27D4EB2F165667C5;
  const auto mix = [](uint64_t sum, uint64_t word) {
    return rotl(sum + word * kPrime2, 31) * kPrime1;
  };
  const uint64_t length = bytes.size();
  uint64_t hash = seed + kPrime5;
  if (length >= 32) {
    std::array lanes = {seed + kPrime1 + kPrime2, seed + kPrime2, seed, seed - kPrime1};
    while (bytes.size() >= 32) {
      for (uint64_t& lane : lanes) lane = mix(lane, TakeWord<uint64_t>(bytes));
    }
    hash = rotl(lanes[0], 1) + rotl(lanes[1], 7) + rotl(lanes[2], 12) + rotl(lanes[3], 18);
    for (const uint64_t lane : lanes) hash = (hash ^ mix(0, lane)) * kPrime1 + kPrime4;
  }
  hash += length;
  while (bytes.size() >= 8) {
    hash = rotl(hash ^ mix(0, TakeWord<uint64_t>(bytes)), 27) * kPrime1 + kPrime4;
  }
  if (bytes.size() >= 4) {
    hash = rotl(hash ^ (TakeWord<uint32_t>(bytes) * kPrime1), 23) * kPrime2 + kPrime3;
  }
  while (!bytes.empty())
    hash = rotl(hash ^ (TakeWord<std::uint8_t>(bytes) * kPrime5), 11) * kPrime1;
  hash = (hash ^ (hash >> 33)) * kPrime2;
  hash = (hash ^ (hash >> 29)) * kPrime3;
  return hash ^ (hash >> 32);
}

}  // namespace fluvial::expr

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The two passes over all bytes of a Parquet page, which are most of the time that a scan takes.
// They are our own for speed alone: on x86-64, with pages of numbers and text, about twice that of
// conda-forge's Snappy 1.2 and five times that of zlib 1.3. Tests hold them against both.

namespace fluvial {

/// Short copies are quicker at a fixed length, and so run this far past the end of a buffer.
inline constexpr std::size_t kPageSlackBytes = 64;

/// False unless `packed` is sound Snappy for exactly `out`, which the slack must follow.
bool DecompressSnappy(std::span<const std::uint8_t> packed, std::span<std::uint8_t> out);

/// The CRC-32 of gzip.
std::uint32_t PageChecksum(std::span<const std::uint8_t> bytes);

}  // namespace fluvial
